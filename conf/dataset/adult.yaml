# UCI Adult.
_target_: rai_cli.datasets.adult.load
split: random  # or official
test_size: 0.2
path: null
base_url: https://archive.ics.uci.edu/ml/machine-learning-databases/adult
