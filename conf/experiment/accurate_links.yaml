# @package _global_
# evenhand experiment=accurate_links data=cora
# The most accurate ranking, with no promise about the gaps.
defaults:
  - override /model: gcn
  - override /data: cora
  - override /decoder: pair_features

model:
  feature_scale: 4.0
  width: 32
  num_layers: 1
  dropout: 0.0
  lr: 0.01
  weight_decay: 0.0001

trainer:
  max_epochs: 500
  check_val_every_n_epoch: 250
