"""Link predictors that count common neighbours. They have no weights and no embeddings."""

from dataclasses import field

from torch import Tensor
from torch_geometric.data import Data

from evenhand.errors import InputError
from evenhand.graphs.decoders import Decoder
from evenhand.graphs.decoders.neighbours import (
    CommonNeighbours,
    adamic_adar_weight,
    resource_allocation_weight,
)
from evenhand.graphs.module import Untrained
from evenhand.graphs.postprocess import Neutralize
from evenhand.task import configurable


@configurable
class AdamicAdar(Untrained):
    """The sum of 1 / log(degree) over a pair's common neighbours (Adamic and Adar 2003)."""

    has_embeddings = False

    hops: int = field(default=0, init=False)
    decoder: Decoder = field(
        default_factory=lambda: CommonNeighbours(adamic_adar_weight), init=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.postprocess, Neutralize):
            raise InputError("postprocess=neutralize acts on embeddings, and this model has none")

    def embed(self, graph: Data) -> Tensor:
        return graph.edge_index.new_empty((graph.num_nodes, 0), dtype=self.dtype)

    def warnings_for(self, z: Tensor, graph: Data) -> list[str]:
        types = graph.get("node_type")
        if types is not None and len(types[graph.edge_index].unique()) == 2:
            source, target = types[graph.edge_index]
            if (source != target).all():
                return ["the two sides of a bipartite graph share no neighbour, so all scores tie"]
        return []


@configurable
class ResourceAllocation(AdamicAdar):
    """The sum of 1 / degree over a pair's common neighbours (Zhou, Lü and Zhang 2009)."""

    decoder: Decoder = field(
        default_factory=lambda: CommonNeighbours(resource_allocation_weight), init=False
    )
