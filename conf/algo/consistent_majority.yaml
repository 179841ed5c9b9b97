# A vote among the groups' own models, each without a training error. Try dataset=thresholds.
_target_: rai_cli.multigroup.realizable.ConsistentMajority
include_all: false  # the whole population must have a perfect hypothesis too, which then votes
