# The average loss: no adversary.
_target_: rai_cli.risks.Mean
