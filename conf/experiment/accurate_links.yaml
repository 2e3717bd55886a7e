# @package _global_
# evenhand experiment=accurate_links data=cora
# The highest AUC, with no promise about the gaps.
defaults:
  - override /model: gfame_pp
  - override /data: cora
  - override /postprocess: none

model:
  delta: 0.1
  smoothing_weight: 0.85
  hops: 6
