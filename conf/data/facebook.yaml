# The friends of one user, by gender.
_target_: evenhand.graphs.facebook.Facebook
ego: 107  # or 0, 348, 414, 686, 698, 1684, 1912, 3437, 3980
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
