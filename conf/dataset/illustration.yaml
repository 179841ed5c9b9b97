# The 2-D illustration of Gupta et al. Each seed draws its own rows.
_target_: rai_cli.datasets.illustration.load
rows: 1000
test_rows: 10000
