_target_: torch_geometric.nn.SAGEConv
aggr: mean
