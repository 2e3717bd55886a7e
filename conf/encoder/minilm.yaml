_target_: evenhand.claims.encoders.Encoder
name: sentence-transformers/all-MiniLM-L6-v2
lr: 1e-4
dropout: 0.0
evidence_first: null
labels: null
