defaults:
  - none

expert:
  _target_: evenhand.graphs.regularizers.ExpertDiversity
