# @package _global_
defaults:
  - /task/sentences

model:
  _target_: evenhand.sentences.module.SentenceDebias
