# An adversary weights the constraints, and the learner's answers are averaged into a randomized predictor.
_target_: rai_cli.multigroup.ConstraintGame
epsilon: 0.002  # stop once no group's loss exceeds a candidate's by more
rounds: null  # a number fixes the rate at the theory's. Default: the rate adapts
hypotheses: null  # columns of predictions to choose among, in place of the group fits
pooled: false  # offer each group every group's model
folds: null  # of cross-fitting. Default: 3
roles: null  # a column that says hypotheses, training or validation
