import shutil
import sys
from pathlib import Path

import pytest
import torch

from evenhand.cli import main
from evenhand.compare import compare_folders
from evenhand.graphs.module import LinkModule
from evenhand.job import launch, provenance
from evenhand.job.hydra_internals import SweepLoader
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


def test_a_signal_that_a_library_swallows_still_stops_the_sweep(sweep, monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    monkeypatch.setenv("FAULT", "swallowed signal")
    with pytest.raises(SystemExit, match="143"):
        main([*sweep, *fault_at(3), "seed=0,1"])
    assert [result.status for result in results().values()] == ["running"]


def test_a_long_sweep_checks_each_option_and_not_each_job_before_it_starts(
    sweep, monkeypatch, error_of
):
    compose, composed = SweepLoader.load_sweep_config, []

    def counting(loader, master_config, sweep_overrides):
        composed.append(sweep_overrides)
        return compose(loader, master_config, sweep_overrides)

    monkeypatch.setattr(SweepLoader, "load_sweep_config", counting)
    monkeypatch.setattr(launch, "run_job", lambda config: sys.exit(f"after {len(composed)}"))
    with pytest.raises(SystemExit, match="after 3"):
        main([*sweep, "model=gcn,gfame", "seed=range(100)"])
    assert "did you mean gfame?" in error_of(*sweep, "model=gcn,gfme", "seed=range(100)")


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
    assert "vectors.txt is in the way" in error_of(*job, "hydra.run.dir=.")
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
    (checkpoint,) = Path("run/checkpoints").glob("?" * 12 + ".ckpt")
    assert torch.load(checkpoint, weights_only=True)["global_step"] == step
    resumed = run(*job, folder="run")
    assert "Resuming" in capsys.readouterr().err and not Path("run/checkpoints").exists()
    assert resumed.metrics == unbroken.metrics
    assert Path("run/history.csv").read_text() == (unbroken.folder / "history.csv").read_text()


@pytest.mark.parametrize(("fault", "code"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_ends_a_tracked_job_in_one_line(fault, code, start, small_graph):
    process = start(*small_graph, *fault_at(5), "hydra.run.dir=run", FAULT=fault, PYTHONPATH=HERE)
    _command, offline, *rest = process.communicate()[0].splitlines()
    assert "wandb sync" in offline and process.returncode == code
    assert len(rest) == 1 and rest[0].startswith(f"Stopped by {fault}")


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGINT", "kill while writing"])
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


def test_a_job_resumes_with_its_best_weights_after_a_move(run, small_graph, interrupt):
    job = [*small_graph, "model.lr=0.05", "trainer.max_epochs=60", *fault_at(55)]
    unbroken = run(*job)
    interrupt(*job)
    resumed = run(*job, folder=Path("run").rename("moved"))
    assert resumed.metrics == unbroken.metrics and resumed.details["best_step"] < 55


def test_the_users_own_checkpoints_in_the_run_folder_stay(run, small_graph):
    Path("checkpoints").mkdir()
    Path("checkpoints/mine.ckpt").touch()
    run(*small_graph, "checkpoint.every_seconds=0", folder=".")
    assert [file.name for file in Path("checkpoints").iterdir()] == ["mine.ckpt"]


@pytest.fixture
def interrupt(run, monkeypatch):
    """Fail a job in the folder `run`, and return its checkpoints."""
    monkeypatch.syspath_prepend(HERE)

    def fail(*job):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setenv("FAULT", "error")
            run(*job, folder="run")
        return list(Path("run/checkpoints").glob("?" * 12 + ".ckpt"))

    return fail


def test_a_job_leaves_another_jobs_checkpoint_alone(interrupt, run, small_graph):
    (checkpoint,) = interrupt(*small_graph, *fault_at(5))
    run(*small_graph, "seed=1", "checkpoint.every_seconds=0", folder="run")
    assert list(checkpoint.parent.iterdir()) == [checkpoint]


@pytest.mark.parametrize("size", [0, 1000])
def test_a_damaged_checkpoint_costs_only_the_time(size, interrupt, run, small_graph, capsys):
    (checkpoint,) = interrupt(*small_graph, *fault_at(5))
    checkpoint.write_bytes(checkpoint.read_bytes()[:size])
    assert run(*small_graph, *fault_at(5), folder="run").metrics == run(*small_graph).metrics
    assert "is damaged, so the training starts again" in capsys.readouterr().err


@pytest.mark.parametrize("keep", [False, True])
def test_an_interrupted_words_job_can_be_launched_again(keep, interrupt, run, small_vectors):
    plain = ["model=leace", *small_vectors, "export=false"]
    job = [*plain, "+trainer.callbacks=[{_target_:faults.TestFault}]", f"checkpoint.keep={keep}"]
    interrupt(*job, "checkpoint.every_seconds=0")
    assert run(*job, folder="run").metrics == run(*plain).metrics


def test_a_refused_sweep_lists_its_jobs_and_shows_no_old_table(small_vectors, capsys):
    own = Path(shutil.copy(small_vectors[1].partition("=")[2], "own.txt"))
    sweep = ["-m", "model=hard_debias", *small_vectors, "data.path=own.txt", "export=false"]
    sweep += ["logger=none", "hydra.sweep.dir=sweep"]
    main(sweep)
    own.write_text(own.read_text() + "extra" + " 1" * 12)
    for extra, listed in (([], True), (["lexicon=gender,gendr"], False)):
        capsys.readouterr()
        with pytest.raises(SystemExit, match="1"):
            main([*sweep, *extra])
        shown = capsys.readouterr()
        assert "mean ±" not in shown.out and "report.html" not in shown.err
        assert ("refused" in shown.out and "differs in the vectors files" in shown.out) == listed


def test_one_file_under_two_names_is_one_data_set(run, small_vectors, capsys):
    shutil.copy(small_vectors[1].partition("=")[2], "own.txt")
    job = ["model=hard_debias", *small_vectors, "export=false"]
    run(*job, "data.path=own.txt", folder="runs/a")
    run(*job, "data.path=./own.txt", folder="runs/a")
    assert "Already finished" in capsys.readouterr().err
    run(*job, "seed=1", "export=true", "trainer.enable_progress_bar=false", folder="runs/b")
    (table,) = compare_folders([Path("runs")])
    assert [sorted(row.seeds) for row in table.rows] == [[0, 1]]
