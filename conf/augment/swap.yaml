defaults:
  - none

_target_: evenhand.claims.augment.swap.Swap
rate: 0.25
