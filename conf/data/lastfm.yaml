# Listeners who follow each other, by country. They have no features.
_target_: evenhand.graphs.edges.PublishedTables
edges: lastfm/edges.csv
nodes: lastfm/target.csv
sensitive: target
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
