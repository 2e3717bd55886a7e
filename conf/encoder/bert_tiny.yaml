_target_: evenhand.claims.encoders.Encoder
name: google/bert_uncased_L-2_H-128_A-2
lr: null  # by the width: 4e-4 here, and 2e-5 at 768
dropout: 0.0
evidence_first: null  # the order of a pair; null is true if the model has a head for verdicts
labels: null  # what that head's outputs mean, if its config does not say
