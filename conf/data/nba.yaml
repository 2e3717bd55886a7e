# Players who follow each other on Twitter, from the United States or from overseas.
_target_: evenhand.graphs.edges.PublishedTables
edges: nba/nba_relationship.txt
nodes: nba/nba.csv
sensitive: country
exclude: [SALARY]  # the data set's label
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
