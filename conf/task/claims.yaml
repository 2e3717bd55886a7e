# @package _global_
# The groups and keys of every claims model. A model uses those that its constructor takes.
defaults:
  - /data: toy_claims
  - /encoder: bert_tiny
  - /fusion: sum
  - /augment: none

model:
  batch_size: 64
  max_length: 128
  lr: ${encoder.lr}
  head_lr: 1e-3
  weight_decay: 0.01
  warmup: 0.06  # the share of the steps
  decay: linear  # or exponential
  branch_encoder: null  # a smaller encoder for the claim and evidence branches
  branch_lr: null
  claim_weight: 1.0
  # cffv
  fused_weight: 1.0
  evidence_weight: 1.0
  blocked_logit: 0.0
  learn_blocked_logit: false
  shared_encoder: false
  # reweighting
  num_bigrams: 50  # for each label
  weight_penalty: 0.1
  # mocad
  calibration: temperature  # or dirichlet
  calibration_share: 0.05
  claim_epochs: 1

trainer:
  max_epochs: 2
