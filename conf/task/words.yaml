# @package _global_
# The groups and keys of every words model. A model uses those that its constructor takes.
defaults:
  - /data: bert_vocab
  - /lexicon: gender

model:
  subspace: pca  # or mean
  k: null  # directions to remove; null is the lexicon's number
  strength: 1.0  # from 0 to 1
  specific: classifier  # the words to leave alone: classifier, svm, list or none
  equalize: true
  biased_share: 0.05  # of the neutral words, at each end, to learn from
  extreme_share: 0.01  # deep: a second, smaller share
  candidates: 20  # double_hard: leading components to try
  iterations: 5  # inlp
