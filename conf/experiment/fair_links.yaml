# @package _global_
# evenhand experiment=fair_links data=cora
# Small gaps at a set cost in accuracy. Prediction needs the sensitive attribute.
defaults:
  - override /model: gfame_pp
  - override /data: cora
  - override /postprocess: thresholds

model:
  delta: 0.1
  smoothing_weight: 0.85
  hops: 6
