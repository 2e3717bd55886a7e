# Credit applicants who are alike, by gender.
_target_: evenhand.graphs.edges.PublishedTables
edges: german/german_edges.txt
nodes: german/german.csv
sensitive: Gender
exclude: [GoodCustomer]  # the data set's label
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
