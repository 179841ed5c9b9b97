# The cheapest thresholds under which every group's rate is within `gap` of everyone's.
_target_: rai_cli.multigroup.parity.Parity
metric: fnr  # or fpr, equalized_odds, selection_rate
gap: 0.02
start: null  # the column of your own model's scores, in place of the hypothesis
threshold: null  # the score from which that model flags a row. Default: 0.5
folds: 3  # of cross-fitting the hypothesis
least_rows: 30  # a rate over fewer training rows is left free
