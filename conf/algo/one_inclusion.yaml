# The one-inclusion graph, oriented by a linear program. Try dataset=thresholds_small.
_target_: rai_cli.multigroup.realizable.OneInclusion
agnostic: false  # true allows noise, on at most 11 rows. Try dataset=thresholds_noisy
include_all: false  # bound the mistakes on the whole population too
