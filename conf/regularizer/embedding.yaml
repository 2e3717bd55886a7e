defaults:
  - all

_unused_: [layer, expert]
