defaults:
  - none

_target_: evenhand.graphs.postprocess.GroupThresholds
_unused_: [strength]
