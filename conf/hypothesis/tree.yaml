# One decision tree.
_target_: sklearn.tree.DecisionTreeClassifier
criterion: log_loss
max_depth: 8
min_samples_leaf: 1
