# Your own features in a .npz file: x_train, y_train, x_test and y_test, or x and y. Classes are the groups.
_target_: rai_cli.datasets.embeddings.load
path: null
length: null  # rescale every row to this length
modulo: null  # also form the groups `block`, by class number modulo this
test_size: 0.2  # if the file has no test rows
