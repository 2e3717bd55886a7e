"""`evaluate` and `repeat`, and code as a part of a result's identity."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest
from pytorch_lightning import Trainer

import evenhand
from evenhand.claims import toy
from evenhand.cli import main
from evenhand.compare import compare_folders
from evenhand.job import provenance
from evenhand.result import Result

STORED = Path(__file__).parents[1] / "stored/0.1.0"


@pytest.fixture
def evaluate(run, monkeypatch):
    def without_training(folder, *overrides):
        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "fit", lambda *_, **__: pytest.fail("it trained"))
            return run("evaluate", str(folder), *overrides)

    return without_training


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("gfame_pp", ["postprocess=thresholds", "postprocess.max_eo=0.02"]),
        ("smoothing", ["postprocess=neutralize"]),
        ("gcn", ["+metrics.ap._target_=torchmetrics.classification.BinaryAveragePrecision"]),
        ("cffv", ["model.blocked_logit=-2", "model.direct_effect=0.9"]),
        ("poe", ["data.test=new.csv"]),
        ("verifier", ["data.test={a:new.csv}", "data.test_sets=[a]"]),
        ("deep", ["model.strength=0.5"]),
    ],
)
def test_evaluating_gives_the_figures_of_training_with_that_setting(
    model, change, run, evaluate, small_graph, small_claims, small_vectors
):
    Path("new.csv").write_text("claim,evidence,label\na car,red,SUPPORTS\na car,blue,REFUTES\n")
    claims = [*small_claims, "trainer.max_epochs=3", "encoder.lr=0.01"]
    sizes = {"cffv": claims, "poe": claims, "verifier": claims, "deep": small_vectors}
    job = [f"model={model}", *sizes.get(model, [*small_graph, "trainer.max_epochs=30"])]
    plain, trained = run(*job), run(*job, *change)
    again = evaluate(plain.folder, *change)
    assert again.metrics == trained.metrics
    if model == "cffv":  # So small a model changes its scores, if not its verdicts.
        scores = [(each.folder / "predictions.csv").read_text() for each in (again, trained, plain)]
        assert scores[0] == scores[1] != scores[2]
    else:
        assert again.metrics != plain.metrics
    assert again.config == trained.config and again.choices == trained.choices
    (table,) = compare_folders([again.folder, trained.folder])
    assert len(table.rows) == 1
    assert evaluate(again.folder).metrics == again.metrics


def test_an_evaluation_predicts_with_its_own_setting(run, evaluate, small_claims):
    again = evaluate(run("model=cffv", *small_claims).folder, "model.blocked_logit=-2")
    stored = pl.read_csv(again.folder / "predictions.csv")
    predicted = evenhand.load(again.folder).predict(stored["claim"], stored["evidence"])
    assert (predicted["tie_supports"] - stored["tie_supports"]).abs().max() < 1e-5


def test_a_sweep_of_evaluations_is_tabled_tracked_and_reused(run, small_graph, capsys):
    run(*small_graph, folder="run")
    sweep = ["evaluate", "run", "-m", "postprocess=none,thresholds", "postprocess.max_eo=0.02,0.05"]
    for _ in range(2):
        main([*sweep, "logger=wandb", "hydra.sweep.dir=sweep"])
    assert capsys.readouterr().err.count("Already finished") == 1 + 4
    assert len(pl.read_csv("sweep/comparison/graphs.csv")) == 3
    assert len(list(Path("sweep").glob("gfame*/wandb/offline-run-*"))) == 3


@pytest.mark.parametrize("change", ["model.lr=0.1", "seed=1", "data=cora", "trainer.max_epochs=3"])
def test_evaluate_refuses_what_training_would_feel(change, run, small_graph, error_of):
    run(*small_graph, folder="run")
    assert f"cannot change {change.partition('=')[0]}," in error_of("evaluate", "run", change)


def test_a_run_finds_its_files_from_elsewhere_and_refuses_changed_ones(
    run, evaluate, small_vectors, error_of, monkeypatch, tmp_path
):
    own = tmp_path / shutil.copy(small_vectors[1].partition("=")[2], "own.txt")
    first = run("model=leace", *small_vectors, "data.path=own.txt")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert evaluate(first.folder).metrics == first.metrics
    own.write_text(own.read_text() + "extra" + " 1" * 12)
    assert "the vectors files are not those" in error_of("evaluate", first.folder)
    assert "export=false" in error_of("evaluate", run("export=false", "model=smoothing").folder)


def test_a_run_repeats_from_its_folder(run, small_graph):
    job = ["model=gcn", "backbone=sage", "regularizer=parity", "callbacks=early_stopping"]
    first = run(*job, *small_graph, "seed=3")
    again = run("repeat", str(first.folder))
    assert (again.metrics, again.config, again.choices) == (
        first.metrics,
        first.config,
        first.choices,
    )
    assert (
        run("repeat", str(first.folder), "seed=4").metrics
        == run(*job, *small_graph, "seed=4").metrics
    )


def test_runs_of_the_first_release_evaluate_or_say_what_they_lack(
    run, evaluate, error_of, monkeypatch
):
    monkeypatch.setitem(toy.PLACES, "val", toy.PLACES["test"])  # As that release generated it.
    stored = Result.read(STORED / "claims").metrics
    again = evaluate(STORED / "claims")
    assert {name: again.metrics[name] for name in stored} == pytest.approx(stored, abs=1e-6)
    assert evaluate(again.folder).metrics == again.metrics
    assert "has embeddings but no weights" in error_of("evaluate", STORED / "graphs")
    stored = Result.read(STORED / "graphs").metrics
    repeated = run("repeat", str(STORED / "graphs")).metrics
    for name, value in stored.items():  # Its thresholds' val/ figures are now cross-fitted.
        assert name.startswith("val/") or repeated[name] == pytest.approx(value, abs=1e-3), name


@pytest.fixture
def edit(monkeypatch, tmp_path):
    """Write a module of the user's, as an edit between two launches would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(name=None, text=""):
        if name:
            Path(f"{name}.py").write_text(text)
        importlib.invalidate_caches()
        for loaded in ("mine", "helper"):
            sys.modules.pop(loaded, None)

    yield write
    write()


TERM = (
    "from helper import SCALE\n\ndef term(outputs, batch):\n    return SCALE * outputs[-1].std()\n"
)


def test_an_edit_to_the_users_code_makes_another_result(
    edit, run, small_graph, error_of, monkeypatch
):
    job = [*small_graph, "+regularizer.mine={_target_:mine.term,_partial_:true}", "logger=none"]
    edit("mine", TERM)
    edit("helper", "SCALE = 1\n")
    run(*job, folder="runs/old")
    edit("helper", "SCALE = 9\n")
    assert "differs in the code" in error_of(*job, "hydra.run.dir=runs/old")
    run(*job, folder="runs/new")
    (table,) = compare_folders([Path("runs")])
    assert len({row.labels["code"] for row in table.rows}) == 2
    monkeypatch.setattr(provenance, "package_hash", lambda: "an edited checkout")
    assert "differs in the code" in error_of(*job, "hydra.run.dir=runs/new")


def test_a_checkpoint_of_other_code_is_not_resumed(edit, run, small_graph, capsys):
    job = [
        *small_graph,
        "+regularizer.mine={_target_:mine.term,_partial_:true}",
        "checkpoint.every_seconds=0",
    ]
    fails_at_step_5 = "left = [1] * 5\n\ndef term(z, _):\n    return z[0].std() * left.pop()\n"
    edit("mine", fails_at_step_5)
    with pytest.raises(SystemExit):
        run(*job, folder="run")
    edit("mine", TERM.replace("from helper import SCALE", "SCALE = 1"))
    assert run(*job, folder="run").metrics == run(*job).metrics
    assert "Not resuming from" in capsys.readouterr().err


def test_augmented_rows_of_other_code_are_not_reused(edit):
    code = "from evenhand.claims.augment import Augmenter\n\nclass Mine(Augmenter):\n"
    code += "    def generate(self, rows, chance):\n        return [({}, 'e', 'REFUTES')]\n"
    train = pl.DataFrame({"claim": ["c"], "evidence": ["e"], "label": ["SUPPORTS"]})
    for claim in ("old", "new"):
        edit("mine", code.format(json.dumps(claim)))
        rows, _ = importlib.import_module("mine").Mine().rows_for(train, train.clear())
        assert rows["claim"].to_list() == [claim]
