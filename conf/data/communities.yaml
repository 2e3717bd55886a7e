_target_: evenhand.graphs.communities.Communities
num_nodes: 2000
num_groups: 3
num_features: 64
degree: 10
homophily: 0.75  # about this share of the edges is within a group
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
