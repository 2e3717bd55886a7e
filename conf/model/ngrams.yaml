# @package _global_
defaults:
  - /task/claims

model:
  _target_: evenhand.claims.ngram_model.Ngrams
