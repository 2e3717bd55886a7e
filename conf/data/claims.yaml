# @package _global_
# A file of one's own is often small, so the default encoder is one that knows the task already.
defaults:
  - override /encoder: nli_minilm

trainer:
  precision: auto

data:
  _target_: evenhand.claims.data.ClaimFiles
  train: null  # null scores the encoder as it is
  val: null  # null splits val_share off the training file, by evidence
  test: null  # a file, or '{name: file, ...}'
  val_share: 0.1
  claim: null  # column names, where they are not the usual ones
  evidence: null
  label: null
  labels: null  # other spellings, as in '{0: SUPPORTS, 1: REFUTES, -1: null}'; null drops
  drop_incomplete: false  # true drops and counts the rows without a claim, evidence or label
  keep_empty_evidence: false  # true keeps the rows without evidence
  train_rows: null
  test_sets: null
  split_seed: 0
