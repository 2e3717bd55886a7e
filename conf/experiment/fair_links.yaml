# @package _global_
# evenhand experiment=fair_links data=cora
# Smaller gaps at a bounded cost in accuracy. Prediction needs the sensitive attribute.
defaults:
  - accurate_links
  - override /postprocess: thresholds

decoder:
  encoder_folds: 3  # The edges of the other folds steady the thresholds.
