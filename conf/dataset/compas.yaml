# ProPublica's COMPAS file, filtered as ProPublica did.
_target_: rai_cli.datasets.compas.load
protocol: usual
label: two_year_recid  # or is_recid
filter: true
test_size: 0.2
split_seed: null  # a number fixes one split for all seeds
path: null
base_url: https://raw.githubusercontent.com/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a
checksum: sha256:c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d
