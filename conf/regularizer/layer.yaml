defaults:
  - all

_unused_: [embedding, expert]
