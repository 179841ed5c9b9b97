# The largest loss of any row: AdaBoost's adversary.
_target_: rai_cli.risks.Simplex
