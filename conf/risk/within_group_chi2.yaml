# The worst known group's chi-square risk, which also protects subgroups inside it.
_target_: rai_cli.risks.WithinGroupChiSquare
alpha: 0.95
