import numpy as np
import pytest
import torch
from common import trainer
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from stock_graphs import StockLayer, embedding_diversity, layer_diversity, separation
from torch.nn.functional import dropout, normalize
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from evenhand.graphs.communities import Communities
from evenhand.graphs.gap_terms import Adversary, Parity
from evenhand.graphs.gfame import LinkPredictor
from evenhand.graphs.layers import ExpertLayer
from evenhand.graphs.regularizers import EmbeddingDiversity, ExpertDiversity, LayerDiversity
from evenhand.graphs.sparse import pair_scores
from evenhand.graphs.terms import Outputs

NODES = 30
ALL = {"embedding": EmbeddingDiversity(), "layer": LayerDiversity(), "expert": ExpertDiversity()}


@pytest.fixture
def edges():
    return to_undirected((torch.rand(NODES, NODES) < 0.1).triu(1).nonzero().T)


def fitted(data, epochs=1, **settings):
    torch.manual_seed(0)
    module = LinkPredictor(
        **{"width": 8, "num_experts": 3, "delta": 0.2, "regularizer": ALL} | settings
    )
    trainer(max_epochs=epochs, limit_val_batches=0).fit(module, datamodule=data)
    return module


@pytest.mark.parametrize("zeros", [0.0, 0.9], ids=["dense", "sparse"])
def test_the_expert_layer_equals_stock_layers(edges, zeros):
    x, layer = (
        dropout(torch.rand(NODES, 12), zeros),
        ExpertLayer(12, 5, num_experts=3, top_k=2).eval(),
    )
    for parameter in layer.parameters():
        parameter.data.normal_()
    stock = StockLayer(layer).eval()
    ours, theirs = layer(x.to_sparse() if zeros else x, edges), stock(x, edges)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    (ours.square().mean() + theirs.square().mean()).backward()
    torch.testing.assert_close(
        layer.experts.grad[1], stock.experts[1].weight.grad.T, atol=1e-4, rtol=1e-3
    )
    torch.testing.assert_close(
        layer.mean_scale.grad, stock.norm.mean_scale.grad, atol=1e-4, rtol=1e-3
    )


def test_pair_scores_have_the_gradient_of_a_plain_dot_product():
    z, ends = torch.randn(NODES, 4, requires_grad=True), torch.randint(NODES - 2, (2, 50))
    scores = pair_scores(z, ends), (z[ends[0]] * z[ends[1]]).sum(1)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), z)[0] for each in scores))


@pytest.mark.parametrize("hops", [1, 2])
def test_the_regularizers_equal_their_dense_forms(edges, hops):
    a, b, layer = torch.randn(NODES, 6), torch.randn(NODES, 6), ExpertLayer(6, 5, num_experts=4)
    outputs, graph = Outputs([b, a], [layer]), Data(edge_index=edges)
    layer.experts.data.normal_()
    ours = EmbeddingDiversity(temperature=0.3, hops=hops)(outputs, graph)
    torch.testing.assert_close(ours, embedding_diversity(a, edges, 0.3, hops))
    torch.testing.assert_close(LayerDiversity(2)(outputs, graph), 2 * layer_diversity(a, b))
    torch.testing.assert_close(ExpertDiversity()(outputs, graph), -separation(layer.experts))


def test_sampled_embedding_diversity_estimates_the_full_one(edges):
    z, graph = [torch.randn(NODES, 6)], Data(edge_index=edges)
    samples = [EmbeddingDiversity(anchors=8, contrasts=15)(z, graph) for _ in range(400)]
    assert np.mean(samples) == pytest.approx(float(EmbeddingDiversity()(z, graph)), abs=0.05)


@pytest.mark.parametrize("top_k", [1, 2])
def test_the_gate_and_every_term_get_a_gradient(top_k):
    module = fitted(data := Communities(num_nodes=200), top_k=top_k)
    terms, layer = module.losses(data.batch("train")), module.layers[0]
    assert set(terms) == {
        "link",
        "balance",
        "embedding_diversity",
        "layer_diversity",
        "expert_diversity",
    }
    for name, term in terms.items():
        targets = {"link": [layer.gate, layer.experts], "balance": [layer.gate]}.get(
            name, [layer.experts]
        )
        assert all(
            g.abs().sum() > 0 for g in torch.autograd.grad(term, targets, retain_graph=True)
        ), name


def test_expert_diversity_pushes_the_experts_apart():
    def distance(regularizer):
        return separation(
            fitted(Communities(num_nodes=200), 20, regularizer=regularizer).layers[0].experts
        )

    assert distance({"expert": ExpertDiversity()}) > 1.5 * distance({})


def test_no_held_out_edge_reaches_training():
    def embeddings(change):
        data = Communities(num_nodes=200)
        data.setup()
        change(data)
        return fitted(data, 12, smoothing_weight=0.5).eval().embed(data.batch("test"))

    def scramble_held_out(data):
        for pairs in (data.split.val, data.split.test, data.split.calibration):
            pairs.ends.random_(200)
        data.graph.edges.random_(200)

    def drop_a_training_edge(data):
        data.split.train = data.split.train[:, 1:]

    plain = embeddings(lambda _: None)
    assert torch.equal(plain, embeddings(scramble_held_out))
    assert not torch.equal(plain, embeddings(drop_a_training_edge))


def test_the_adversary_hides_the_groups_from_a_probe():
    def probe(regularizer):
        data = Communities(num_nodes=600)
        module = fitted(data, 100, num_experts=None, delta=None, lr=0.01, regularizer=regularizer)
        z = normalize(module.eval().embed(data.batch("train"))).detach()
        return cross_val_score(LogisticRegression(), z, data.graph.groups).mean()

    assert probe({"adversary": Adversary(3)}) < probe({}) - 0.2


def test_parity_is_the_squared_gap_between_pairs_within_and_across_groups():
    z, edges, others = torch.eye(2)[[0, 0, 1, 1]], [[0, 2], [1, 3]], [[0, 1], [2, 3]]
    pairs = {"training_index": torch.tensor(edges), "edge_label_index": torch.tensor(others)}
    by_group, mixed = (
        Parity(1)(
            Outputs([z]), Data(groups=torch.tensor(groups), edge_label=torch.zeros(2), **pairs)
        )
        for groups in ([0, 0, 1, 1], [0, 0, 0, 1])
    )
    assert by_group == pytest.approx(np.tanh(2) ** 2) and mixed == pytest.approx(0, abs=1e-6)


def test_no_tensor_is_nodes_by_nodes():
    class Largest(TorchDispatchMode):
        size = 0

        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **kwargs or {})
            if isinstance(result, torch.Tensor) and result.layout == torch.strided:
                self.size = max(self.size, result.numel())
            return result

    data = Communities(num_nodes=5000)
    data.setup()
    data.graph.features = csr_array(data.graph.features)
    with Largest() as largest:
        trainer().test(fitted(data, smoothing_weight=0.5), datamodule=data, verbose=False)
    assert 0 < largest.size < 5000**2 / 20
