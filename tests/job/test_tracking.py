import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import wandb

from evenhand.cli import main
from evenhand.job import tracking
from evenhand.result import Result


def records(folder):
    (file,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", str(file)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def run_record(folder):
    return next(
        record["run"] for record in map(json.loads, records(folder).splitlines()) if "run" in record
    )


def test_a_sweep_leaves_one_named_run_for_each_job_in_one_group(small_graph):
    main(["-m", "model=gcn", *small_graph, "seed=0,1", "hydra.sweep.dir=sweep"])
    folders = sorted(Path("sweep").glob("gcn-*"))
    first, second, table = map(run_record, [*folders, "sweep"])
    assert first["run_id"] != second["run_id"]
    assert first["run_group"] == second["run_group"] == table["run_group"]
    assert first["display_name"].startswith("model=gcn") and first["display_name"].endswith(
        "seed=0"
    )
    config = first["config"]["update"]
    assert (config["task"], config["choice_model"], config["model"]["width"]) == (
        "graphs",
        "gcn",
        8,
    )
    assert "seed" not in config["setting"]
    logged = records(folders[0])
    assert str(Result.read(folders[0]).metrics["test/auc"]) in logged and "figures/rates" in logged
    assert "sweep/graphs" in records("sweep")


@pytest.mark.parametrize("is_wanted", [False, True])
def test_rows_of_the_data_are_uploaded_only_on_request(run, small_claims, is_wanted):
    folder = run("model=cffv", *small_claims, f"logger.upload_rows={is_wanted}").folder
    files = [file for file in folder.glob("wandb/offline-run-*/**/*") if file.is_file()]
    assert any(b"often" in file.read_bytes() for file in files) == is_wanted


def test_with_no_login_the_run_is_offline_and_nothing_prompts(start, small_graph, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    output = start(*small_graph, "hydra.run.dir=run").communicate(timeout=120)[0]
    assert "wandb sync" in output and "Warning" not in output and "wandb:" not in output
    assert list(Path("run/wandb").glob("offline-run-*"))


def test_a_logged_in_user_whose_server_is_silent_goes_offline(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.delenv("WANDB_MODE")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(wandb, "login", lambda **_: True)
        monkeypatch.setattr(
            tracking, "_server", lambda: f"http://127.0.0.1:{silent.getsockname()[1]}"
        )
        monkeypatch.setattr(tracking, "CONNECT_SECONDS", 0.2)
        assert not tracking._is_online.__wrapped__()
