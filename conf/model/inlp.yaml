# @package _global_
defaults:
  - /task/words

model:
  _target_: evenhand.words.erasers.INLP
  _unused_: [extreme_share, candidates]
  equalize: false
