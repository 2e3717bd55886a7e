_target_: evenhand.words.data.GloVe
dim: 50  # 100, 200 or 300
output: null  # a name like vectors.bin or vectors.vec.gz; null keeps the format
