# One online pass over the rows, averaged into a randomized predictor.
_target_: rai_cli.multigroup.SleepingExperts
rate: [1, 10, 100, 1000]  # times the theory's; a list is chosen from on validation rows
snapshots: 200  # the moments averaged over
hypotheses: null  # columns of predictions to choose among, in place of the group fits
pooled: false  # offer each group every group's model
folds: null  # of cross-fitting. Default: 3
roles: null  # a column that says hypotheses, training or validation
tune: total  # or worst: what a choice from a list minimises
