# L2-penalised logistic regression.
_target_: rai_cli.hypotheses.Logistic
C: 1.0
