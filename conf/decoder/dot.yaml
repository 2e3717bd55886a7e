defaults:
  - none
