defaults:
  - none

_target_: evenhand.claims.augment.eda.EDA
_unused_: [generator, prompt]
