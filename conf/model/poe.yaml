# @package _global_
defaults:
  - /task/claims

_unused_: [fusion]
model:
  _target_: evenhand.claims.baselines.ProductOfExperts
  _unused_: [fused_weight, evidence_weight, blocked_logit, learn_blocked_logit, shared_encoder,
    num_bigrams, weight_penalty, calibration, calibration_share, claim_epochs]
