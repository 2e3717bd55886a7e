defaults:
  - none

_target_: evenhand.graphs.postprocess.Rerank
