# @package _global_
defaults:
  - /task/graphs

regularizer:  # G-FAME++'s own terms stay off. Any other term applies.
  embedding: {_target_: null}
  layer: {_target_: null}
  expert: {_target_: null}

model:
  _target_: evenhand.graphs.gcn.GCN
  feature_scale: 4.0
  width: 128
  dropout: 0.0
  weight_decay: 0.0
