# @package _global_
defaults:
  - /task/claims

_unused_: [fusion]
model:
  _target_: evenhand.claims.baselines.Reweighting
  _unused_: [branch_encoder, branch_lr, claim_weight, fused_weight, evidence_weight, blocked_logit,
    learn_blocked_logit, shared_encoder, calibration, calibration_share, claim_epochs]
