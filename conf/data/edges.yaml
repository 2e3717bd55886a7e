_target_: evenhand.graphs.edges.EdgeTables
edges: ???
nodes: ???
sensitive: ???  # a column of the node table; a number from 0 if that has no header
id: null  # column names, where they are not the usual or the first ones
source: null
target: null
features: null  # null is every other column; [] is none
missing: [NA, N/A, NaN, "null", unknown, "?"]  # sensitive values that mean "not known"
split_column: null  # holds train, val or test for each edge
time_column: null  # the oldest edges train, the newest test
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
