# @package _global_
defaults:
  - /task/graphs

_unused_: [regularizer]
model:
  _target_: evenhand.graphs.module.Smoothing
  _unused_: [width, num_layers, activation, dropout, lr, weight_decay, delta, redraw_every,
    num_experts, top_k, balance_weight, smoothing_weight]

trainer:
  max_epochs: 1
