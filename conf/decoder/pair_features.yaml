_target_: evenhand.graphs.pair_decoder.PairDecoder
folds: 10
encoder_folds: 8  # those that the encoder learns from; with 0, only the features count
width: 64
dropout: 0.1
lr: 0.02
weight_decay: 0.5
shortlist: 64  # the least number of candidates that are scored for a node's list
