_target_: evenhand.graphs.regularizers.Regularizers
embedding:
  _target_: evenhand.graphs.regularizers.EmbeddingDiversity
  weight: 1.0
  temperature: 1.0
  hops: 1  # or 2
  anchors: 256
  contrasts: 1024
layer:
  _target_: evenhand.graphs.regularizers.LayerDiversity
  weight: 4.0
expert:
  _target_: evenhand.graphs.regularizers.ExpertDiversity
  weight: 0.01
