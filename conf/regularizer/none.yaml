# Every option accepts these keys, so that one sweep can hold them all. A term is on once it has
# a _target_. Add your own with +regularizer.NAME._target_=...
embedding:
  weight: 0.3
  temperature: 1.0
  hops: 1  # or 2
  anchors: 256
  contrasts: 1024
layer:
  weight: 0.25
expert:
  weight: 0.01
parity:
  weight: null  # 40, or 1 with decoder=pair_features
adversary:
  weight: 0.1
  width: 64
