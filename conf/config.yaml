defaults:
  - _self_
  - hypothesis: logistic
  - groups: columns
  - optional risk: chi2
  - algo: prepend
  - dataset: demo  # last, so that a data set can override the choices above

seed: 0  # the first
seeds: 1  # how many
loss: auto  # zero_one, brier, squared or absolute
name: null  # what the tables call this run
out: null  # a new folder under results/
data_dir: null  # $RAI_DATA_DIR, or else the user's cache folder
download: true  # false forbids the network
save_model: true  # the first seed's
n_jobs: -1  # cores to use; -1 is all
backend: local  # or dask
scheduler: null  # for dask: tcp://HOST:PORT
