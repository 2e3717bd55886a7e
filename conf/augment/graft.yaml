defaults:
  - none

_target_: evenhand.claims.augment.graft.Graft
rate: 0.25
