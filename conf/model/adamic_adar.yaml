# @package _global_
defaults:
  - /task/graphs

model:
  _target_: evenhand.graphs.baselines.AdamicAdar

trainer:
  max_epochs: 1
