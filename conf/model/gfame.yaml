# @package _global_
defaults:
  - /task/graphs

regularizer:  # G-FAME++'s own terms stay off. Any other term applies.
  embedding: {_target_: null}
  layer: {_target_: null}
  expert: {_target_: null}

model:
  dropout: 0.5
  lr: 0.002
  weight_decay: 0.02
  delta: 0.2
