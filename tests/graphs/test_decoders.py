import networkx as nx
import numpy as np
import pytest
import torch
from common import trainer
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import ModelCheckpoint
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from evenhand.graphs.baselines import AdamicAdar, ResourceAllocation
from evenhand.graphs.communities import Communities
from evenhand.graphs.data import GraphData, numbered_graph
from evenhand.graphs.decoders import Decoder, pair_features, shortlist
from evenhand.graphs.decoders.folds import Fold
from evenhand.graphs.decoders.pair_decoder import PairDecoder
from evenhand.graphs.decoders.pair_features import PairFeatures
from evenhand.graphs.decoders.products import row_products
from evenhand.graphs.gcn import GCN
from evenhand.graphs.graph import edge_keys
from evenhand.graphs.postprocess import GroupThresholds, Rerank
from evenhand.graphs.ranking.ranker import Ranker
from evenhand.graphs.thresholds import Thresholds
from evenhand.job.callbacks import Reseed


class RandomGraph(GraphData):
    def read(self):
        generator = torch.Generator().manual_seed(0)
        edges = torch.randint(600, (2, 6000), generator=generator)
        x = torch.randn(600, 200, generator=generator)
        return numbered_graph(x, torch.arange(600) % 2, edges)


def as_graph(network, x=None):
    edges = to_undirected(torch.tensor(list(network.edges)).T)
    return Data(x, edges, num_nodes=len(network))


def trained(data, epochs=40, decoder=None, **settings):
    model = GCN(**{"width": 16, "max_ranked_pairs": 0} | settings, decoder=decoder or PairDecoder())
    trainer(max_epochs=epochs, limit_val_batches=0).fit(model, datamodule=data)
    trainer().test(model, datamodule=data, verbose=False)
    return model.eval()


@pytest.mark.parametrize(
    ("model", "oracle"),
    [(AdamicAdar, nx.adamic_adar_index), (ResourceAllocation, nx.resource_allocation_index)],
)
def test_the_neighbour_baselines_equal_networkx(model, oracle):
    network = nx.powerlaw_cluster_graph(80, 3, 0.5, seed=0)
    *ends, expected = zip(*oracle(network), strict=True)
    graph = as_graph(network)
    graph.edge_label_index = torch.tensor(ends)
    assert model()(graph).tolist() == pytest.approx(expected, abs=1e-5) and max(expected) > 0.5


@pytest.mark.parametrize("pairs", [5, 5000], ids=["by rows", "by table"])
@pytest.mark.parametrize("width", [90, 300])
def test_row_products_of_dense_and_sparse_matrices(pairs, width):
    left, right = (torch.rand(300, width).lt(0.1) * torch.rand(300, width) for _ in range(2))
    ends = torch.randint(300, (2, pairs))
    ends = ends[:, ends[0].argsort()]
    for form in (torch.as_tensor, lambda matrix: sparse.csr_array(matrix.numpy())):
        found = row_products(form(left), form(right), ends)
        torch.testing.assert_close(found, (left @ right.T)[*ends])


def test_row_products_with_the_long_rows_of_hubs():
    left, right = (torch.rand(2500, 2500).lt_(0.002) for _ in range(2))
    left[0], right[1], right[2] = torch.rand(3, 2500)
    hubs, others = torch.arange(300) % 3, torch.randint(2500, (2, 300))
    ends = torch.cat([torch.stack([hubs, others[0]]), torch.stack([others[1], hubs]), others], 1)
    found = row_products(sparse.csr_array(left.numpy()), sparse.csr_array(right.numpy()), ends)
    torch.testing.assert_close(found, (left[ends[0]] * right[ends[1]]).sum(1))


def test_pair_features_are_symmetric_and_hold_the_classic_scores():
    network = nx.powerlaw_cluster_graph(80, 3, 0.5, seed=0)
    network.add_node(80)
    describe = PairFeatures(as_graph(network, torch.randn(81, 5)))
    *ends, jaccard = zip(*nx.jaccard_coefficient(network), strict=True)
    features = describe(torch.tensor(ends))
    torch.testing.assert_close(features, describe(torch.tensor(ends).flip(0)), atol=1e-3, rtol=1e-3)
    step = nx.to_numpy_array(network) + np.eye(81)
    step /= np.sqrt(np.outer(step.sum(0), step.sum(0)))
    walks = [np.linalg.matrix_power(step, length)[*ends] for length in (2, 3, 4)]
    for expected in (jaccard, *walks):
        assert (features - torch.tensor(expected)[:, None]).abs().amax(0).min() < 1e-6


def test_the_walks_through_a_huge_hub_are_left_out(monkeypatch):
    monkeypatch.setattr(pair_features, "MAX_TWO_HOP_ENTRIES", 20_000)
    describe = PairFeatures(as_graph(nx.wheel_graph(500)))
    assert describe.structure.two_steps.nnz < 20_000
    assert describe(torch.randint(500, (2, 100))).isfinite().all()


def test_a_hub_is_far_above_the_mean_degree():
    star = PairFeatures(as_graph(nx.wheel_graph(1000))).structure
    assert star.two_steps.nnz < 10 * 1000
    dense = PairFeatures(as_graph(nx.complete_graph(510))).structure
    assert dense.two_steps.nnz == 510**2


def test_each_training_edge_is_a_target_once_on_a_graph_without_it():
    data, decoder = Communities(num_nodes=200), PairDecoder(folds=4, encoder_folds=2)
    data.setup()
    decoder.build(8, 64, seed=0)
    batch, targets = data.batch("train"), []
    for step in range(4):
        graph = decoder.masked(batch, batch, step)
        targets.append(edge_keys(graph.edge_label_index[:, graph.edge_label > 0], 200))
        assert not torch.isin(targets[-1], edge_keys(graph.edge_index, 200)).any()
        expected = PairFeatures(graph)(graph.edge_label_index)
        torch.testing.assert_close(graph.pair_features, expected, atol=1e-3, rtol=1e-3)
    assert torch.equal(torch.cat(targets).sort().values, edge_keys(batch.edge_index, 200))


def test_pair_features_beat_the_dot_product_only_with_masked_targets(monkeypatch):
    def auc(**settings):
        return trained(Communities(num_nodes=600, num_features=1), **settings).metrics["test/auc"]

    masked, baseline = auc(), GCN(width=16)
    trainer(max_epochs=40).fit(baseline, datamodule=Communities(num_nodes=600, num_features=1))
    monkeypatch.setattr("evenhand.graphs.decoders.folds.without", lambda graph, _: graph.clone())
    assert masked > max(auc(), baseline.metrics["val/auc"]) + 0.05


def test_a_random_graph_stays_at_chance_although_the_encoder_learns_it_by_heart():
    model = trained(data := RandomGraph(), 200, width=128, lr=0.02, max_ranked_pairs=10**6)
    assert model.metrics["test/auc"] == pytest.approx(0.5, abs=0.035)
    assert model.metrics["all_pairs/precision_at_1000"] < 0.03 > model.metrics["top10/recall"]
    fold = Fold.of(batch := data.batch("train"), 0, 10, seed=0)
    z = model.embed(fold.pairs_in(batch, torch.arange(1))).detach()
    edges, others = (z[fold.ends[0]] * z[fold.ends[1]]).sum(1).tensor_split([len(fold.keys)])
    assert edges.mean() > others.mean() + others.std() / 2 and abs(model.decoder.trust) < 0.2


@pytest.mark.parametrize("postprocess", [GroupThresholds(), Rerank()])
def test_no_test_edge_reaches_the_decoder_or_the_post_processing(postprocess):
    def outcome(change):
        data = Communities(num_nodes=200)
        data.setup()
        change(data)
        model = trained(data, 12, postprocess=postprocess)
        return model(data.batch("val")).tolist(), model.calibration.bonuses

    def scramble_the_test(data):
        data.split.test.ends.random_(200)
        data.graph.edges.random_(200)

    def drop_a_training_edge(data):
        data.split.train = data.split.train[:, 1:]

    torch.manual_seed(0)
    plain = outcome(lambda _: torch.manual_seed(0))
    assert plain == outcome(lambda data: (scramble_the_test(data), torch.manual_seed(0)))
    assert plain != outcome(lambda data: (drop_a_training_edge(data), torch.manual_seed(0)))


@pytest.mark.parametrize("pool", [20_000, 400], ids=["all nodes", "clusters"])
def test_shortlists_hold_most_of_the_exact_top_10(pool, monkeypatch):
    monkeypatch.setattr("evenhand.graphs.decoders.pair_decoder.PAIRS_TO_RANK", 0)
    monkeypatch.setattr(shortlist, "POOL_NODES", pool)
    monkeypatch.setattr(shortlist, "CELL_NODES", 100)
    model = trained(data := Communities(num_nodes=1500))
    graph, sources = data.batch("train"), torch.arange(30)
    with torch.no_grad():
        z = model.embed(graph)
        ranker = Ranker(model.decoder, z, graph, graph.edge_index, Thresholds(0, 0, 0))
        (exact,) = Decoder.blocks(model.decoder, z, graph, sources, ranker.open_pairs, 10)
        found, expected = (
            set(map(tuple, lists.open_pairs()[0].T.tolist()))
            for lists in (ranker.lists(sources, 10), exact.best(10))
        )
        assert ranker.lists(sources, 90).scores.isfinite().sum() == 30 * 90
    assert len(found) == 300 and len(found & expected) > 250


@pytest.mark.parametrize(
    "settings",
    [
        ["backbone=sage", "regularizer=[all,parity]", "postprocess=neutralize"],
        ["model=fairdrop", "model.smoothing_weight=0.5", "postprocess=thresholds"],
        ["model=gcn", "decoder.encoder_folds=0", "trainer.precision=bf16-mixed"],
    ],
)
def test_the_decoder_composes_with_the_other_groups(run, settings):
    job = ["data.num_nodes=400", "model.width=8", "trainer.max_epochs=20", "decoder=pair_features"]
    assert run(*job, *settings).metrics["test/auc"] > 0.7


def test_a_checkpoint_scores_alike_and_resumes_to_the_same_weights():
    def fit(**arguments):
        torch.manual_seed(0)
        model, data = GCN(width=8, decoder=PairDecoder(width=8)), Communities(num_nodes=200)
        saving = ModelCheckpoint(".", "{epoch}", save_top_k=-1, every_n_epochs=6)
        callbacks = [Reseed(0), saving]
        Trainer(max_epochs=12, logger=False, callbacks=callbacks).fit(model, data, **arguments)
        return model.eval().decoder, model, data.batch("test")

    unbroken, model, batch = fit()
    resumed, *_ = fit(ckpt_path="epoch=5.ckpt", weights_only=True)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict())
    loaded = GCN.load_from_checkpoint("epoch=11.ckpt").eval()
    torch.testing.assert_close(loaded(batch), model(batch))


def test_bad_settings_are_refused_before_training(error_of):
    for settings, cause in {
        "decoder=pair_features decoder.encoder_folds=10": "less than decoder.folds",
        "model=adamic_adar postprocess=neutralize": "has none",
        "postprocess=thresholds data.homophily=1": "both within and across groups",
    }.items():
        never_ends = ["trainer.max_epochs=1000000", "logger=none", "data.num_nodes=200"]
        assert cause in error_of(*settings.split(), *never_ends)


def test_accurate_links_beats_resource_allocation_on_a_social_graph(run, real_data):
    ours, baseline = (
        run(choice, "data=nba", "export=false").metrics["test/hits_at_100"]
        for choice in ("experiment=accurate_links", "model=resource_allocation")
    )
    assert ours > baseline + 0.04
