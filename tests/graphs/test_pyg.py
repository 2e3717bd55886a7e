"""Our parts in PyG's models, and PyG's parts in ours."""

import functools

import pytest
import torch
from common import trainer
from torch_geometric import transforms
from torch_geometric.data import Data
from torch_geometric.datasets import FakeDataset, KarateClub
from torch_geometric.nn import GAE, GATConv, GCNConv, Sequential
from torch_geometric.utils import degree, is_undirected, to_torch_csr_tensor

from evenhand.graphs.communities import Communities
from evenhand.graphs.data import PyGData
from evenhand.graphs.fairdrop import FairDrop
from evenhand.graphs.gcn import GCN
from evenhand.graphs.gfame import LinkPredictor
from evenhand.graphs.layers import ExpertLayer, GCNLayer


def training_graph(data):
    data.setup()
    return next(iter(data.train_dataloader()))


def test_the_expert_layer_and_fairdrop_train_inside_a_stock_model():
    graph = training_graph(Communities(num_nodes=300))
    layers = [(ExpertLayer(64, 16), "x, e -> x"), torch.nn.ReLU(), (GCNConv(16, 16), "x, e -> x")]
    model = GAE(Sequential("x, e", layers))
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.01), []
    for _ in range(30):
        fair = FairDrop(0.2)(graph)
        losses.append(model.recon_loss(model.encode(fair.x, fair.edge_index), fair.edge_index))
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert is_undirected(fair.edge_index) and fair.num_edges < 0.6 * graph.num_edges
    assert losses[-1] < losses[0] - 0.1


def test_fairdrop_keeps_the_papers_rates_and_the_edges_attributes():
    count = 20_000
    groups = torch.tensor([0, 0, 1, -1]).repeat(count)
    hubs = 4 * torch.arange(count).repeat_interleave(3)
    edges = torch.stack([hubs, hubs + torch.tensor([1, 2, 3]).repeat(count)])
    graph = Data(edge_index=edges, edge_attr=edges[1] % 4, s=groups, num_nodes=len(groups))
    kept = FairDrop(0.3, groups="s")(graph)
    assert kept.edge_attr.equal(kept.edge_index[1] % 4)
    assert (kept.edge_attr.bincount()[1:] / count).tolist() == pytest.approx(
        [0.2, 0.8, 0.5], abs=0.015
    )


@pytest.mark.parametrize("form", ["plain", "weighted", "sparse x", "sparse adjacency", "changed"])
def test_the_convolution_equals_pygs_on_any_directed_graph(form):
    x, edges = torch.randn(20, 4), torch.randint(20, (2, 60)).unique(dim=1)
    layer, stock = GCNLayer(4, 3), GCNConv(4, 3)
    stock.lin.weight.data = layer.weight.data.T
    weights = torch.rand(edges.shape[1]) if form == "weighted" else None
    if form == "changed":  # What is cached must not outlive an edit in place.
        layer(x, edges)
        edges[0] = edges[0].roll(1)
    given = to_torch_csr_tensor(edges.flip(0), size=20) if form == "sparse adjacency" else edges
    ours = layer(x.to_sparse_csr() if form == "sparse x" else x, given, weights)
    theirs = stock(x, edges, weights)
    torch.testing.assert_close(ours, theirs)
    (ours.square().sum() + theirs.square().sum()).backward()
    torch.testing.assert_close(layer.weight.grad, stock.lin.weight.grad.T)


@pytest.mark.parametrize("model", ["gcn", "gfame_pp"])
@pytest.mark.parametrize(
    ("override", "weight"),
    [
        ("backbone=sage", "lin_l.weight"),
        ("backbone=gat", "att_src"),
        ("backbone._target_=torch_geometric.nn.GraphConv", "lin_rel.weight"),
    ],
)
def test_any_convolution_is_a_backbone(model, override, weight, run, small_graph):
    result = run(f"model={model}", override, *small_graph, "trainer.max_epochs=30")
    assert result.metrics["test/auc"] > 0.55
    assert weight.encode() in (result.folder / "model/weights.safetensors").read_bytes()


def test_heads_widen_a_layer_and_a_graph_with_no_features_is_never_made_dense():
    graph = KarateClub()[0]
    del graph.x
    graph.num_nodes = 34
    model = GCN(width=4, backbone=functools.partial(GATConv, heads=3))
    trainer(max_epochs=2).fit(model, datamodule=(data := PyGData(dataset=graph)))
    assert model.embed(training_graph(data)).shape == (34, 12) and model.projection is not None


@pytest.mark.parametrize("layout", ["to_sparse_coo", "to_sparse_csr"])
def test_sparse_features_give_the_figures_of_dense_ones(layout):
    def metrics(convert):
        graph = KarateClub()[0]
        graph.x = convert(graph.x)
        torch.manual_seed(0)
        model, data = (
            LinkPredictor(width=8, num_experts=2, smoothing_weight=0.5),
            PyGData(dataset=graph),
        )
        trainer(max_epochs=5).fit(model, datamodule=data)
        return model(data.batch("test"))

    torch.testing.assert_close(metrics(getattr(torch.Tensor, layout)), metrics(lambda x: x))


def test_a_generated_data_set_is_the_same_every_time():
    first, second = (training_graph(PyGData(dataset=FakeDataset)) for _ in range(2))
    assert first.edge_index.equal(second.edge_index) and first.x.equal(second.x)


@pytest.mark.parametrize("place", ["dataset", "data"])
def test_a_transform_puts_no_held_out_edge_into_the_features(place):
    one_hot = transforms.OneHotDegree(20, cat=False)
    data = (
        PyGData(dataset=KarateClub(one_hot))
        if place == "dataset"
        else PyGData(dataset=KarateClub, transform=one_hot)
    )
    graph = training_graph(data)
    assert graph.x.argmax(1).equal(degree(graph.edge_index[0], 34).long())
    assert graph.num_edges < KarateClub()[0].num_edges


def test_a_transform_from_the_command_line(run):
    transform = "+data.dataset.transform._target_=torch_geometric.transforms."
    plain = run("data=pyg", "model=smoothing")
    assert run("data=pyg", "model=smoothing", transform + "ToSparseTensor").metrics == plain.metrics
    assert (
        run("data=pyg", "model=smoothing", transform + "LocalDegreeProfile").metrics
        != plain.metrics
    )
