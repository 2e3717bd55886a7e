# @package _global_
defaults:
  - /task/claims

_unused_: [fusion]
model:
  _target_: evenhand.claims.baselines.MoCaD
  _unused_: [claim_weight, fused_weight, evidence_weight, blocked_logit, learn_blocked_logit,
    shared_encoder, num_bigrams, weight_penalty]
