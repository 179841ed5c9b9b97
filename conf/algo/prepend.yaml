# A decision list over the groups' own models.
_target_: rai_cli.multigroup.Prepend
epsilon: validated  # or theory, or a constant threshold; 0 is the published setting
folds: null  # of cross-fitting. Default: none for a constant threshold, or else 3
pooled: false  # offer each group every group's model
