# @package _global_
defaults:
  - /task/graphs

_unused_: [regularizer]
model:
  _unused_: [delta, redraw_every, num_experts, top_k, balance_weight]
  activation: relu
  dropout: 0.0
  lr: 0.005

trainer:
  max_epochs: 100
