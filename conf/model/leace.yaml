# @package _global_
defaults:
  - /task/words

model:
  _target_: evenhand.words.erasers.LEACE
  _unused_: [extreme_share, candidates, iterations]
  equalize: false
