"""Each folder under stored/ is a tiny run on generated data, as a released version wrote it.

Never rewrite one: every later version has to open it and predict the same.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from evenhand.cli import main
from evenhand.result import Result

RUNS = sorted(file.parent for file in Path(__file__).parent.glob("stored/*/*/result.json"))


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_run_opens_whole_and_predicts_the_same(folder, capsys):
    stored = json.loads((folder / "result.json").read_bytes())
    assert asdict(Result.read(folder)).items() >= stored.items()
    main(["compare", str(folder)])
    assert f"{stored['metrics'][stored['headline'][0]]:.4f}" in capsys.readouterr().out
    (source,), (expected,) = folder.glob("input.*"), folder.glob("expected.*")
    main(["predict", str(folder), str(source), "--output", expected.name])
    if expected.suffix == ".txt":
        ours, theirs = (
            np.loadtxt(file, usecols=range(1, 13)) for file in (expected.name, expected)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    else:
        assert_frame_equal(pl.read_csv(expected.name), pl.read_csv(expected), abs_tol=1e-4)


def test_every_task_is_stored():
    assert {folder.name for folder in RUNS} == {"words", "graphs", "claims"}
