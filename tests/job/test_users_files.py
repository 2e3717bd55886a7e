"""No command replaces a file that it did not write, and damage to its own is noticed."""

import os
import shutil
import threading
from pathlib import Path

import pytest

from evenhand.cli import main
from evenhand.files.atomic import replacing
from evenhand.task import TaskData

STORED = Path(__file__).parents[1] / "stored/0.1.0"
PREDICT = ["predict", str(STORED / "graphs"), str(STORED / "graphs/input.csv")]


def plant(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    return Path(name)


@pytest.fixture
def nothing_runs(monkeypatch):
    monkeypatch.setattr(TaskData, "setup", lambda *_: pytest.fail("the work started"))


@pytest.mark.parametrize(
    "name",
    [
        *[".hydra/config.yaml", "job.log", "result.json", "history.csv", "figures/mine.png"],
        *["model/mine.py", "embeddings.parquet", "checkpoints"],
    ],
)
def test_a_job_finds_a_clash_before_it_starts(name, error_of, nothing_runs):
    file = plant(name)
    assert name.partition("/")[0] in error_of("hydra.run.dir=.", "logger=none")
    assert file.read_text() == "mine"


@pytest.mark.parametrize("name", ["comparison/graphs.csv", "multirun.yaml"])
def test_a_sweep_finds_a_clash_before_it_starts(name, error_of, nothing_runs):
    file = plant(name)
    assert name in error_of("-m", "hydra.sweep.dir=.", "logger=none")
    assert file.read_text() == "mine"


def test_compare_replaces_its_own_files_alone(error_of):
    command = ["compare", str(STORED), "--output", "."]
    file = plant("claims.csv")
    assert "claims.csv is in the way" in error_of(*command)
    assert file.read_text() == "mine" and not Path("report.html").exists()
    file.unlink()
    main(command)
    main([*command, "--metrics", "test/auc"])
    Path("graphs.tex").write_text("edited")
    assert "graphs.tex is in the way" in error_of(*command)


def test_predict_replaces_an_earlier_prediction_and_nothing_else(run, small_graph, error_of):
    for _ in range(2):
        main([*PREDICT, "--output", "out.csv"])
    folder = run(*small_graph).folder
    for file in (plant("mine.csv"), folder / "model/embeddings.parquet", folder / "history.csv"):
        before = file.read_bytes()
        assert "is in the way" in error_of(*PREDICT, "--output", file)
        assert file.read_bytes() == before
    assert "is a folder" in error_of(*PREDICT, "--output", folder)
    assert "cannot write .xlsx" in error_of(*PREDICT, "--output", "out.xlsx")


def test_predict_writes_through_a_link_and_into_a_pipe(error_of):
    Path("link.csv").symlink_to("target")
    main([*PREDICT, "--output", "link.csv"])
    assert Path("link.csv").is_symlink() and "score" in Path("target").read_text()
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    main([*PREDICT, "--output", "pipe"])
    reader.join(10)
    assert Path("pipe").is_fifo() and received == [Path("target").read_text()]
    plant("target")
    assert "is in the way" in error_of(*PREDICT, "--output", "link.csv")


def test_a_tilde_is_the_home_folder(small_graph, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    main([*small_graph, "logger=none", "hydra.run.dir=~/run"])
    main(["-m", *small_graph, "logger=none", "hydra.sweep.dir='~/sweep'"])
    main(["compare", "~/run", "--output=~/report"])
    main(["predict", "~/run", PREDICT[2], "--output=~/out.csv"])
    assert {"run", "sweep", "report", "out.csv"} <= {each.name for each in Path("home").iterdir()}
    assert not Path("~").exists()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    Path("file").write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(Path("file")) as partial:
        partial.write_text("half")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


@pytest.mark.parametrize("damage", [lambda old: old[: len(old) // 2], lambda old: bytes(len(old))])
def test_a_damaged_cache_entry_is_built_again(damage, run, small_vectors, monkeypatch, tmp_path):
    monkeypatch.setenv("EVENHAND_CACHE", str(tmp_path / "cache"))
    job = ["model=hard_debias", *small_vectors, "export=false"]
    whole = run(*job).metrics
    (file,) = Path("cache").rglob("vectors.f32")
    content = damage(file.read_bytes())
    file.unlink()  # The first run may still have it mapped.
    file.write_bytes(content)
    assert run(*job).metrics == whole


@pytest.mark.parametrize("name", ["model.json", "groups.npy", "embeddings.parquet"])
def test_a_damaged_model_is_named(name, run, small_graph, error_of):
    run(*small_graph, folder="run")
    shutil.copytree(STORED / "graphs", "old")
    for folder in ("run", "old"):
        Path(folder, "model", name).write_bytes(Path(folder, "model", name).read_bytes()[:60])
        assert f"{folder}/model is damaged" in error_of("predict", folder, PREDICT[2])
    assert name in error_of(*small_graph, "logger=none", "hydra.run.dir=run")


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors", "config.json"])
def test_an_encoder_that_lacks_a_file_is_named(name, error_of):
    shutil.copytree(STORED / "claims", "old")
    Path("old/model/pair", name).unlink()
    assert "pair is not a whole model" in error_of("predict", "old", "old/input.csv")


@pytest.mark.parametrize("fault", ["only weights", "cut weights"])
def test_a_half_downloaded_model_is_fetched_again(fault, hub, monkeypatch, tmp_path):
    from huggingface_hub import constants, hf_hub_download

    name = "google/bert_uncased_L-2_H-128_A-2"
    whole = {file.name: file.read_bytes() for file in hub(name).iterdir()}
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    weights = Path(hf_hub_download(name, "model.safetensors"))
    if fault == "cut weights":
        hub(name)
        os.truncate(weights, 1000)
    assert {file.name: file.read_bytes() for file in hub(name).iterdir()} == whole
