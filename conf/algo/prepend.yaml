# A decision list over the groups' own models.
_target_: rai_cli.multigroup.Prepend
start: null  # the column of a model's predicted labels or scores, to repair that model
threshold: null  # the score from which that model flags a row. Default: 0.5
epsilon: validated  # or theory, a constant threshold (0 is the published setting), or a list to choose from
delta: 0.05  # for validated: the chance of any rule when none is warranted
step: 1.0  # a fraction, or a list to choose from
max_updates: null
hypotheses: null  # columns of predictions to choose among, in place of the group fits
pooled: false  # offer each group every group's model
folds: null  # of cross-fitting. Default: none for a constant threshold, or else 3
roles: null  # a column that says hypotheses, training or validation
tune: total  # or worst: what a choice from a list minimises
