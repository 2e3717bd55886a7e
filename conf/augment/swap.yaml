defaults:
  - none

_target_: evenhand.claims.augment.swap.Swap
_unused_: [wordnet, generator, prompt]
rate: 0.25
