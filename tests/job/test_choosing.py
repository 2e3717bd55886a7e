"""Which weights are kept, when training stops, what is logged, and what ranks a job."""

from pathlib import Path

import polars as pl
import pytest
from common import trainer

from evenhand.graphs.communities import Communities
from evenhand.graphs.gfame import LinkPredictor


@pytest.fixture
def overfitting(small_graph):
    return [
        *small_graph,
        "model.lr=0.05",
        "trainer.max_epochs=40",
        "trainer.check_val_every_n_epoch=2",
    ]


def curve(result, name):
    return pl.read_csv(result.folder / "history.csv").select("step", name).drop_nulls()


@pytest.mark.parametrize(("name", "best"), [("val/auc", max), ("val/eo_mixed", min)])
def test_the_best_weights_are_restored_reported_and_kept(name, best, run, overfitting):
    monitor = [] if name == "val/auc" else [f"checkpoint.monitor={name}"]
    result = run(*overfitting, *monitor, "checkpoint.keep=true")
    values = curve(result, name)
    assert result.metrics[name] == pytest.approx(best(values[name])) != values[name][-1]
    assert (
        result.details["best_step"] == values.filter(pl.col(name) == best(values[name]))[0, 0] + 1
    )
    (checkpoint,) = result.folder.glob("checkpoints/*")
    model = LinkPredictor.load_from_checkpoint(checkpoint, weights_only=True)
    (metrics,) = trainer().test(model, datamodule=Communities(num_nodes=200), verbose=False)
    assert metrics == pytest.approx({name: result.metrics[name] for name in metrics})


@pytest.mark.parametrize("end", ["trainer.max_epochs=7", "trainer.max_steps=7"])
def test_the_last_weights_are_validated_too(end, run, small_graph):
    assert curve(run(*small_graph, end), "val/auc")["step"].to_list() == [6]


def test_early_stopping_follows_any_metric(run, overfitting):
    stop = ["callbacks=early_stopping", "callbacks.early_stopping.patience=2"]
    values = curve(
        run(*overfitting, *stop, "callbacks.early_stopping.monitor=val/dp_mixed"), "val/dp_mixed"
    )
    assert values["val/dp_mixed"].arg_min() == len(values) - 3 < 17


def test_a_run_can_end_by_the_clock(run, small_claims):
    result = run(
        "model=cffv", *small_claims, "trainer.max_epochs=-1", "trainer.max_time='00:00:00:01'"
    )
    assert result.details["best_step"] > 0


def test_a_quick_trial_and_no_validation_still_give_a_result(run, small_graph, small_claims):
    assert run("model=cffv", *small_claims, "+trainer.fast_dev_run=true").status == "finished"
    assert run(*small_graph, "+trainer.limit_val_batches=0").objective_value() is not None


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("checkpoint.monitor=test/auc", "never on the test"),
        ("checkpoint.monitor=val/aux", "check the name"),
        ("+callbacks.mine.patience=3", "callbacks.mine needs a _target_"),
        ("+metrics.ap._target_=nowhere.AP", "metrics.ap._target_=nowhere.AP cannot be imported"),
        ("+regularizer.mine.weight=1", "regularizer.mine is not a term"),
        ("backbone._target_=torch.nn.Linear", "the backbone fails on (x, edge_index)"),
    ],
)
def test_a_mistake_in_an_open_group_is_named(override, message, error_of, small_graph):
    assert message in error_of(*small_graph, override, "logger=none")


@pytest.mark.parametrize(
    ("logger", "pattern"), [("csv", "metrics.csv"), ("tensorboard", "events.*")]
)
def test_lightnings_loggers_get_the_fairness_curves(logger, pattern, run, small_graph):
    folder = run(*small_graph, f"logger={logger}").folder
    logged = b"".join(file.read_bytes() for file in (folder / logger).rglob(pattern))
    assert b"val/dp_mixed" in logged and b"test/auc" in logged and not (folder / "wandb").exists()


def test_any_lightning_callback(run, small_graph):
    own = "+callbacks.saver={_target_:pytorch_lightning.callbacks.ModelCheckpoint,dirpath:mine}"
    run(*small_graph, own)
    assert [file.name for file in Path("mine").iterdir()] == ["epoch=9-step=10.ckpt"]


def test_a_metric_from_the_config_in_claims_and_words(run, small_claims, small_vectors):
    accuracy = (
        "{_target_:torchmetrics.classification.MulticlassAccuracy,num_classes:2,average:micro}"
    )
    metrics = run("model=cffv", *small_claims, f"+metrics.stock={accuracy}").metrics
    assert metrics["test/stock"] == pytest.approx(metrics["test/accuracy"])
    error = "+metrics.moved._target_=torchmetrics.MeanSquaredError"
    still, moved = (
        run("model=leace", *small_vectors, error, f"model.strength={s}") for s in (0, 1)
    )
    assert still.metrics["after/moved"] < 1e-10 < 1e-3 < moved.metrics["after/moved"]


def test_each_tasks_objective_follows_its_formula(run, small_graph, small_vectors, small_claims):
    graph = run(*small_graph)
    gaps = graph.metrics["val/dp_mixed"] + graph.metrics["val/eo_mixed"]
    assert graph.objective_value() == pytest.approx(graph.metrics["val/accuracy"] - gaps / 4)

    words = run("model=leace", *small_vectors)
    left = words.metrics["val/cluster_accuracy"] + words.metrics["val/linear_probe"]
    assert words.objective_value() == pytest.approx(words.metrics["val/similarity_kept"] - left / 4)

    claims = run("model=verifier", *small_claims, "data.num_claims=2000")
    rows = pl.read_csv(claims.folder / "predictions.csv").filter(set="val")
    # The planted word is what the claim's n-grams go by.
    is_guessed = pl.col("claim").str.contains("often") == (pl.col("label") == "SUPPORTS")
    halves = rows.group_by(is_guessed).agg((pl.col("verdict") == pl.col("label")).mean())
    assert claims.objective_value() == pytest.approx(halves["verdict"].mean())
