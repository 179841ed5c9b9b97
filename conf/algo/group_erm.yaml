# One model for each group.
_target_: rai_cli.multigroup.GroupERM
