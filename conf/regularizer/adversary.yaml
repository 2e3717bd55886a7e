defaults:
  - none

adversary:
  _target_: evenhand.graphs.gap_terms.Adversary
