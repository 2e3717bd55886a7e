import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

from evenhand.job import slurm
from evenhand.result import Result

HERE = Path(__file__).parent
tools = SimpleNamespace(**runpy.run_path(str(HERE / "slurm_cluster.py")))
pytestmark = [
    pytest.mark.processes,
    pytest.mark.skipif(not tools.can_start(), reason="needs SLURM's programs, and root"),
]
LAUNCH = ["-m", "hydra/launcher=slurm", "hydra.launcher.gpus_per_node=null"]
LAUNCH += ["hydra.sweep.dir=sweep"]
WAITING = ["+trainer.callbacks=[{_target_:faults.Fault,step:5}]", "checkpoint.every_seconds=0"]


@pytest.fixture(autouse=True)
def _cluster():
    with tools.cluster():
        yield


@pytest.fixture
def waiting(start):
    """A launch whose job has trained for five steps, and now waits."""

    def launch(*job):
        process = start(*LAUNCH, *job, *WAITING, FAULT="wait", PYTHONPATH=str(HERE))
        tools.wait_for(lambda: list(Path().glob("waiting-*")) or process.poll() is not None)
        assert process.poll() is None, process.stdout.read()
        Path("go on").touch()
        return process, tools.ask("squeue", "-h", "-o%i")

    return launch


def finish(process, job):
    """Wait for the second start, which SLURM would put off for two minutes."""

    def is_over():
        if tools.ask("squeue", "-h", "-j", job, "-o%r") == "BeginTime":
            tools.ask("scontrol", "update", f"JobId={job}", "StartTime=now")
        return process.poll() is not None

    tools.wait_for(is_over)
    output = process.stdout.read()
    assert process.returncode == 0, output
    (log,) = re.findall(rf"^{job} .* (\S+\.err)$", output, re.M)
    assert "Resuming from" in Path(log).read_text()
    (file,) = Path("sweep").glob("*/result.json")
    return file.parent


def preempt():
    tools.ask("sbatch", "--partition=high", "--nodes=2", "--output=/dev/null", "--wrap=true")


def test_a_job_whose_time_runs_out_ends_like_an_unbroken_one(waiting, run, small_graph):
    process, job = waiting(*small_graph)
    # SLURM warns two minutes before the limit.
    tools.ask("scontrol", "update", f"JobId={job}", "TimeLimit=2")
    assert Result.read(finish(process, job)).metrics == run(*small_graph).metrics


def test_a_preempted_job_ends_like_an_unbroken_one(waiting, run, small_graph):
    process, job = waiting(*small_graph)
    preempt()
    assert Result.read(finish(process, job)).metrics == run(*small_graph).metrics


def test_a_job_on_two_nodes_outlives_preemption(waiting, run, small_claims):
    job = ["model=cffv", *small_claims, "data.num_claims=512", "trainer.accelerator=cpu"]
    process, number = waiting(*job, "trainer.num_nodes=2", "logger=none")
    assert tools.ask("squeue", "-h", "-o%N") == "n[1-2]"
    preempt()
    folders = finish(process, number), run(*job).folder
    shared, alone = (pl.read_csv(each / "predictions.csv")["tie_supports"] for each in folders)
    assert (shared - alone).abs().max() < 1e-3


def test_a_killed_job_is_named_and_the_others_are_awaited(small_graph, error_of, monkeypatch):
    monkeypatch.setattr(slurm, "QUEUE_SECONDS", 1)
    kill_first = "hydra.launcher.setup=['[ $SLURM_ARRAY_TASK_ID = 1 ] || exit 1']"
    error = error_of(*LAUNCH, *small_graph, "seed=0,1", "logger=none", kill_first)
    assert "_0 ended without a result" in error
    (file,) = Path("sweep").glob("*/result.json")
    assert "seed1" in file.parent.name and Path("sweep/comparison").exists()


def test_a_refused_submission_is_explained(small_graph, error_of):
    assert "partition" in error_of(*LAUNCH, *small_graph, "hydra.launcher.partition=none_such")
