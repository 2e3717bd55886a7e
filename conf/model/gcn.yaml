# @package _global_
defaults:
  - /task/graphs

_unused_: [regularizer]
model:
  _unused_: [delta, redraw_every, num_experts, top_k, balance_weight]
  width: 128
  activation: relu
  dropout: 0.0
  weight_decay: 0.0

trainer:
  max_epochs: 200
