defaults:
  - none

_target_: evenhand.claims.augment.eda.EDA
