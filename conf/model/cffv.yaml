# @package _global_
defaults:
  - /task/claims

model:
  _target_: evenhand.claims.cffv.CFFV
  _unused_: [num_bigrams, weight_penalty, calibration, calibration_share, claim_epochs]
