# The worst known group's mean loss.
_target_: rai_cli.risks.GroupRisk
