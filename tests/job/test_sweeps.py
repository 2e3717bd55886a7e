import shutil
from pathlib import Path

import pytest
import torch

from evenhand.cli import main
from evenhand.graphs.module import LinkModule
from evenhand.job import provenance
from evenhand.result import Result

HERE = str(Path(__file__).parent)


def results(folder="sweep"):
    return {file: Result.read(file.parent) for file in sorted(Path(folder).glob("*/result.json"))}


def fault_at(step):
    return [
        f"+trainer.callbacks=[{{_target_:faults.Fault,step:{step}}}]",
        "checkpoint.every_seconds=0",
    ]


@pytest.fixture
def sweep(small_graph):
    return ["-m", *small_graph, "logger=none", "hydra.sweep.dir=sweep"]


def test_a_failed_job_stops_no_other_and_fails_the_command(sweep, capsys):
    with pytest.raises(SystemExit, match="1"):
        main([*sweep, "model.lr=1e30,0.01"])
    (file,) = [file for file, result in results().items() if result.status == "failed"]
    assert sorted(result.status for result in results().values()) == ["failed", "finished"]
    assert "Traceback" in file.with_name("job.log").read_text()
    assert "the loss is" in capsys.readouterr().out.partition("Jobs without a result")[2]


def test_adding_a_seed_runs_only_the_new_job_and_a_seed_repeats(sweep, run, small_graph):
    main([*sweep, "seed=0,1"])
    written = {file: file.stat().st_mtime_ns for file in results()}
    main([*sweep, "seed=2,1,0"])
    assert {file: file.stat().st_mtime_ns for file in written} == written
    first, second, _ = results().values()
    assert run(*small_graph, "seed=0").metrics == first.metrics != second.metrics


def test_a_finished_result_is_never_replaced_by_a_different_one(
    run, error_of, small_vectors, monkeypatch
):
    shutil.copy(small_vectors[1].partition("=")[2], "own.txt")
    job = ["model=hard_debias", *small_vectors, "data.path=own.txt"]
    run(*job, folder="run")
    stored, again = Path("run/result.json").read_bytes(), [*job, "hydra.run.dir=run"]
    assert "differs in model.strength" in error_of(*again, "model.strength=0.5")
    with monkeypatch.context() as patch:
        patch.setattr(provenance, "_versions", lambda: {"evenhand": "99"})
        assert "version" in error_of(*again)
    Path("own.txt").write_text(Path("own.txt").read_text() + "extra" + " 1" * 12)
    assert "differs in the vectors files" in error_of(*again)
    assert Path("run/result.json").read_bytes() == stored


def test_an_input_in_the_run_folder_is_not_overwritten(error_of, small_vectors):
    original = Path(shutil.copy(small_vectors[1].partition("=")[2], ".")).read_bytes()
    job = ["model=hard_debias", *small_vectors, "data.path=vectors.txt", "logger=none"]
    assert "vectors.txt is not this job's file" in error_of(*job, "hydra.run.dir=.")
    assert Path("vectors.txt").read_bytes() == original


@pytest.mark.parametrize(
    ("model", "step"),
    [("gfame_pp", 15), ("gfame_pp", 20), ("cffv", 2), ("cffv", 4), ("cffv", 7), ("mocad", 6)],
)
def test_resuming_gives_the_result_of_an_unbroken_run(
    model, step, run, small_graph, small_claims, monkeypatch, capsys
):
    monkeypatch.syspath_prepend(HERE)
    graph, claims = [*small_graph, "trainer.max_epochs=30"], [*small_claims, "trainer.max_epochs=2"]
    sizes = graph if model == "gfame_pp" else [*claims, "encoder.dropout=0.1"]
    job = [f"model={model}", *sizes, *fault_at(step), "trainer.log_every_n_steps=1"]
    unbroken = run(*job)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setenv("FAULT", "error")
        run(*job, folder="run")
    (checkpoint,) = Path("run/checkpoints").glob("*.ckpt")
    assert torch.load(checkpoint, weights_only=True)["global_step"] == step
    resumed = run(*job, folder="run")
    assert "Resuming" in capsys.readouterr().err and not Path("run/checkpoints").exists()
    assert resumed.metrics == unbroken.metrics
    assert Path("run/history.csv").read_text() == (unbroken.folder / "history.csv").read_text()


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGTERM", "SIGINT", "kill while writing"])
def test_a_stopped_job_shows_as_interrupted_and_resumes(
    fault, sweep, start, run, small_graph, monkeypatch, capsys
):
    job = [*sweep, *fault_at(5)]
    process = start(*job, FAULT=fault, PYTHONPATH=HERE)
    assert "Traceback" not in process.communicate()[0] and process.returncode != 0
    assert not list(Path("sweep").glob("*/embeddings.parquet"))
    main(["compare", "sweep"])
    assert "interrupted" in capsys.readouterr().out
    monkeypatch.syspath_prepend(HERE)
    main(job)
    assert "Resuming" in capsys.readouterr().err and not list(Path("sweep").rglob(".partial*"))
    assert [result.metrics for result in results().values()] == [run(*small_graph).metrics]


def test_a_failing_write_fails_the_job_and_leaves_no_half(sweep, error_of, monkeypatch):
    def fill_the_disk(_, folder):
        (folder / "embeddings.parquet").write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(LinkModule, "export", fill_the_disk)
    assert "No space left" in error_of(*sweep)
    assert [result.status for result in results().values()] == ["failed"]
    assert not list(Path("sweep").rglob("*.parquet"))


def test_checkpoints_stay_on_request(run, small_graph):
    (checkpoint,) = run(*small_graph, "checkpoint.keep=true").folder.glob("checkpoints/*")
    assert "layers.0.experts" in torch.load(checkpoint, weights_only=True)["state_dict"]


def test_the_users_own_checkpoints_in_the_run_folder_stay(run, small_graph):
    Path("checkpoints").mkdir()
    Path("checkpoints/mine.ckpt").touch()
    run(*small_graph, "checkpoint.every_seconds=0", folder=".")
    assert [file.name for file in Path("checkpoints").iterdir()] == ["mine.ckpt"]
