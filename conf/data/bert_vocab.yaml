_target_: evenhand.words.data.EmbeddingTable
name: google/bert_uncased_L-2_H-128_A-2  # any hub model or local folder
output: null  # a name like vectors.bin or vectors.vec.gz; null keeps the format
