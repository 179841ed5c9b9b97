# One threshold on one feature, with the least weighted 0-1 loss. Exact, so it certifies a game's lower bound.
_target_: rai_cli.hypotheses.stump.Stump
