"""Online runs and W&B's faults, against a server on loopback."""

import importlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
import wandb

from evenhand.cli import main
from evenhand.graphs.module import LinkModule
from evenhand.job.tracking import Tracker, outage, safe_run, service
from evenhand.result import Result
from evenhand.stopping import Stopped

STEP = "trainer/global_step"
SWEEP = ["-m", "seed=0,1", "hydra.sweep.dir=sweep"]


@pytest.fixture
def server(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)
    server = importlib.import_module("wandb_server").Server()
    variables = {"MODE": "online", "BASE_URL": server.url, "API_KEY": "a" * 40}
    # An online run's probes would ask a cloud's metadata address.
    variables |= {f"_DISABLE_{probe}": "true" for probe in ("STATS", "META", "MACHINE_INFO")}
    for name, value in variables.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    service.stop()  # W&B reads its variables once.
    yield server
    service.stop()
    server.close()


@pytest.fixture(scope="module")
def job(small_graph):
    return ["model=gcn", *small_graph, "trainer.log_every_n_steps=1"]


@pytest.fixture(scope="module")
def untracked(run, job):
    return run(*job)


@pytest.fixture
def tracked(run, job, untracked, server):
    """Run the job with W&B, and require the result that it has without."""

    def run_tracked(*overrides):
        result = run(*job, "logger=wandb", *overrides, folder="my run")
        assert (result.status, result.metrics) == ("finished", untracked.metrics)
        return result

    return run_tracked


@pytest.fixture
def said(capfd):
    """The lines about W&B so far, from any process."""

    def lines():
        text = capfd.readouterr().err
        assert "Traceback" not in text and "wandb:" not in text
        return [line for line in text.splitlines() if "W&B" in line]

    return lines


@pytest.fixture
def at_step(monkeypatch):
    """Do something once, in mid-training."""

    def plan(step, action):
        actions = {step: action}

        def act(module, *_):
            actions.pop(module.global_step, lambda: None)()

        monkeypatch.setattr(LinkModule, "on_train_batch_start", act)

    return plan


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def signal_core(number):
    core = service._process()
    core.send_signal(number)
    if number != signal.SIGSTOP:
        core.wait(60)


def upload(line, server):
    """Run the printed command, on a server that is well again."""
    server.faults = {}
    subprocess.run(line.rpartition(": ")[2], shell=True, check=True, timeout=120)


def steps(run):
    return [row[STEP] for row in run.history() if "train/loss" in row]


def is_whole(run, result):
    return run.summary()["test/auc"] == result.metrics["test/auc"] and run.exit_code == 0


def test_an_online_run_has_curves_by_step_and_the_result(tracked, server, said):
    result = tracked()
    (run,) = server.runs.values()
    assert is_whole(run, result) and steps(run) == list(range(10)) and not said()
    assert run.summary()["train/loss"]["min"] > 0 and "max" in run.summary()["objective"]
    # W&B numbers its fields: 1 is a metric's name, 2 its pattern, and 5 the place of its axis.
    defined = run.config()["_wandb"]["m"]
    axes = {each.get("1", each.get("2")): defined[each["5"] - 1] for each in defined if "5" in each}
    assert {axes[name]["1"] for name in ("train/*", "val/*", "epoch")} == {STEP}
    assert any("figures/rates" in name for name in server.uploads) and not server.artifacts
    assert "wandb-metadata.json" not in server.uploads and not run.lines["wandb-events.jsonl"]


def test_the_model_is_an_artifact_on_request(tracked, server, said):
    model = tracked("logger.upload_model=true").folder / "model"
    assert [each["artifactTypeName"] for each in server.artifacts] == ["model"] and not said()
    for file in model.iterdir():
        assert server.uploads[f"artifact/{file.name}"] == file.read_bytes()


def test_wandbs_variables_hold_below_the_loggers_keys(tracked, server, monkeypatch):
    own = {"NAME": "n", "TAGS": "a,b", "RUN_GROUP": "g", "JOB_TYPE": "t", "RUN_ID": "i"}
    for name, value in (own | {"PROJECT": "p", "DIR": "elsewhere"}).items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    tracked("logger.tags=[b,c]", "logger.group=ours")
    fields = server.runs["i"].fields
    shown = [fields[key] for key in ("displayName", "tags", "groupName", "jobType", "project")]
    assert shown == ["n", ["a", "b", "c"], "ours", "t", "p"] and list(Path().glob("else*/*/run-*"))


@pytest.mark.parametrize("mode", ["disabled", "offline"])
def test_wandbs_settings_file_holds(mode, tracked, server, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    Path("wandb").mkdir()
    Path("wandb/settings").write_text(f"[default]\nmode = {mode}\n")  # As `wandb disabled` does.
    runs = tracked("hydra.job.chdir=true").folder.glob("wandb/*run-2*")
    assert len(list(runs)) == (mode == "offline") and not server.requests


def test_with_no_login_the_run_is_offline_and_nothing_prompts(tracked, server, said, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    monkeypatch.delenv("WANDB_MODE")
    tracked()
    (line,) = said()
    assert line.startswith("W&B is offline. To upload") and not server.requests


def test_a_setting_that_wandb_refuses_costs_one_line(tracked, said):
    tracked("logger.project=a/b")
    (line,) = said()
    assert "Invalid project name" in line


@pytest.mark.parametrize("status", [401, 503, None])
def test_a_server_that_fails_at_the_start_leaves_a_run_to_sync(
    status, tracked, server, said, monkeypatch
):
    monkeypatch.setenv("WANDB_INIT_TIMEOUT", "2")
    server.faults = {"graphql": status}
    result = tracked()
    (line,) = said()
    upload(line, server)
    (run,) = server.runs.values()
    assert line.startswith("W&B is offline (") and is_whole(run, result)


@pytest.mark.parametrize(("kind", "status"), [("upload", 503), ("upload", 403), ("files", 401)])
def test_uploads_that_fail_leave_a_run_to_sync(kind, status, tracked, server, said, monkeypatch):
    monkeypatch.setenv("WANDB_FINISH_TIMEOUT", "2")
    server.faults = {kind: status}
    result = tracked()
    (line,) = said()
    upload(line, server)
    (run,) = server.runs.values()
    assert is_whole(run, result) and steps(run) == list(range(10))
    assert any("figures/rates" in name for name in server.uploads)


def test_a_sweep_waits_for_a_dead_server_once(job, server, said, monkeypatch):
    server.faults = {"graphql": 401}
    monkeypatch.setenv("WANDB_RUN_ID", "one")
    main([*SWEEP, *job])
    (line,) = said()
    assert len(server.requests) == 1 and Path("sweep/comparison/graphs.csv").exists()
    upload(line, server)
    assert sorted(run.fields["jobType"] for run in server.runs.values()) == ["job", "job", "table"]


def test_after_failed_uploads_a_sweeps_other_jobs_are_offline(untracked, server):
    server.faults = {"files": 401}
    for folder in map(Path, "ab"):
        with Tracker().track(untracked, folder, Path(), Path("none")) as run:
            run.log_result(dict)
    assert len(server.runs) == 1 and list(Path("b").glob("wandb/offline-run-*"))


def test_a_long_sweep_tries_the_server_again(monkeypatch):
    outage.Outage(Path()).note("503")
    assert outage.Outage(Path()).cause() == "503"
    monkeypatch.setattr(outage, "RETRY_SECONDS", -60)
    assert outage.Outage(Path()).cause() is None


def test_an_error_in_logging_spares_the_job_and_the_rest(tracked, server, said, monkeypatch):
    monkeypatch.setattr(wandb, "Image", raising(RuntimeError("planted")))
    monkeypatch.setattr(wandb.Run, "log", raising(RuntimeError("planted")))
    tracked("logger.upload_model=true")
    (line,) = said()
    assert "RuntimeError: planted" in line and server.artifacts


def test_an_error_in_logging_the_table_spares_the_sweep(job, server, said, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setattr(wandb, "Table", raising(RuntimeError("planted")))
    main([*SWEEP, *job])
    assert "planted" in said()[-1] and Path("sweep/comparison/graphs.csv").exists()


@pytest.mark.parametrize(("error", "code"), [(Stopped(signal.SIGINT), 130), (SystemExit(7), 7)])
def test_an_exit_passes_through_wandb(error, code, tracked, server, monkeypatch):
    monkeypatch.setattr(wandb.Run, "log", raising(error))
    with pytest.raises(SystemExit) as stop:
        tracked()
    (run,) = server.runs.values()
    assert (stop.value.code, run.exit_code) == (code, 1)


def test_an_error_from_a_signals_handler_is_not_taken_for_wandbs():
    previous = signal.signal(signal.SIGUSR2, raising(RuntimeError("timed out")))
    with pytest.raises(RuntimeError, match="timed out"):
        service.within(
            60, lambda: (time.sleep(0.5), os.kill(os.getpid(), signal.SIGUSR2), time.sleep(5))
        )
    signal.signal(signal.SIGUSR2, previous)


@pytest.mark.parametrize("modes", ["online online", "offline offline", "online offline"])
def test_a_resumed_job_continues_its_run(modes, tracked, server, said, at_step, monkeypatch):
    first, second = modes.split()
    monkeypatch.setenv("WANDB_MODE", first)
    at_step(5, raising(RuntimeError("planted")))
    with pytest.raises(SystemExit):
        tracked("checkpoint.every_seconds=0")
    service.stop()
    monkeypatch.setenv("WANDB_MODE", second)
    result = tracked("checkpoint.every_seconds=0")
    monkeypatch.setenv("WANDB_MODE", "online")
    for line in said():
        upload(line, server)
    (run,) = server.runs.values()
    assert is_whole(run, result) and steps(run) == list(range(10))


def test_a_job_that_starts_again_gets_a_new_run(tracked, server, at_step):
    at_step(5, raising(RuntimeError("planted")))
    with pytest.raises(SystemExit):
        tracked("checkpoint.every_seconds=0", "model.lr=0.5")
    tracked()
    assert [run.exit_code for run in server.runs.values()] == [1, 0]


def test_a_run_goes_on_when_wandb_core_ends(tracked, server, said, at_step):
    at_step(5, lambda: signal_core(signal.SIGTERM))
    result = tracked()
    (run,) = server.runs.values()
    assert len(said()) == 1 and is_whole(run, result) and steps(run)[-5:] == [5, 6, 7, 8, 9]


def test_a_frozen_wandb_core_is_left_behind(tracked, server, said, at_step, monkeypatch):
    monkeypatch.setenv("WANDB_FINISH_TIMEOUT", "1")

    def freeze():
        monkeypatch.setattr(safe_run, "CALL_SECONDS", 1)
        monkeypatch.setattr(service, "STOP_SECONDS", 0.5)
        signal_core(signal.SIGSTOP)

    at_step(5, freeze)
    tracked()
    (line,) = said()
    assert "no answer" in line


def test_wandb_cores_end_replaces_no_exit_and_spares_the_next_job(tracked, server, at_step):
    at_step(5, lambda: (signal_core(signal.SIGTERM), sys.exit(7)))
    with pytest.raises(SystemExit, match="7"):
        tracked()
    assert Result.read(Path("my run")).status == "running"
    result = tracked()
    assert is_whole(list(server.runs.values())[-1], result)


def test_wandb_cores_end_leaves_a_process_quiet_and_its_exit_code(server):
    code = """
import threading, wandb
from evenhand.job.tracking import service
service.start(), wandb.init(), service.stop()
[thread.join() for thread in threading.enumerate() if thread.name == "NetStatThr"]
service.start(), service._process().terminate(), service._process().wait()
raise SystemExit(7)
"""
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=120)
    assert (process.returncode, process.stderr) == (7, b"")


def test_tracking_draws_no_random_number(untracked, server):
    def draws():
        return random.random(), np.random.rand(), torch.rand(1).item()

    def seed():
        random.seed(0), np.random.seed(0), torch.manual_seed(0)

    seed()
    expected = draws()
    seed()
    with Tracker(upload_model=True).track(untracked, untracked.folder, None, Path("none")) as run:
        run.loggers()[0].log_metrics({"train/loss": 1}, step=0)
        run.log_result(dict)
    assert draws() == expected and server.artifacts


@pytest.mark.processes
def test_wandb_agent_drives_a_job(job, server):
    server.sweep_config = {"command": ["evenhand", *job, "${args_no_hyphens}"]}
    arguments = {"model.lr": {"value": 0.02}}
    server.commands = [{"type": "run", "run_id": "chosen", "program": "", "args": arguments}]
    subprocess.run(["wandb", "agent", "--count=1", "team/theirs/s1"], check=True, timeout=300)
    (file,) = Path("outputs").glob("*/result.json")
    result, run = Result.read(file.parent), server.runs["chosen"]
    assert result.config["model"]["lr"] == 0.02 and is_whole(run, result)
    assert (run.fields["sweep"], run.fields["project"], len(server.runs)) == ("s1", "theirs", 1)
