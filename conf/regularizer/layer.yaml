defaults:
  - none

layer:
  _target_: evenhand.graphs.regularizers.LayerDiversity
