import json
import pickle
import socket
import time
from pathlib import Path

import polars as pl
import pytest

import evenhand
from evenhand.cli import main
from evenhand.result import Result, is_alive


def finish(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0 and "Exception" not in output, output
    return [Result.read(file.parent) for file in sorted(Path("sweep").glob("*/result.json"))]


def test_joblib_workers_share_a_cold_cache(start, run, small_vectors, tmp_path):
    job = ["model=hard_debias", *small_vectors]
    sweep = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "hydra.sweep.dir=sweep"]
    first, _ = finish(start(*job, *sweep, "seed=0,1", EVENHAND_CACHE=str(tmp_path / "cold")))
    assert first.metrics == pytest.approx(run(*job).metrics, abs=1e-5)
    assert len([entry for entry in Path("cold/vectors").iterdir() if entry.is_dir()]) == 1


def test_submitit_runs_a_job_and_gets_its_objective(start, small_graph):
    sweep = ["-m", "hydra/launcher=submitit_local", "hydra.sweep.dir=sweep", "logger=none"]
    (result,) = finish(start(*small_graph, *sweep))
    (returned,) = Path("sweep").rglob("*_result.pkl")
    assert (
        pickle.loads(returned.read_bytes())[1].return_value == result.metrics["val/fair_accuracy"]
    )


def test_the_slurm_config_composes(capsys):
    main(["hydra/launcher=slurm", "--cfg", "hydra", "--package", "hydra.launcher"])
    assert "SlurmLauncher" in capsys.readouterr().out
    main(["hydra/launcher=slurm", "--cfg", "hydra", "--resolve"])
    assert "submitit_folder: multirun/2" in capsys.readouterr().out


def test_joblibs_workers_end_with_a_killed_sweep(start, small_graph):
    fault = "+trainer.callbacks=[{_target_:faults.Fault,step:1}]"
    sweep = ["-m", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "logger=none", fault]
    process = start(*sweep, *small_graph, FAULT="wait", PYTHONPATH=str(Path(__file__).parent))
    while not list(Path().glob("waiting-*")):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)
    process.kill()
    # The busy worker and the idle one both hold the pipe open for as long as they live.
    process.communicate(timeout=60)
    assert not is_alive(next(Path().rglob("result.json")).parent)


def on_two_nodes(start, *arguments, **on_second):
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    first = start(*arguments, NODE_RANK="0", **meeting)
    return first, start(*arguments, NODE_RANK="1", **meeting, **on_second)


def test_two_nodes_train_like_one_and_skip_a_finished_job(start, run, small_claims):
    job = ["model=cffv", *small_claims, "logger=none", "trainer.accelerator=cpu"]
    for _ in ("train", "reuse"):
        nodes = on_two_nodes(start, "-m", *job, "trainer.num_nodes=2", "hydra.sweep.dir=sweep")
        assert [len(finish(node)) for node in nodes] == [1, 1]
    (folder,) = Path("sweep").glob("cffv*")
    shared, alone = (pl.read_csv(each / "predictions.csv") for each in (folder, run(*job).folder))
    assert (folder / "rank1.log").exists() and len(shared) == len(alone)
    assert (shared["tie_supports"] - alone["tie_supports"]).abs().max() < 1e-3


def test_a_node_that_cannot_start_fails_the_job_at_once(start, small_claims, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    job = ["model=verifier", *small_claims, "logger=none", "trainer.num_nodes=2"]
    job += ["+trainer.callbacks=[{_target_:faults.Fault,step:1}]"]
    first, second = on_two_nodes(start, *job, PYTHONPATH="")
    output = first.communicate(timeout=300)[0]
    second.communicate(timeout=60)
    assert first.returncode == 1 and "on node 1" in output and "faults.Fault cannot" in output


def test_several_nodes_need_a_place_to_meet(error_of, small_claims):
    assert "MASTER_ADDR" in error_of("model=cffv", *small_claims, "trainer.num_nodes=2")


def test_two_processes_train_like_one_and_count_each_row_once(start, run, small_claims):
    job = ["model=cffv", *small_claims, "logger=none"]
    results = finish(
        start(
            "-m",
            *job,
            "trainer=ddp",
            "trainer.accelerator=cpu",
            "seed=0,1",
            "hydra.sweep.dir=sweep",
        )
    )
    assert [result.status for result in results] == ["finished"] * 2
    (folder,) = Path("sweep").glob("*seed0*")
    shared, alone = (pl.read_csv(each / "predictions.csv") for each in (folder, run(*job).folder))
    assert len(shared) == 1000 + 500
    assert (shared["tie_supports"] - alone["tie_supports"]).abs().max() < 1e-3
    again = evenhand.load(folder).predict(shared["claim"], shared["evidence"])
    assert (shared["tie_supports"] - again["tie_supports"]).abs().max() < 1e-5


def test_a_fetched_sweep_runs_with_the_hub_switched_off(start, hub, tmp_path):
    hub("google/bert_uncased_L-2_H-128_A-2")
    sweep = ["model=hard_debias,claim_only", "trainer.max_steps=1", "hydra.sweep.dir=sweep"]
    home = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    assert finish(start("fetch", *sweep, **home)) == []
    results = finish(start("-m", *sweep, "logger=none", HF_HUB_OFFLINE="1", **home))
    assert [result.task for result in results] == ["claims", "words"]
    assert (
        json.loads(next(Path("sweep").glob("hard*/model/model.json")).read_text())["task"]
        == "words"
    )
