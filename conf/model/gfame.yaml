# @package _global_
defaults:
  - /task/graphs

_unused_: [regularizer]
