"""pytest -m gpu: each task on CUDA against the CPU. It needs no Hydra, W&B or download."""

import os

import pytest
import torch
from pytorch_lightning import Trainer
from torch_geometric.nn import SAGEConv

from evenhand.claims.baselines import MoCaD, Reweighting
from evenhand.claims.cffv import CFFV
from evenhand.claims.encoders import Encoder
from evenhand.claims.toy import ToyClaims
from evenhand.graphs.baselines import AdamicAdar
from evenhand.graphs.communities import Communities
from evenhand.graphs.decoders.pair_decoder import PairDecoder
from evenhand.graphs.gap_terms import Adversary, Parity
from evenhand.graphs.gfame import LinkPredictor
from evenhand.graphs.module import Smoothing
from evenhand.graphs.postprocess import GroupThresholds, Neutralize, Rerank
from evenhand.graphs.regularizers import EmbeddingDiversity, ExpertDiversity, LayerDiversity
from evenhand.sentences.encoder import SentenceEncoder
from evenhand.words.data import UserVectors
from evenhand.words.erasers import LEACE
from evenhand.words.lexicon import LexiconFile

# With `cpu`, these tests check themselves on a machine that has no GPU.
DEVICE = os.environ.get("EVENHAND_TEST_DEVICE", "cuda")
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(DEVICE == "cuda" and not torch.cuda.is_available(), reason="no CUDA GPU"),
    pytest.mark.filterwarnings("ignore"),
]


def trainer(accelerator, **arguments):
    off = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(accelerator=accelerator, devices=1, **dict.fromkeys(off, False), **arguments)


def fit_and_compare(model, data, **arguments):
    """Train on the device. Its weights must then score and predict there as on the CPU."""
    trainer(DEVICE, **arguments).fit(model, datamodule=data)
    metrics, predictions = (
        [getattr(trainer(device), verb)(model, datamodule=data)[0] for device in (DEVICE, "cpu")]
        for verb in ("test", "predict")
    )
    if model.task == "claims":
        predictions = [each.get("tie", each.get("p")) for each in predictions]
    torch.testing.assert_close(*predictions, atol=1e-3, rtol=1e-3, check_device=False)
    headline = {name: metrics[1][name] for name in model.headline() if name in metrics[1]}
    assert {name: metrics[0][name] for name in headline} == pytest.approx(headline, abs=0.01)
    return metrics[0]


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("settings", [{}, {"backbone": SAGEConv, "smoothing_weight": 0.5}])
def test_gfame(settings, precision):
    kinds = EmbeddingDiversity, LayerDiversity, ExpertDiversity, Parity, Adversary
    model = LinkPredictor(
        width=32,
        num_experts=3,
        delta=0.1,
        regularizer={kind.__name__: kind(weight=0.1) for kind in kinds},
        postprocess=GroupThresholds(),
        **settings,
    )
    data = Communities(num_nodes=1000)
    assert fit_and_compare(model, data, max_epochs=20, precision=precision)["test/auc"] > 0.7


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
@pytest.mark.parametrize("postprocess", [GroupThresholds(), Rerank()], ids=["thresholds", "rerank"])
def test_pair_features(postprocess, precision):
    settings = {"decoder": PairDecoder(), "postprocess": postprocess, "max_ranked_pairs": 10**5}
    model, data = LinkPredictor(width=16, delta=0.1, **settings), Communities(num_nodes=300)
    assert fit_and_compare(model, data, max_epochs=20, precision=precision)["test/auc"] > 0.7


def test_adamic_adar():
    assert fit_and_compare(AdamicAdar(), Communities(num_nodes=300), max_epochs=1)["test/auc"] > 0.6


def test_smoothing():
    model = Smoothing(postprocess=Neutralize())
    assert fit_and_compare(model, Communities(num_nodes=1000), max_epochs=1)["test/auc"] > 0.7


@pytest.mark.parametrize("kind", [CFFV, MoCaD, Reweighting])
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_claims(kind, precision, small_encoder):
    model = kind(encoder=Encoder(str(small_encoder), lr=1e-2))
    fit_and_compare(model, ToyClaims(num_claims=256), max_epochs=1, precision=precision)


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_distilling(precision, small_encoder):
    model = CFFV(encoder=Encoder(str(small_encoder), lr=1e-2), distill=True)
    found = fit_and_compare(model, ToyClaims(num_claims=256), max_epochs=1, precision=precision)
    assert "test/accuracy_distilled" in found


def test_words(small_vectors):
    path, lexicon = (word.partition("=")[2] for word in small_vectors[1:])
    data = UserVectors(path=path, lexicon=LexiconFile(path=lexicon))
    assert fit_and_compare(LEACE(), data, max_epochs=1)["after/linear_probe"] < 0.65


def test_sentence_vectors(small_encoder):
    texts = ["the door is red", "only a car is in paris", "oslo"]
    vectors = [SentenceEncoder(str(small_encoder), device=d).encode(texts) for d in (DEVICE, "cpu")]
    torch.testing.assert_close(*vectors, atol=1e-4, rtol=1e-4)
