# evenhand data=pyg data.dataset._target_=torch_geometric.datasets.Amazon +data.dataset.name=Photo
_target_: evenhand.graphs.data.PyGData
dataset:
  _target_: torch_geometric.datasets.KarateClub
  _partial_: true
sensitive: "y"  # the node attribute
node_type: null  # another, if only some types of node link to each other
val_share: 0.1
test_share: 0.2
split_seed: null  # null follows seed
