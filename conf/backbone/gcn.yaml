# For any other PyG convolution: backbone._target_=torch_geometric.nn.GraphConv
_target_: evenhand.graphs.layers.GCNLayer
