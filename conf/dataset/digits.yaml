# scikit-learn's handwritten digits: ten classes, offline.
_target_: rai_cli.datasets.digits.load
test_size: 0.2
