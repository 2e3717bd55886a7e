# @package _global_
defaults:
  - /task/graphs
