# @package _global_
defaults:
  - /task/graphs

regularizer:  # G-FAME++'s own terms stay off. Any other term applies.
  embedding: {_target_: null}
  layer: {_target_: null}
  expert: {_target_: null}

model:
  _target_: evenhand.graphs.gfame.FairDropGCN
  feature_scale: 4.0
  width: 128
  dropout: 0.0
  lr: 0.01
  weight_decay: 0.0
  delta: 0.38
