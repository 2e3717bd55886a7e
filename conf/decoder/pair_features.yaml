defaults:
  - none

_target_: evenhand.graphs.pair_decoder.PairDecoder
