# scikit-learn's AdaBoost.
_target_: rai_cli.games.AdaBoost
rounds: 10
learning_rate: 1.0
