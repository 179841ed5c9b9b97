# The mean loss of the worst alpha share of rows.
_target_: rai_cli.risks.CVaR
alpha: 0.7
