# @package _global_
# The groups and keys of every sentences model. A model uses those that its constructor takes.
defaults:
  - /encoder: sentence_minilm
  - /data: toy_texts
  - /lexicon: gender
  - /eraser: hard

model:
  strength: 1.0  # from 0 to 1
  reweight: false  # true trains the classifier as if label and attribute were independent
