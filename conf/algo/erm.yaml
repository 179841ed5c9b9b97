# One model for everyone.
_target_: rai_cli.multigroup.ERM
