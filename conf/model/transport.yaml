# @package _global_
defaults:
  - /task/words

model:
  _target_: evenhand.words.erasers.TransportDebias
