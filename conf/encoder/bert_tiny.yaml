_target_: evenhand.claims.encoders.Encoder
name: google/bert_uncased_L-2_H-128_A-2
lr: 4e-4
dropout: 0.0
evidence_first: false
