# @package _global_
# evenhand experiment=robust_claims
# Add model=verifier augment=none for the plain model on the same encoder and budget.
defaults:
  - override /model: cffv
  - override /data: fever
  - override /encoder: nli_minilm
  - override /augment: graft

model:
  batch_size: 32
  lr: 3e-5
  branch_encoder: google/bert_uncased_L-2_H-128_A-2
  branch_lr: 4e-4

trainer:
  max_epochs: 1
  max_steps: 200
  precision: auto
