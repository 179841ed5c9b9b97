# Mixtures of the known groups that lie in a chi-square ball.
_target_: rai_cli.risks.GroupChiSquare
alpha: 0.7
