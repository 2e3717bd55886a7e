# evenhand -m hydra/sweeper=search data=cora 'model.delta=interval(0.1,0.45)'
_target_: hydra_plugins.evenhand_plugins.SearchSweeper
_convert_: all
n_trials: 30  # in all, with those that the folder holds already
seeds: null  # a trial's score is its mean over these; null takes the job's seed
objectives: null  # val/ figures, as in [val/accuracy,val/dp_mixed]; null is the job's objective
sampler: gp  # gp, tpe or random
seed: 0  # of the sampler
n_jobs: null  # trials at once; null is 1, or 4 with a parallel launcher
params: {}  # more overrides, as in `model.delta: interval(0.1,0.45)`
