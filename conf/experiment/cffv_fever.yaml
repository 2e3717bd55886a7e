# @package _global_
# evenhand experiment=cffv_fever
# The hyperparameters of Chen et al. (2023). It needs a GPU.
defaults:
  - override /model: cffv
  - override /data: fever
  - override /encoder: bert_base

model:
  batch_size: 32
  max_length: 128
  head_lr: ${model.lr}
  weight_decay: 0.0
  warmup: 0.1
  decay: exponential
  rows_per_evidence: 1
  lazy_embeddings: false
  direct_effect: 1.0

trainer:
  max_epochs: 5
  gradient_clip_val: 5
