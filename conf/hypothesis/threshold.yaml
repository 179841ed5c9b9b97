# The best threshold on a single feature, in either direction.
_target_: rai_cli.hypotheses.stump.Stump
feature: 0  # its position among the encoded features
