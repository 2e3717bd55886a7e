_target_: evenhand.claims.fever.Fever
classes: 2  # 3 adds NOT ENOUGH INFO, with a retrieved sentence
max_sentences: 1  # of evidence; longer rows are dropped
train_rows: null  # train on a sample of this size
test: null  # a file of your own to test on, or '{name: file, ...}'
test_sets: null  # score only these, as in [in_domain,symmetric_v2]
split_seed: 0
