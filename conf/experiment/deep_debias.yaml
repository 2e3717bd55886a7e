# @package _global_
# evenhand experiment=deep_debias
# Also removes the bias that clustering and linear probes find after hard debiasing.
defaults:
  - override /model: deep
  - override /data: glove
