title: Excess error against the number of rows
protocol:
  - >-
    Hsu's talk (2026) gives rates and no experiment, so the data are ours. The test set is the whole population, and
    the excess is exact. "Theory" is the exponent of an upper bound: a fitted slope may be steeper.
  - >-
    On a fixed problem with wide margins the excess falls exponentially. So the ladder has 48 cells of mass 1/96 with
    ever smaller margins, and at every size some cell is just too close to call.
  - >-
    In the first table a cell's threshold is 2·(n/96)^(−r), where −r is the exponent that the learner's bound rests on,
    and the rows are simulated as counts. A slope there shows that schedule. It is no evidence that Shaky Prepend's
    noise helps. The second table has our defaults, on real rows.
  - >-
    In the realizable problem each of two overlapping groups has a perfect threshold, which allows the rate 1/n.

shared: [dataset=ladder, dataset.counts=true, seeds=20, save_model=false]
runs:  # Shaky Prepend's threshold is on the gain, which for a cell is 1/96 of the gap
  Prepend / 1e4: [dataset.rows=10000, algo=prepend, algo.epsilon=0.425]
  Prepend / 1e5: [dataset.rows=100000, algo=prepend, algo.epsilon=0.197]
  Prepend / 1e6: [dataset.rows=1000000, algo=prepend, algo.epsilon=0.0916]
  Prepend / 1e7: [dataset.rows=10000000, algo=prepend, algo.epsilon=0.0425]
  Prepend / 1e8: [dataset.rows=100000000, algo=prepend, algo.epsilon=0.0197]
  Shaky Prepend / 1e4: [dataset.rows=10000, algo=shaky_prepend, algo.epsilon=0.00325]
  Shaky Prepend / 1e5: [dataset.rows=100000, algo=shaky_prepend, algo.epsilon=0.00129]
  Shaky Prepend / 1e6: [dataset.rows=1000000, algo=shaky_prepend, algo.epsilon=0.000515]
  Shaky Prepend / 1e7: [dataset.rows=10000000, algo=shaky_prepend, algo.epsilon=0.000205]
  Shaky Prepend / 1e8: [dataset.rows=100000000, algo=shaky_prepend, algo.epsilon=0.0000816]
  MGL-Tree / 1e4: [dataset.rows=10000, algo=mgl_tree, algo.epsilon=0.196]
  MGL-Tree / 1e5: [dataset.rows=100000, algo=mgl_tree, algo.epsilon=0.062]
  MGL-Tree / 1e6: [dataset.rows=1000000, algo=mgl_tree, algo.epsilon=0.0196]
  MGL-Tree / 1e7: [dataset.rows=10000000, algo=mgl_tree, algo.epsilon=0.0062]
  MGL-Tree / 1e8: [dataset.rows=100000000, algo=mgl_tree, algo.epsilon=0.00196]
  Prepend, ε = 0: ["dataset.rows=10000,100000,1000000,10000000,100000000", algo=prepend, algo.epsilon=0]
  Prepend, validated: [&real dataset.counts=false, &rows "dataset.rows=3000,10000,30000,100000,300000", algo=prepend]
  Sleeping experts: [*real, *rows, algo=sleeping_experts]
  Consistent majority: [dataset=thresholds, *real, &few "dataset.rows=100,300,1000,3000,10000", algo=consistent_majority]
  Realizable ERM: [dataset=thresholds, *real, *few, algo=realizable_erm]

titles: {ladder (synthetic): The ladder, thresholds (synthetic): Realizable thresholds}
tables:
  - &slopes
    name: schedules
    title: Thresholds on the theory's schedules
    kind: slopes
    x: dataset.rows
    x_title: training rows
    measures: {Worst excess: [excess, worst]}
    runs: [Prepend, Shaky Prepend, MGL-Tree, "Prepend, ε = 0"]
    rates: {Prepend: -1/3, Shaky Prepend: -2/5, MGL-Tree: -1/2, "Prepend, ε = 0": -1/2}
  - <<: *slopes
    name: defaults
    title: Our defaults
    runs: ["Prepend, validated", Sleeping experts]
    rates: {Sleeping experts: -1/2}
  - <<: *slopes
    name: realizable
    title: The group-realizable case
    runs: [Consistent majority, Realizable ERM]
    rates: {Consistent majority: "-1", Realizable ERM: "-1"}
