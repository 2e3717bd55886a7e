"""Describe a pair of nodes by the graph around them and by how alike their features are."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import normalize
from torch_geometric.data import Data

from evenhand.graphs.decoders.neighbours import adamic_adar_weight, resource_allocation_weight
from evenhand.graphs.decoders.products import Matrix, row_products
from evenhand.graphs.graph import neighbour_matrix
from evenhand.graphs.memo import memoized
from evenhand.graphs.smoothing import centred_tf_idf
from evenhand.graphs.sparse import SparseMatrix, adjacency, to_scipy

NEIGHBOUR_WEIGHTS = (adamic_adar_weight, resource_allocation_weight)
MAX_TWO_HOP_ENTRIES = 2**27
HUB_DEGREE, HUB_RATIO = 500, 20  # A hub has this many neighbours, and this many times the mean.
PEER_POWERS, LEAST_PEER_SIMILARITY = (4, 10), 0.3
SIGNATURE_HOPS, SIGNATURE_WIDTHS = (4, 16), (32, 128)
SIGNATURE_VALUES = 2**24
FEATURE_HOPS = (2, 8)
DAMPING = 0.25  # In sparse features, such as words, presence says more than amount.
REFERENCES = 256
CHUNK_PAIRS = 2**18

# A value for each pair, [pairs], or one for each of its ends, [2, pairs].
Columns = Iterator[Tensor]


class PairFeatures:
    """Calling it on pairs, [2, pairs], gives [pairs, count], in either order of a pair's ends.

    It reads `edge_index` and `x` alone, and works on the CPU.
    """

    @torch.autocast("cpu", enabled=False)
    def __init__(self, graph: Data) -> None:
        edge_index = graph.edge_index.cpu()
        step = adjacency(edge_index, graph.num_nodes)
        self.structure = Structure(neighbour_matrix(edge_index, graph.num_nodes), step.matrix)
        self.signatures = list(_signatures(step, self.structure.degrees))
        self.content = None if graph.x is None else Content(graph.x, step, self.structure)

    @classmethod
    def of(cls, graph: Data) -> PairFeatures:
        """Made once for each graph."""
        tensors = [graph.edge_index, graph.x]
        return memoized("pair features", tensors, lambda: cls(graph), graph.num_nodes)

    @staticmethod
    def count(has_features: bool) -> int:
        x = torch.eye(2) if has_features else None
        pair = torch.tensor([[0], [1]])
        return PairFeatures(Data(x, pair, num_nodes=2))(pair).shape[1]

    @torch.autocast("cpu", enabled=False)
    def __call__(self, ends: Tensor) -> Tensor:
        ends = ends.cpu()
        order = ends[0].argsort(stable=True)
        described = torch.cat(
            [self._describe(each) for each in ends[:, order].split(CHUNK_PAIRS, 1)]
        )
        return torch.empty_like(described).index_copy_(0, order, described)

    def likeness(self) -> Tensor:
        """Unit vectors, [nodes, width], that are close for nodes that are likely to link."""
        return (self.content.cosines if self.content else self.signatures)[-1].vectors

    def _describe(self, ends: Tensor) -> Tensor:
        parts: list[Structure | Cosine | Content] = [self.structure, *self.signatures]
        parts += [self.content] if self.content else []
        # The less connected end comes first.
        source, target = self.structure.standing[ends]
        is_reversed = source > target
        rows = [
            values[None] if values.dim() == 1 else values.flip(0).where(is_reversed, values)
            for part in parts
            for values in part.columns(ends)
        ]
        return torch.cat(rows).T.float()


class Structure:
    """Degrees, shared neighbours, short walks, and the links of nodes with like neighbours."""

    def __init__(self, links: csr_array, step: csr_array) -> None:
        degrees = links.sum(1)
        self.links, self.step, self.degrees = links, step, torch.from_numpy(degrees)
        self.neighbour_mean = (sparse.diags_array(1 / degrees.clip(1)) @ links).tocsr()
        self.weighted_links = [(links * each(degrees)).tocsr() for each in NEIGHBOUR_WEIGHTS]
        self.step_to_non_hubs = _without_hubs(step)
        self.two_steps = _in_order(self.step_to_non_hubs @ step)
        self.peers = _peers(self.two_steps)
        self.spread = torch.from_numpy(self.two_steps.power(2).sum(1)).sqrt().clamp(min=1e-9)
        neighbours_degree = self.neighbour_mean @ np.log1p(degrees)
        clustering = _clustering(links, step, self.two_steps)
        leaves = self.neighbour_mean @ (degrees == 1)
        scale = self.two_steps.diagonal().clip(1e-12) ** -0.5
        overlap = scale * (self.two_steps.multiply(self.neighbour_mean) @ scale)
        of_nodes = [np.log1p(degrees), neighbours_degree, leaves, clustering, overlap]
        self.of_nodes = torch.tensor(np.stack(of_nodes))
        ranks = np.lexsort([neighbours_degree, degrees]).argsort()
        self.standing = torch.from_numpy(ranks)

    def columns(self, ends: Tensor) -> Columns:
        yield from self.of_nodes[:, ends]
        degrees, common = self.degrees[ends], row_products(self.links, self.links, ends)
        yield common.log1p()
        yield common / (degrees.sum(0) - common).clamp(min=1)
        yield common / degrees.clamp(min=1)
        for weighted in self.weighted_links:
            yield (10 * row_products(weighted, self.links, ends)).log1p()
        one, two = self.step, self.two_steps
        for left, right in ((one, one), (two, one), (two, two)):
            walks = row_products(left, right, ends)
            yield walks
            yield (1e4 * walks).log1p()
        yield walks / self.spread[ends].prod(0)
        for peers in self.peers:
            linked = _both_ways(peers, self.links, ends)  # The share of one's peers with the other.
            yield linked
            yield (100 * linked).log1p()


class Cosine:
    """The cosine of two nodes' vectors, and how unusual it is for each of the two."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors = normalize(vectors)
        # The same nodes, or nearly, after a few have been added.
        draws = torch.rand(len(vectors), generator=torch.Generator().manual_seed(0))
        self.references = draws.topk(min(REFERENCES, len(vectors))).indices
        self.usual = torch.full((2, len(vectors)), torch.nan)  # Each node's mean and deviation.

    def columns(self, ends: Tensor) -> Columns:
        cosines = row_products(self.vectors, self.vectors, ends)
        mean, deviation = self._usual_of(ends)
        yield cosines
        yield ((cosines - mean) / (deviation + 1e-3)).asinh()

    def _usual_of(self, nodes: Tensor) -> Tensor:
        for new in nodes[self.usual[0, nodes].isnan()].unique().split(4096):
            cosines = self.vectors[new] @ self.vectors[self.references].T
            cosines.masked_fill_(new[:, None] == self.references, 0)
            mean = cosines.mean(1)
            deviation = (cosines - mean[:, None]).norm(dim=1) / len(self.references) ** 0.5
            self.usual[:, new] = torch.stack([mean, deviation])
        return self.usual[:, nodes]


class Content:
    """How alike the two nodes' features are, alone and with those of their surroundings."""

    def __init__(self, x: Tensor, step: SparseMatrix, structure: Structure) -> None:
        self.raw, self.squares, own = memoized("content", [x], lambda: _read_content(x))
        self.cosines, hop, total = [own], own.vectors, own.vectors.clone()
        for hops in range(1, max(FEATURE_HOPS) + 1):
            hop = step @ hop
            total += hop
            if hops in FEATURE_HOPS:
                self.cosines.append(Cosine(total))
        mean = SparseMatrix(structure.neighbour_mean, step.dtype, step.device)
        self.around = mean @ own.vectors
        fit = torch.einsum("nd,nd->n", self.around, own.vectors)
        self.of_nodes = torch.stack([fit, self.around.norm(dim=1), self._relative(self.squares)])

    def columns(self, ends: Tensor) -> Columns:
        yield from self.of_nodes[:, ends]
        for cosine in self.cosines:
            yield from cosine.columns(ends)
        yield _both_ways(self.cosines[0].vectors, self.around, ends)
        products, squares = row_products(self.raw, self.raw, ends), self.squares[ends]
        yield products / squares.sqrt().prod(0).clamp(min=1e-30)
        yield self._relative(squares.sum(0) - 2 * products)

    def _relative(self, squares: Tensor) -> Tensor:
        """A length, in units of the usual length of a node's features."""
        return (squares.clamp(min=0) / self.squares.mean().clamp(min=1e-30)).sqrt().asinh()


def _both_ways(left: Matrix, right: Matrix, ends: Tensor) -> Tensor:
    return torch.stack([row_products(left, right, ends), row_products(right, left, ends)])


def _without_hubs(step: csr_array) -> csr_array:
    """The steps that do not end at a hub.

    The walks through a node grow with the square of its degree, and each weighs only 1 / degree.
    If the others are still too many, the next largest nodes count as hubs too.
    """
    degrees = np.diff(step.indptr).astype("int64")
    is_hub = degrees > max(HUB_DEGREE, HUB_RATIO * degrees.mean())
    if len(degrees) ** 2 > MAX_TWO_HOP_ENTRIES:
        order = degrees.argsort(kind="stable")
        is_hub[order] |= (degrees[order] ** 2).cumsum() > MAX_TWO_HOP_ENTRIES
    if not is_hub.any():
        return step
    kept = step.copy()
    kept.data[is_hub[kept.indices]] = 0
    kept.eliminate_zeros()
    return kept


def _in_order(matrix: csr_array) -> csr_array:
    """Elementwise products are fast only on sorted rows."""
    matrix.sort_indices()
    return matrix


def _clustering(links: csr_array, step: csr_array, two_steps: csr_array) -> np.ndarray:
    """The share of a node's walks through a neighbour to a third node that end at a neighbour."""
    stay = step.diagonal()
    with_a_stay = stay * (step.sum(1) - stay) + step @ stay - stay**2
    closed = two_steps.multiply(links).sum(1) - with_a_stay
    onward = two_steps.sum(1) - two_steps.diagonal() - with_a_stay
    return (closed / onward.clip(1e-3)).clip(0, 1)


def _peers(two_steps: csr_array) -> list[csr_array]:
    """For each power, every node's weights on the others whose neighbours are most like its own."""
    scale = two_steps.diagonal().clip(1e-12) ** -0.5
    alike = two_steps.copy()
    alike.data *= scale[alike.indices]
    alike.setdiag(0)
    alike.data /= alike.max(1).toarray().clip(1e-12).repeat(np.diff(alike.indptr))
    alike.data[alike.data < LEAST_PEER_SIMILARITY] = 0
    alike.eliminate_zeros()
    peers = [alike.power(power) for power in PEER_POWERS]
    for weights in peers:
        weights.data /= weights.sum(1).repeat(np.diff(weights.indptr))
    return peers


def _signatures(step: SparseMatrix, degrees: Tensor) -> Iterator[Cosine]:
    """Random vectors, spread over the graph. Their cosines stand for those of long walks."""
    narrow, wide = SIGNATURE_WIDTHS
    width = wide if len(degrees) * wide <= SIGNATURE_VALUES else narrow
    vectors = torch.randn(len(degrees), width, generator=torch.Generator().manual_seed(0))
    # Every walk tends to this direction, which would make all the vectors alike.
    limit = normalize((degrees + 1).sqrt(), dim=0)
    vectors -= limit.outer(limit @ vectors)
    for hops in range(1, max(SIGNATURE_HOPS) + 1):
        vectors = step @ vectors
        if hops in SIGNATURE_HOPS:
            yield Cosine(vectors)


def _read_content(x: Tensor) -> tuple[Matrix, Tensor, Cosine]:
    """The features, their squared lengths and their TF-IDF, none of which depend on the edges."""
    x = x.detach().float().cpu()
    if x.layout == torch.strided and 5 * x.count_nonzero() > x.numel():
        return x, x.square().sum(1), Cosine(centred_tf_idf(x.numpy(), len(x)))
    raw = to_scipy(x)
    damped = raw.sign().multiply(abs(raw).power(DAMPING))
    return raw, torch.from_numpy(raw.power(2).sum(1)), Cosine(centred_tf_idf(damped, len(x)))
