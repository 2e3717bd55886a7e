# @package _global_
# evenhand experiment=fair_ranking data=nba
# Ranked lists that give each group its share. They need the sensitive attribute.
defaults:
  - accurate_links
  - override /data: nba
  - override /postprocess: rerank
