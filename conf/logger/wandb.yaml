defaults:
  - none

enabled: true
