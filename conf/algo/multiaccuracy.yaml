# Shift the model's scores until their mean is right on every group.
_target_: rai_cli.multigroup.calibration.Multiaccuracy
tolerance: significant  # or a bound on |mean residual| times the share of rows, such as 0.001
start: null  # a column of your own model's probabilities, to start from in place of the hypothesis
threshold: null  # the score from which that model flags a row. Default: 0.5
auditor: null  # tree or linear: also correct what a regressor on the features finds, with or without groups
rounds: 20  # of the auditor, at most
folds: 3  # of cross-fitting; 1 learns from training scores
max_steps: 1000
