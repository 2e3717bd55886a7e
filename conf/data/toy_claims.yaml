_target_: evenhand.claims.toy.ToyClaims
num_claims: 4000
shortcut: 0.9  # how often a word of a training claim gives its label away
noise: 0.15  # how often the training evidence is wrong
train_rows: null
test: null  # a file of your own to test on, or '{name: file, ...}'
test_sets: null
split_seed: 0
