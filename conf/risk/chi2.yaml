# Row weights within a chi-square ball. A smaller alpha is a stronger adversary.
_target_: rai_cli.risks.ChiSquare
alpha: 0.95
