# Row weights within a Kullback-Leibler ball around the data.
_target_: rai_cli.risks.KL
rho: 0.1
