_target_: evenhand.graphs.published.NBA
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
