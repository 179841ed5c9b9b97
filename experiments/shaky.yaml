title: The three simulations of Shaky Prepend
protocol:
  - >-
    After the code of Zhang, Hsu and Balakrishnan (2026). The label is a mean plus Gaussian noise, and the loss is
    squared. The hypotheses are the groups' mean labels, each offered to every group. Every seed makes separate, equal
    draws for the hypotheses, training, validation and the test. "Worst group" is the largest group loss, not excess.
  - >-
    Thresholds are chosen on the validation draw from 0.1, 0.01, 0.001 and 0.0001, and the rate of sleeping experts from
    1, 10, 100 and 1,000 times the theory's. They try 1, 10, 50 and 100; we widened that after it fell short on the
    first simulation. Shaky Prepend's noise is a tenth of its threshold, and on the piecewise data
    it stops at 24 updates, as theirs does.
  - >-
    The published figures were read by eye from the plots in their code, so their last digit is uncertain. Our sleeping
    experts shuffles its rows, rescales losses to [0, 1] and averages over the pass.

shared:
  - seeds=20
  - save_model=false
  - least_rows=1  # as in the paper, whose worst groups are tiny
  - algo.roles=role
  - algo.pooled=true
  - algo.epsilon=[0.1,0.01,0.001,0.0001]
runs:
  Prepend / criterion: [dataset=criterion, &sizes "dataset.k=400,4", &tunes "algo.tune=total,worst", algo=prepend]
  Group Prepend / criterion: [dataset=criterion, *sizes, *tunes, algo=group_prepend]
  Shaky Prepend / criterion: [dataset=criterion, *sizes, *tunes, algo=shaky_prepend]
  Sleeping experts / criterion: [dataset=criterion, *sizes, *tunes, algo=sleeping_experts]
  Prepend / unbalanced: [dataset=unbalanced, algo=prepend]
  Group Prepend / unbalanced: [dataset=unbalanced, algo=group_prepend]
  Shaky Prepend / unbalanced: [dataset=unbalanced, algo=shaky_prepend]
  Sleeping experts / unbalanced: [dataset=unbalanced, algo=sleeping_experts]
  Prepend / piecewise: [dataset=piecewise, &steps "algo.step=1,[1,0.5]", algo=prepend]
  Group Prepend / piecewise: [dataset=piecewise, *steps, algo=group_prepend]
  Shaky Prepend / piecewise: [dataset=piecewise, *steps, algo=shaky_prepend, algo.max_updates=24]

titles:
  criterion (synthetic): Tuning criterion
  unbalanced (synthetic): Unbalanced groups
  piecewise (synthetic): Piecewise
  dataset.k=400: 26,000 rows
  dataset.k=4: 260 rows
  algo.tune=total: tuned for the total
  algo.tune=worst: tuned for the worst group
  algo.step=1: whole steps
  algo.step=[1, 0.5]: tuned steps
tables:
  - name: losses
    title: Total and worst-group loss
    by: [dataset.k, algo.tune, algo.step]
    baseline: Group Prepend
    measures: {Total: [error, ALL], Worst group: [error, worst]}
  - {name: chart, kind: average_against_worst, data: piecewise*}

published:
  - &plots
    source: the plots in their code
    columns: [Total, Worst group]
    data: criterion*
    where: {dataset.k: 400, algo.tune: total}
    figures: {Prepend: [.227, 1.02], Group Prepend: [.227, 1.02], Shaky Prepend: [.227, 1.02], Sleeping experts: [.227, 1.03]}
  - <<: *plots
    where: {dataset.k: 400, algo.tune: worst}
    figures: {Prepend: [.228, .944], Group Prepend: [.228, .944], Shaky Prepend: [.228, .944], Sleeping experts: [.238, 1.02]}
  - <<: *plots
    where: {dataset.k: 4, algo.tune: total}
    figures: {Prepend: [.228, .88], Group Prepend: [.228, .88], Shaky Prepend: [.228, .88]}
  - <<: *plots
    where: {dataset.k: 4, algo.tune: worst}
    figures: {Prepend: [.228, .85], Group Prepend: [.228, .85], Shaky Prepend: [.228, .85]}
  - <<: *plots
    data: unbalanced*
    where: {}
    figures:
      Prepend: [.0109, .0162]
      Group Prepend: [.0106, .0154]
      Shaky Prepend: [.0108, .0157]
      Sleeping experts: [.0109, .0161]
  - <<: *plots
    data: piecewise*
    where: {algo.step: 1}
    figures: {Prepend: [.0105, .022], Group Prepend: [.0105, .022], Shaky Prepend: [.0125, .035]}
  - <<: *plots
    data: piecewise*
    where: {algo.step: "[1, 0.5]"}
    figures: {Prepend: [.0105, .022], Group Prepend: [.0104, .022], Shaky Prepend: [.0114, .026]}
