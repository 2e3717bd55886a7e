_target_: evenhand.sentences.toy.ToyTexts
num_texts: 1000
bias: 0.8  # the share of each job's texts that are of its usual gender
val_share: 0.15
num_swapped: 500
stsb: false  # true downloads the STS benchmark
