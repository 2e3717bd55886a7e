_target_: torch_geometric.nn.GATConv
heads: 1
concat: false  # true makes the output model.width times the heads wide
