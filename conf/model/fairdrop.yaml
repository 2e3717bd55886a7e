# @package _global_
defaults:
  - /task/graphs

_unused_: [regularizer]
model:
  _unused_: [num_experts, top_k, balance_weight]
  width: 128
  activation: relu
  dropout: 0.0
  weight_decay: 0.0
  delta: 0.16

trainer:
  max_epochs: 200
