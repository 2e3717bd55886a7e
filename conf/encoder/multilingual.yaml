_target_: evenhand.claims.encoders.Encoder
name: google-bert/bert-base-multilingual-cased
lr: 2e-5
dropout: 0.1
evidence_first: null
labels: null
