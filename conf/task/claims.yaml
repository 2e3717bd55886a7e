# @package _global_
# The groups and keys of every claims model. A model uses those that its constructor takes.
defaults:
  - /encoder: bert_tiny
  - /data: toy_claims
  - /fusion: sum
  - /augment: none

model:
  batch_size: null  # 64, and 32 or 16 for a small set
  rows_per_evidence: 4  # how many rows of one evidence share a batch
  max_length: null  # 128, or with no training up to 512
  lr: ${encoder.lr}
  head_lr: 1e-3  # for the weights that are not pretrained
  weight_decay: 0.01
  warmup: 0.06  # the share of the steps
  decay: linear  # or exponential
  lazy_embeddings: true  # a step updates only the embeddings of its own words
  branch_encoder: null  # a smaller encoder for the claim and evidence branches
  branch_lr: null
  claim_weight: 1.0
  # cffv
  fused_weight: 1.0
  evidence_weight: 1.0
  blocked_logit: 0.0
  learn_blocked_logit: false
  direct_effect: null  # the share of it that is subtracted; null chooses on validation
  shared_encoder: false
  distill: false  # true teaches one encoder the verdicts, for transformers/
  # reweighting
  num_bigrams: 50  # for each label
  weight_penalty: 0.1
  # mocad
  calibration: temperature  # or dirichlet
  calibration_share: 0.05
  claim_epochs: 1

trainer:
  max_epochs: 2
