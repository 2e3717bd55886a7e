defaults:
  - none

_target_: evenhand.sentences.erasers.Hard
