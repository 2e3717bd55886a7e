# @package _global_
# The groups and keys of every graph model. A model uses those that its constructor takes.
defaults:
  - /data: communities
  - /backbone: gcn
  - /decoder: dot
  - /regularizer: all
  - /postprocess: none

backbone:
  _partial_: true  # The model gives each layer its input and output widths.

model:
  _target_: evenhand.graphs.gfame.LinkPredictor
  feature_scale: null  # the length of a node's features, on average; null leaves them
  width: 64
  num_layers: 2
  activation: none  # or relu
  dropout: 0.2
  lr: 0.005
  weight_decay: 0.001
  delta: 0.16  # 0 drops edges evenly; 0.5 drops all those within a group
  redraw_every: 10
  num_experts: 2
  top_k: 2
  balance_weight: 0.1
  smoothing_weight: 0.0  # the share of the score that comes from smoothed features
  hops: 4  # of smoothing
  max_ranked_pairs: 500_000_000  # a larger graph has a sample of its nodes ranked; 0 ranks none

trainer:
  max_epochs: 200
  check_val_every_n_epoch: 10
