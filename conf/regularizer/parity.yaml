defaults:
  - none

parity:
  _target_: evenhand.graphs.gap_terms.Parity
