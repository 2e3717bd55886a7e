defaults:
  - none

_target_: evenhand.graphs.postprocess.Neutralize
_unused_: [max_dp, max_eo]
