import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch

from evenhand.cli import main
from evenhand.errors import InputError
from evenhand.files.tables import read_table
from evenhand.sentences import ready as reading
from evenhand.sentences import tables


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(reading, "BLOCK_ROWS", 700)
    monkeypatch.setattr(reading, "ROWS_READ", 1500)


def test_vectors_read_alike_however_they_are_saved(run, ready, planted):
    matrix = planted["vec"].to_numpy()
    expected = run(*ready)
    np.save("wide.npy", np.asfortranarray(matrix, ">f8"))
    lists = planted.with_columns(pl.col("vec").cast(pl.List(pl.Float64)))
    lists.write_parquet("lists.parquet", row_group_size=900)
    lists.write_ndjson("lists.jsonl")
    planted.with_columns(vec=pl.Series([json.dumps(row) for row in matrix.tolist()])).write_csv(
        "cells.csv"
    )
    for source in [
        "data.vectors=wide.npy",
        *(f"data.path={file}" for file in ("lists.parquet", "lists.jsonl", "cells.csv")),
    ]:
        result = run(*ready, source, "data.vectors=VEC" if "path" in source else "seed=0")
        assert result.metrics == pytest.approx(expected.metrics)
    for source in ("wide.npy", "lists.parquet", "cells.csv"):
        main(["predict", str(expected.folder), source, "--output", "out.npy"])
        np.testing.assert_allclose(
            np.load("out.npy"), np.load(result.folder / "vectors.npy"), atol=1e-6
        )


def read_cell(cell):
    pl.DataFrame({"id": [1], "vector": [cell]}).write_csv("cell.csv")
    (block,) = reading.column_blocks([(read_table("cell.csv"), "vector")])
    return block[0].tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "[0.6, -0.8]",
        "[ 6.e-01\n -8.e-01]",
        "0.6,-0.8,",
        "{0.6,-0.8}",
        '["0.6", "-0.8"]',
        "[np.float32(0.6), np.float32(-0.8)]",
        "array([ 0.6, -0.8], dtype=float32)",
        "tensor([[ 0.6000, -0.8000]])",
        "[6e-15, -8e-15]",
    ],
)
def test_a_printed_vector_is_read(cell):
    assert read_cell(cell) == pytest.approx([0.6, -0.8])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("[0,6 0,8]", "row 2: the vector holds a gap, a word"),
        ("[0.6,,0.8]", "row 2: the vector holds a gap"),
        ("[0.6, 0.8, 0.", "row 2: the vector is cut short"),
        ("[0.6 ... 0.8]", "row 2: the vector is cut short"),
        ("[]", "row 2: there is no vector"),
        pytest.param(str([1] * 9000), "9,000 dimensions, and the limit is 8,192", id="wide"),
    ],
)
def test_a_printed_vector_that_is_not_whole_is_refused(cell, message):
    with pytest.raises(InputError, match=message):
        read_cell(cell)


def test_a_large_table_is_sampled_and_written_whole(run, ready):
    result = run(*ready, "data.max_rows=1000")
    assert "a sample of 1,000 rows" in result.data["texts"]["remarks"][0]
    assert np.load(result.folder / "vectors.npy").shape == (4000, 16)
    assert result.metrics["after/tpr_gap"] < 0.12 < result.metrics["before/tpr_gap"]


def test_test_rows_come_from_a_column_or_a_file_and_never_reach_the_eraser(run, ready, planted):
    parts = pl.Series(["Train", "dev", "TEST", "train"] * 1000)
    planted.with_columns(part=parts).write_parquet("rows.parquet")
    marked = run(*ready, "data.split=part")
    planted.with_columns(part=parts).filter(parts != "TEST").write_parquet("rows.parquet")
    planted.filter(parts == "TEST").head(600).write_parquet("test.parquet")
    apart = run(*ready, "data.split=part", "data.test=test.parquet")
    rows = [pl.read_csv(each.folder / "rates.csv")["rows"].sum() for each in (marked, apart)]
    first, second = (
        (each.folder / "model/eraser.safetensors").read_bytes() for each in (marked, apart)
    )
    assert rows == [1000, 600] and first == second


def test_spellings_are_one_group_and_an_unknown_one_is_none(run, ready, planted):
    spelt = [
        {0: sex.upper(), 1: None, 2: "N/A"}.get(row % 20, sex)
        for row, sex in enumerate(planted["sex"])
    ]
    planted.with_columns(sex=pl.Series(spelt)).write_parquet("rows.parquet")
    result = run(*ready, "eraser=leace", "model.reweight=true")
    assert pl.read_csv(result.folder / "rates.csv")["group"].n_unique() == 2
    assert "400 rows have no attribute" in result.data["texts"]["remarks"][0]
    assert result.metrics["after/tpr_gap"] < 0.08


def test_the_copies_of_a_text_share_a_split_and_a_fold(plain_encoder, biographies):
    pl.concat([biographies] * 2).write_csv("twice.csv")
    data = tables.Texts(path="twice.csv", encoder=str(plain_encoder), stsb=False)
    data.setup()
    assert (data.splits[:600] == data.splits[600:]).all() and torch.equal(*data.folds.chunk(2))
    assert set(data.splits) == {"train", "val"}


def with_cell(frame, column, value):
    cells = frame[column].to_list()
    cells[-2] = value
    return frame.with_columns(pl.Series(column, cells))


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda rows: rows.with_columns(sex=pl.lit("f")), "", "data.attribute needs two values"),
        (lambda rows: rows.with_columns(sex=pl.int_range(4000)), "", "4,000 values"),
        (lambda rows: rows.with_columns(sex="job"), "", "each label has only one group"),
        (lambda rows: rows.head(8), "", "data.label needs two values"),
        (
            lambda rows: with_cell(rows, "vec", [1.0] * 15),
            "",
            "row 3999: the vector has 15 numbers",
        ),
        (lambda rows: with_cell(rows, "vec", None), "", "row 3999: there is no vector"),
        (lambda rows: with_cell(rows, "vec", [np.nan] * 16), "", "row 3999: the vector holds"),
        (lambda rows: with_cell(rows, "vec", [0.0] * 16), "", "row 3999: the vector is all zeros"),
        (lambda rows: rows.with_columns(vec=1.5), "", "should hold lists of numbers"),
        (None, "data.attribute=null", "need data.attribute"),
        (None, "data.attribute=gender", "no column named gender"),
        (None, "data.split=sex", "sex is 'f', and not train"),
        (None, "data.label=null model.reweight=true", "needs both"),
        (None, "data.vectors=short.npy", "has 10 rows, and rows.parquet has 4,000"),
        (None, "data.vectors=objects.npy", "not a whole .npy file of numbers"),
    ],
)
def test_bad_vectors_are_explained(error_of, ready, planted, change, overrides, message):
    (change(planted) if change else planted).write_parquet("rows.parquet")
    np.save("short.npy", np.ones((10, 4)))
    np.save("objects.npy", np.array([[1], [1, 2]], object))
    assert message in error_of(*ready, *overrides.split(), "logger=none")


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda rows: with_cell(rows, "text", " "), "", "row 600: text is empty"),
        (
            lambda rows: rows.with_columns(
                pl.col("text").str.replace_all(r"\b(S?[hH]e|His|Her)\b", "")
            ),
            "",
            "swapping needs 10",
        ),
        (lambda rows: rows.rename({"text": "story"}), "", "no column named text"),
        (None, "eraser=leace", "data.attribute"),
        (None, "encoder.name=.", "not a whole model"),
    ],
)
def test_bad_texts_are_explained(error_of, own_texts, biographies, change, overrides, message):
    (change(biographies) if change else biographies).write_csv("bios.csv")
    assert message in error_of(*own_texts, *overrides.split(), "logger=none")


def test_bias_in_bios_is_read_from_the_hubs_three_files(run, toy, biographies, monkeypatch):
    rows = biographies.select(
        hard_text="text",
        profession=pl.col("label").rank("dense"),
        gender=pl.col("attribute") == "male",
    ).cast({"gender": pl.Int64})
    for part, name in zip(rows.iter_slices(200), tables.BIOS_FILES.values(), strict=True):
        part.write_parquet(name)
    monkeypatch.setattr("evenhand.files.hub.hub_file", lambda address: Path(Path(address).name))
    result = run(*toy, "data=bios", "data.stsb=false")
    assert pl.read_csv(result.folder / "rates.csv")["rows"].sum() == 200
