_target_: evenhand.sentences.encoder.SentenceEncoder
name: sentence-transformers/all-MiniLM-L6-v2  # any sentence-transformers model or folder
batch_tokens: 2048
device: null  # a GPU if there is one
