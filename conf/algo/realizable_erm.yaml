# A perfect hypothesis for each group, all agreeing where groups overlap. Try dataset=thresholds.
_target_: rai_cli.multigroup.realizable.RealizableERM
include_all: false  # the whole population must have a perfect hypothesis too
