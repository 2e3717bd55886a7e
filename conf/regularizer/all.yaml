_target_: evenhand.graphs.regularizers.Regularizers
embedding:
  _target_: evenhand.graphs.regularizers.EmbeddingDiversity
  weight: 1.0
  temperature: 0.5
  hops: 1  # or 2
  anchors: 256
  contrasts: 4096
layer:
  _target_: evenhand.graphs.regularizers.LayerDiversity
  weight: 0.1
expert:
  _target_: evenhand.graphs.regularizers.ExpertDiversity
  weight: 0.1
