# The one to start with: the hypothesis, shrunk group models, boosted trees and blends, chosen on held-out folds.
_target_: rai_cli.multigroup.auto.Auto
start: null  # the column of a model's labels, scores or amounts, to repair that model
threshold: null  # the score from which that model flags a row. Default: 0.5
also: [boosted]  # other classes to try: boosted, forest. [] holds it to the hypothesis
folds: 3
