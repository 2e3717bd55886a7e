# @package _global_
defaults:
  - /task/words

model:
  _target_: evenhand.words.module.HardDebias
  _unused_: [extreme_share, biased_share, candidates, iterations]
