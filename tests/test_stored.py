"""Each folder under stored/ is a tiny run on generated data, as a released version wrote it.

Never rewrite one: every later version has to open it and predict the same.
"""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evenhand.cli import main
from evenhand.exports import TASKS
from evenhand.result import Result

STORED = Path(__file__).with_name("stored")
RUNS = sorted(file.parent for file in STORED.glob("*/*/result.json"))


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_run_opens_whole_and_predicts_the_same(folder, capsys):
    stored = json.loads((folder / "result.json").read_bytes())
    assert asdict(Result.read(folder)).items() >= stored.items()
    main(["compare", str(folder)])
    assert f"{stored['metrics'][stored['headline'][0]]:.4f}" in capsys.readouterr().out
    (source,), (expected,) = folder.glob("input.*"), folder.glob("expected.*")
    main(["predict", str(folder), str(source), "--output", expected.name])
    if expected.suffix == ".npy":
        np.testing.assert_allclose(np.load(expected.name), np.load(expected), atol=1e-5)
    elif expected.suffix == ".txt":
        ours, theirs = (
            np.loadtxt(file, usecols=range(1, 13)) for file in (expected.name, expected)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    else:
        assert_frame_equal(pl.read_csv(expected.name), pl.read_csv(expected), abs_tol=1e-4)


@pytest.mark.parametrize("task", ["graphs", "claims"])  # The others need their vectors or encoder.
def test_a_run_in_format_2_is_evaluated_to_its_own_figures(task, run):
    stored = Result.read(STORED / "0.2.0" / task)
    again = run("evaluate", str(STORED / "0.2.0" / task)).metrics
    for name in stored.headline:
        assert again[name] == pytest.approx(stored.metrics[name], abs=0.01), name


def test_this_release_has_a_stored_run_of_every_task():
    assert {folder.name for folder in (STORED / version("evenhand")).iterdir()} == set(TASKS)
    assert {folder.name for folder in (STORED / "0.1.0").iterdir()} == set(TASKS) - {"sentences"}
