# @package _global_
defaults:
  - /task/graphs

regularizer:  # G-FAME++'s own terms stay off. Any other term applies.
  embedding: {_target_: null}
  layer: {_target_: null}
  expert: {_target_: null}

model:
  width: 128
  lr: 0.01
  weight_decay: 0.0001
  delta: 0.25
