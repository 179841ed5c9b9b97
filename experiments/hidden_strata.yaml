title: Hidden strata
protocol:
  - >-
    Hsu's talk (2026) states a guarantee and has no experiment: if a known group differs from a stratum on at most ε of
    its mass, a multi-group learner's excess error on the stratum is O(ε). More exactly it is at most the excess on that
    group plus 2ε, and plus ε for these data.
  - >-
    The data are ours. In a stratum with a tenth of the mass, the usual rule is backwards. The learners are not told the
    stratum, but they are told a group (marker=yes) that differs from it by the mismatch ε. There are 10,000 training
    rows, the hypotheses are thresholds, and the test set is the whole population, so each seed's excess is exact.

shared: [dataset=hidden_strata, "dataset.mismatch=0,0.1,0.2,0.4,0.6,0.8,1", seeds=20, save_model=false]
runs:
  ERM: [algo=erm]
  Prepend: [algo=prepend]
  Sleeping experts: [algo=sleeping_experts]
  Prepend, told the stratum: [algo=prepend, groups.known=null]

titles: {hidden_strata (synthetic): A hidden stratum}
tables:
  - name: stratum
    title: Excess error against the mismatch
    kind: curves
    x: dataset.mismatch
    x_title: mismatch ε
    measures: {Excess on the stratum: [excess, stratum=rare], Excess on the known group: [excess, marker=yes]}
