_target_: evenhand.graphs.data.Planetoid
name: CiteSeer
normalize_features: true
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
