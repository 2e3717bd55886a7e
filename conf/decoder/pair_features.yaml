defaults:
  - none

_target_: evenhand.graphs.decoders.pair_decoder.PairDecoder
