# Groups by values, bins and named rules, and their intersections.
_target_: rai_cli.groups.Groups
by: null  # such as [sex,region]. Default: the data set's usual groups
order: 1  # 2 adds the pairwise intersections
bins: {}  # such as groups.bins.age=[30,50]
rules: {}  # such as 'groups.rules.retired=age > 65 and work == none'
known: null  # the attributes that the learner may use: [] for none. Default: all
