# Synthetic loans, made offline.
_target_: rai_cli.datasets.demo.load
rows: 20000
test_size: 0.2
data_seed: 0
