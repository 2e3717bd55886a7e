defaults:
  - all

_unused_: [embedding, layer]
