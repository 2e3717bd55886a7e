# @package _global_
defaults:
  - /task/graphs

_unused_: [regularizer]
model:
  dropout: 0.5
  lr: 0.002
  weight_decay: 0.02
  delta: 0.2
