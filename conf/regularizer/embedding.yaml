defaults:
  - none

embedding:
  _target_: evenhand.graphs.regularizers.EmbeddingDiversity
