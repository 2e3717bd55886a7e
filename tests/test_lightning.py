"""Lightning's habits, on every module, with no Hydra."""

import copy
from pathlib import Path

import pytest
import torch
from common import trainer
from pytorch_lightning import Callback, Trainer, seed_everything
from torch.utils.data import DataLoader
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader as GraphLoader

from evenhand import InputError
from evenhand.claims.baselines import ClaimOnly, MoCaD, ProductOfExperts, Reweighting
from evenhand.claims.cffv import CFFV
from evenhand.claims.encoders import Encoder
from evenhand.claims.fusion import Fusion
from evenhand.claims.module import Verifier
from evenhand.claims.toy import ToyClaims
from evenhand.graphs.communities import Communities
from evenhand.graphs.gap_terms import Adversary
from evenhand.graphs.gcn import GCN
from evenhand.graphs.gfame import LinkPredictor
from evenhand.graphs.module import Smoothing
from evenhand.graphs.postprocess import GroupThresholds, Neutralize
from evenhand.graphs.regularizers import EmbeddingDiversity
from evenhand.task import TaskData
from evenhand.words.data import UserVectors
from evenhand.words.erasers import INLP, LEACE, DeepDebias, DoubleHard, TransportDebias
from evenhand.words.lexicon import LexiconFile
from evenhand.words.module import HardDebias

pytestmark = pytest.mark.filterwarnings("ignore")
GRAPHS = [GCN, LinkPredictor, Smoothing]
CLAIMS = [Verifier, CFFV, ClaimOnly, MoCaD, ProductOfExperts, Reweighting]
WORDS = [HardDebias, DeepDebias, DoubleHard, INLP, LEACE, TransportDebias]
HEADLINE = {"graphs": "test/auc", "claims": "test/accuracy", "words": "after/similarity_kept"}
every_module = pytest.mark.parametrize("kind", GRAPHS + CLAIMS + WORDS)
every_task = pytest.mark.parametrize("kind", [LinkPredictor, CFFV, LEACE])


@pytest.fixture
def model(kind, small_encoder):
    terms = {"near": EmbeddingDiversity(), "adversary": Adversary(width=4)}
    settings = {
        GCN: {"width": 8, "postprocess": GroupThresholds()},
        LinkPredictor: {"width": 8, "num_experts": 2, "delta": 0.2, "regularizer": terms},
        Smoothing: {"postprocess": Neutralize()},
        CFFV: {"fusion": Fusion("harmonic"), "blocked_logit": -0.5},
    }
    common = {"encoder": Encoder(str(small_encoder), lr=1e-2)} if kind in CLAIMS else {}
    return kind(**common, **settings.get(kind, {}))


@pytest.fixture
def data_of(kind, small_vectors):
    """Data for the module; each number gives other data."""

    def make(number=0):
        if kind in GRAPHS:
            return Communities(num_nodes=200 + 100 * number)
        if kind in CLAIMS:
            return ToyClaims(num_claims=128, split_seed=number)
        path, lexicon = (word.partition("=")[2] for word in small_vectors[1:])
        lines = Path(path).read_text().splitlines(keepends=True)
        Path(f"{number}.txt").write_text("".join(lines[: 4000 + 900 * number]))
        return UserVectors(path=f"{number}.txt", lexicon=LexiconFile(path=lexicon))

    return make


def first_batch(data):
    loaders = data.predict_dataloader()
    return next(iter(loaders[0] if isinstance(loaders, list) else loaders))


def call(model, batch):
    with torch.no_grad():
        return model.eval()(
            *([batch["vectors"], batch["words"]] if model.task == "words" else [batch])
        )


def own_loaders(data):
    """The same rows in loaders that a user would write."""
    data.setup()
    if data.task == "graphs":
        return [GraphLoader([data.batch(split)]) for split in ("train", "val", "test")]
    if data.task == "claims":
        return [DataLoader(data.sets[name].to_dicts(), 100) for name in ("train", "val", "test")]
    rows = list(zip(data.vocabulary.words, 3 * data.vocabulary.vectors, strict=True))

    def collate(part):
        words, vectors = zip(*part, strict=True)
        return {"words": words, "vectors": torch.stack(vectors), "lexicon": data.known.lexicon}

    return [DataLoader(rows, 1500, collate_fn=collate)] * 3


@every_module
def test_a_fitted_module_tests_predicts_and_reloads_without_its_data(model, data_of):
    data, other, name = data_of(), data_of(1), HEADLINE[model.task]
    fitter = Trainer(
        max_epochs=2, logger=False, enable_progress_bar=False, enable_model_summary=False
    )
    fitter.fit(model, datamodule=data)
    assert not any(isinstance(value, TaskData | Data) for value in vars(model).values())
    first = fitter.test(model, datamodule=data, verbose=False)[0][name]
    assert first == pytest.approx(model.metrics[name])
    on_other = fitter.test(model, datamodule=other, verbose=False)[0]
    assert on_other != fitter.test(model, datamodule=data, verbose=False)[0]

    predicted = fitter.predict(model, datamodule=other)[0]
    scores = predicted.get("tie", predicted.get("p")) if model.task == "claims" else predicted
    torch.testing.assert_close(scores, call(model, first_batch(other)))

    fitter.save_checkpoint("model.ckpt")
    loaded = type(model).load_from_checkpoint("model.ckpt", weights_only=True)
    torch.testing.assert_close(call(loaded, first_batch(other)), scores)
    assert trainer().test(loaded, datamodule=data_of(1), verbose=False)[0] == pytest.approx(
        on_other
    )


@every_module
def test_the_users_own_loaders(model, data_of):
    train, val, test = own_loaders(data_of())
    trainer(max_epochs=2).fit(model, train, val)
    name = HEADLINE[model.task]
    theirs = trainer().test(model, test, verbose=False)[0][name]
    assert theirs == pytest.approx(
        trainer().test(model, datamodule=data_of(), verbose=False)[0][name]
    )


@every_module
@pytest.mark.parametrize(
    "arguments",
    [
        {"fast_dev_run": True},
        {"max_epochs": -1, "max_time": {"milliseconds": 200}, "precision": "64-true"},
    ],
    ids=["fast_dev_run", "by the clock in double precision"],
)
def test_other_ways_to_run(model, data_of, arguments):
    runner, data = trainer(**arguments), data_of()
    runner.fit(model, datamodule=data)
    assert 0 <= runner.test(model, datamodule=data, verbose=False)[0][HEADLINE[model.task]] <= 1
    if "precision" in arguments:
        predicted = runner.predict(model, datamodule=data)[0]
        scores = predicted.get("tie", predicted.get("p")) if model.task == "claims" else predicted
        assert scores.dtype == torch.float64 and scores.isfinite().all()


@pytest.mark.parametrize("kind", [Reweighting])
def test_loaders_replace_the_data_module_of_an_earlier_call(model, data_of):
    runner, (train, val, _) = trainer(max_epochs=1), own_loaders(other := data_of(1))
    runner.validate(model, datamodule=data_of(), verbose=False)
    runner.fit(model, train, val)
    assert set(model.row_weights) == set(other.sets["train"].select("claim", "label").rows())


@every_task
def test_lightnings_own_checkpoints_test_and_resume(model, data_of):
    data, quiet = data_of(), {"logger": False, "enable_progress_bar": False}
    runner = Trainer(max_epochs=1, **quiet)
    runner.fit(model, datamodule=data)
    expected = runner.test(model, datamodule=data, verbose=False)
    assert runner.test(datamodule=data, ckpt_path="best", verbose=False) == expected
    longer = Trainer(max_epochs=2, **quiet)
    longer.fit(model, datamodule=data, ckpt_path=runner.checkpoint_callback.best_model_path)
    assert longer.current_epoch == 2


class Seen(Callback):
    def __init__(self):
        self.batches = []

    def on_train_batch_start(self, trainer, module, batch, _):
        self.batches.append(batch)


@every_task
def test_overfitting_repeats_one_batch(model, data_of):
    seen = Seen()
    trainer(max_epochs=3, overfit_batches=1, callbacks=[seen]).fit(model, datamodule=data_of())
    assert len(seen.batches) == (1 if model.closed_form else 3)
    if model.task == "claims":
        assert seen.batches[0]["claim"] == seen.batches[2]["claim"]


@pytest.mark.parametrize("kind", [CFFV])
def test_limits_on_batches_count_real_batches(model, data_of, monkeypatch):
    monkeypatch.setattr("evenhand.claims.data.EVALUATION_ROWS", 256)
    model.batch_size = 64
    seen, limits = Seen(), {f"limit_{name}_batches": 1 for name in ("train", "val", "test")}
    runner, data = trainer(max_epochs=2, callbacks=[seen], **limits), data_of()
    runner.fit(model, datamodule=data)
    runner.test(model, datamodule=data, verbose=False)
    first, second = seen.batches
    assert len(first["inputs"]["pair"]["of_row"]) == 64 and first["claim"] != second["claim"]
    assert [len(rows) for rows in model.predictions.values()] == [256, 256]


@every_task
def test_a_module_moves_and_copies_whole(model, data_of):
    data = data_of()
    trainer(max_epochs=1).fit(model, datamodule=data)
    expected, model.trainer = call(model, first_batch(data)), None
    twin = copy.deepcopy(model).to("cpu", torch.float64)
    torch.testing.assert_close(
        call(twin, first_batch(data)).float(), expected.float(), atol=1e-4, rtol=1e-4
    )
    tensors = [value for value in twin.to("meta").state_dict().values() if torch.is_tensor(value)]
    assert all(tensor.is_meta for tensor in tensors)


@every_task
def test_reading_data_leaves_the_global_generator_alone(data_of):
    data = data_of()
    before = torch.get_rng_state()
    data.setup()
    next(iter(data.train_dataloader()))
    assert torch.get_rng_state().equal(before)


def test_each_seed_gives_its_own_model():
    def weights(seed):
        seed_everything(seed)
        trainer(max_epochs=1).fit(model := GCN(width=4), datamodule=Communities(num_nodes=200))
        return model.layers[0].weight

    assert weights(1).equal(weights(1)) and not weights(1).equal(weights(2))


@pytest.mark.parametrize("kind", [GCN])
def test_data_that_the_weights_do_not_fit_is_refused(model, data_of):
    trainer(max_epochs=1).fit(model, datamodule=data_of())
    with pytest.raises(InputError, match="has 5 features, and the model 64"):
        trainer().test(model, datamodule=Communities(num_nodes=200, num_features=5))


class Forgetful(torch.nn.Module):
    def __init__(self, half):
        super().__init__()
        self.scale = 2 * half

    def forward(self, claim, evidence, pair):
        return self.scale * (claim + evidence + pair)


def test_a_part_that_cannot_be_rebuilt_is_asked_for(small_encoder):
    runner = trainer(fast_dev_run=True)
    model = CFFV(encoder=Encoder(str(small_encoder)), fusion=Forgetful(2))
    runner.fit(model, datamodule=ToyClaims(num_claims=64))
    runner.save_checkpoint("model.ckpt")
    with pytest.raises(InputError, match=r"did not keep its half; .*\(path, fusion=...\)"):
        CFFV.load_from_checkpoint("model.ckpt")
    assert CFFV.load_from_checkpoint("model.ckpt", fusion=Forgetful(2)).network.fusion.scale == 4


def test_a_stored_name_cannot_call_just_anything():
    with pytest.raises(InputError, match="not built from a file"):
        GCN(regularizer={"_target_": "pathlib.Path"})
