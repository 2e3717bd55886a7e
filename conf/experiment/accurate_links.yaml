# @package _global_
# evenhand experiment=accurate_links data=cora
# The most accurate ranking, with no promise about the gaps.
defaults:
  - override /model: gcn
  - override /data: cora
  - override /decoder: pair_features
  - override /postprocess: none

model:
  feature_scale: 1.0
  width: 64
  activation: none
  dropout: 0.3
  lr: 0.005
  weight_decay: 0.0001

trainer:
  max_epochs: 600
  check_val_every_n_epoch: 100
