# @package _global_
defaults:
  - /task/graphs

model:
  _target_: evenhand.graphs.module.Smoothing

trainer:
  max_epochs: 1
