# Gradient-boosted trees.
_target_: sklearn.ensemble.HistGradientBoostingClassifier
max_iter: 100
learning_rate: 0.1
max_leaf_nodes: 31
max_depth: null
early_stopping: false  # its stratified split fails on a group in which a class has one row
