_target_: evenhand.graphs.edges.EdgeTables
edges: ???
nodes: ???
sensitive: ???  # a column of the node table, or a list of one-hot ones; from 0 if it has no header
id: null  # column names; null finds them by name and content
source: null
target: null
label: null  # the edge table's column in which 0 marks a non-edge
node_type: null  # a column that tells users from items; null notices two sides by itself
number_from: null  # 0 or 1: the edges use the node table's row numbers
features: null  # null is every other column; [] is none
exclude: []  # columns of either table to ignore
missing: [NA, N/A, NaN, "null", unknown, "?"]  # sensitive values that mean "not known"
split_column: null  # holds train, val or test for each edge
time_column: null  # the oldest edges train, the newest test
time_format: null  # such as %d/%m/%Y, where the times do not make it clear
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
