# @package _global_
# evenhand experiment=glove_debias
# The setting of Bolukbasi et al. (2016), with their published lists.
defaults:
  - override /model: hard_debias
  - override /data: glove
  - override /lexicon: bolukbasi

model:
  specific: list
