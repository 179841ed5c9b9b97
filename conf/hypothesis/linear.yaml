# Ridge regression. With loss=absolute it fits the median.
_target_: rai_cli.hypotheses.Linear
alpha: 1.0
loss: ${loss}
