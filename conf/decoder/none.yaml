# Every option accepts these keys, so that one sweep can hold them all. pair_features uses them.
_target_: evenhand.graphs.decoders.Dot
folds: 10
encoder_folds: 8  # those that the encoder learns from; with 0, only the features count
width: 64
dropout: 0.2
lr: 0.02
weight_decay: 0.7
shortlist: 64  # the least number of candidates that are scored for a node's list
