# Gradient-boosted trees, which split on categories and missing values as such.
_target_: rai_cli.hypotheses.Boosted
max_iter: 60
learning_rate: 0.15
max_leaf_nodes: 31
max_depth: null
early_stopping: false  # true stops when a tenth of the rows, set aside, no longer gains
