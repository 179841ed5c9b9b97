# The one to start with: the hypothesis, shrunk group models, boosted trees and blends, chosen on held-out folds.
_target_: rai_cli.multigroup.auto.Auto
also: [boosted]  # other classes to try: boosted, forest. [] holds it to the hypothesis
folds: 3
