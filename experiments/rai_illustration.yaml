title: The two-dimensional illustration of RAI games
protocol:
  - >-
    After the code of Gupta et al. (2023): one class in a cloud in the middle, and the other, with 30% of the rows, in
    three clouds around it. There are 1,000 training rows, and up to 15 linear members play against CVaR with α = 0.7.
    No learner is told the clouds. We add a run at α = 0.2, where every single line has a CVaR near 1.
  - >-
    They show one draw as a picture and publish no figures for it. We score 20 draws, on 10,000 new rows each. Our
    members are logistic models, and our smoothing follows the scale of the losses. A randomized ensemble has the
    expected error of a member drawn at random; its vote is shown beside that.

shared: [dataset=illustration, "groups.known=[]", risk=cvar, risk.alpha=0.7, algo.rounds=15, seeds=20, save_model=false]
runs:
  ERM: [algo=erm]
  AdaBoost: [algo=adaboost]
  Game play: [algo=rai_play]
  RAI-FW: [algo=rai_fw]
  RAI-GA: [algo=rai_ga]
  Fully corrective: [algo=rai_lp]
  RAI-FW, α = 0.2: [algo=rai_fw, risk.alpha=0.2]

titles: {illustration (synthetic): Four clouds}
tables:
  - name: errors
    title: Randomized ensembles and their votes
    measures:
      Average: [error, ALL]
      Worst cloud: [error, worst]
      Average of the vote: [vote_error, ALL]
      Worst cloud of the vote: [vote_error, worst]
  - {name: clouds, kind: group_chart}
  - {name: rounds, kind: convergence, runs: ["RAI-FW, α = 0.2"]}
