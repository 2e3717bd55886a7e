"""The files that a link predictor's run writes, and its predictor reads."""

EMBEDDINGS = "embeddings.parquet"
ERASER = "eraser.safetensors"
SPLIT = "split.parquet"
