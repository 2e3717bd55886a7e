# Trained on SNLI and MultiNLI, not on FEVER.
_target_: evenhand.claims.encoders.Encoder
name: cross-encoder/nli-MiniLM2-L6-H768
lr: null
dropout: 0.0
evidence_first: null
labels: null
