import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from evenhand.cli import main
from evenhand.job.tracking.names import without_paths
from evenhand.result import Result

MOVING = "hydra.job.chdir=true"


def records(folder):
    (file,) = Path(folder).glob("wandb/offline-run-*/*.wandb")
    command = [sys.executable, "-m", "wandb", "leet", "inspect", "--json", str(file)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def run_record(folder):
    return next(
        record["run"] for record in map(json.loads, records(folder).splitlines()) if "run" in record
    )


def test_a_sweep_leaves_one_named_run_for_each_job_in_one_group(small_graph):
    main(["-m", "model=gcn", *small_graph, "seed=0,1", "hydra.sweep.dir=sweep", MOVING])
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


@pytest.mark.parametrize(
    ("override", "shown"),
    [
        ("data.path=/home/ann/my data/a.txt", "data.path=a.txt-#"),
        ("data.path='/home/ann/a, b/it\\'s/a.txt'", "data.path='a.txt-#'"),
        ("data.path=~ann/a.txt", "data.path=a.txt-#"),
        ("data.path=C:\\ann\\a.txt", "data.path=a.txt-#"),
        ("data.train=[/ann/a.csv, /ann/b.csv]", "data.train=[a.csv-#, b.csv-#]"),
        ("+data.test={x:/ann/a.csv,y:b/c.csv}", "+data.test={x:a.csv-#,y:b/c.csv}"),
        ("data.train=hf://datasets/a/b/c.csv", "data.train=hf://datasets/a/b/c.csv"),
        ("checkpoint.monitor=val/auc", "checkpoint.monitor=val/auc"),
    ],
)
def test_an_absolute_path_is_cut_to_its_last_part(override, shown):
    assert re.sub(r"-[0-9a-f]{4}\b", "-#", without_paths(override)) == shown


def test_files_of_one_name_in_two_folders_are_two_settings():
    assert without_paths("data.path=/a/train.csv") != without_paths("data.path=/b/train.csv")


def test_a_run_is_named_without_the_users_folders(run, small_vectors):
    record = run_record(run("model=hard_debias", *small_vectors, "logger=wandb").folder)
    for name in (record["display_name"], record["config"]["update"]["setting"]):
        assert "data.path=vectors.txt" in name and "/" not in name


def test_importing_the_tracker_loads_neither_torch_nor_wandb():
    code = "import sys, evenhand.job.tracking; sys.exit(bool({'torch', 'wandb'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
