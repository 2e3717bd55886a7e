"""python benchmarks/words.py [glove] [wide] [huge]

Every run of Evenhand starts with an empty cache. The baseline, stock_words.py, runs in the Python
that EVENHAND_TEST_GENSIM_PYTHON names, since gensim has no build for the project's own.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from common import evenhand, python, report, seconds

import evenhand as package
from evenhand.words.data import GloVe
from evenhand.words.reading import VectorFile
from evenhand.words.writing import write_vectors

GENSIM_PYTHON = "EVENHAND_TEST_GENSIM_PYTHON"
BASELINE = Path(__file__).with_name("stock_words.py")


def with_gensim(source, output, direction):
    """The seconds to read and write, and those to project."""
    command = [os.environ[GENSIM_PYTHON], BASELINE, source, output, json.dumps(direction.tolist())]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def command(source, folder):
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EVENHAND_CACHE"] = cache
        return evenhand(
            "model=hard_debias", "data=vectors", f"data.path={source}", f"hydra.run.dir={folder}"
        )


def measure(name, source, scratch, beside_gensim=True):
    whole, peak = command(source, scratch / name)
    imports = python("-c", "import evenhand.job.stages, evenhand.words.module, wandb")[1]
    print(f"{name}: the command takes {whole:.1f} s and {peak - imports:.2f} GB above the imports")
    if beside_gensim:
        predictor = package.load(scratch / name)
        ours = seconds(lambda: predictor.predict_file(source, scratch / "ours.txt"), repeats=3)
        files, projecting = with_gensim(
            source, scratch / "theirs.txt", predictor.debiaser.basis[0].numpy()
        )
        report(f"{name}: read, debias and write", files + projecting, ours)
        report(f"{name}: the whole command against gensim's reading and writing", files, whole)


def generated(glove, rows, file):
    """Random 300-d vectors under GloVe's words, so that the lexicon finds its own."""
    words = pl.concat(block for block, _ in VectorFile(glove).blocks())
    words = pl.concat(
        [words, pl.Series([f"word{row}" for row in range(rows - len(words))], dtype=pl.String)]
    )
    random = np.random.default_rng(0)
    blocks = (
        (
            words[start : start + 20_000],
            random.normal(0, 0.4, (20_000, 300)).round(5).astype("float32"),
        )
        for start in range(0, rows, 20_000)
    )
    write_vectors(file, blocks, (rows, 300), header=False)
    return file


if __name__ == "__main__":
    parts = sys.argv[1:] or ["glove", "wide"]
    if parts != ["huge"] and not os.environ.get(GENSIM_PYTHON):
        raise SystemExit(f"set {GENSIM_PYTHON} to a Python that can import gensim")
    glove = GloVe().file().path  # Needs the unpacked file under EVENHAND_DATA.
    for part in parts:
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            rows = {"glove": 0, "wide": 400_000, "huge": 2_200_000}[part]
            source = generated(glove, rows, scratch / "source.txt") if rows else glove
            measure(part, source, scratch, beside_gensim=part != "huge")
