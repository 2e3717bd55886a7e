# Every option accepts these keys, so that one sweep can hold them all.
rows: null  # how many training rows to start from; null is all
seed: 0
rate: 0.1
wordnet: /usr/share/wordnet
generator: google/flan-t5-base
prompt: "{claim}"
