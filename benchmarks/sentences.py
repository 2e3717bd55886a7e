"""python benchmarks/sentences.py [encode] [million]"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import torch
from common import evenhand, python, report, seconds

from evenhand.sentences.encoder import SentenceEncoder
from evenhand.sentences.ready import write_matrix

ROUNDS = 3
ROWS, WIDTH, BLOCK = 1_000_000, 384, 50_000


def encode():
    """Beside the fastest of three batch sizes of sentence-transformers' own `encode`."""
    from sentence_transformers import SentenceTransformer

    data, ours = Path(os.environ["EVENHAND_DATA"]), SentenceEncoder()
    theirs = SentenceTransformer(str(ours.folder()))
    sets = {
        "biographies": pl.read_ndjson(data / "bios/surgeon_nurse.jsonl")["text"].head(500),
        "short sentences": pl.read_csv(data / "stsb/stsb-en-dev.csv", has_header=False)[:, 0],
    }
    for name, column in sets.items():
        texts = column.unique(maintain_order=True).to_list()
        ours.encode(texts[:8])

        def stock(size, texts=texts):
            return seconds(lambda: theirs.encode(texts, batch_size=size))

        best = min((16, 32, 128), key=stock)
        rounds = [(stock(best), seconds(lambda t=texts: ours.encode(t))) for _ in range(ROUNDS)]
        report(
            f"{len(texts)} {name}, against batches of {best}",
            *map(median, zip(*rounds, strict=True)),
        )
        torch.backends.mkldnn.enabled = False
        print(f"  ours without oneDNN: {seconds(lambda t=texts: ours.encode(t)):.3g} s")
        torch.backends.mkldnn.enabled = True


def generate(folder):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    random = np.random.default_rng(0)
    labels, groups = random.integers(2, size=(2, ROWS))
    blocks = (torch.randn(BLOCK, WIDTH) for _ in range(ROWS // BLOCK))
    write_matrix(Path(folder, "vectors.npy"), blocks, (ROWS, WIDTH))
    table = pl.DataFrame({"label": labels, "group": groups})
    table.write_parquet(Path(folder, "rows.parquet"))
    whole = table.with_columns(vector=np.load(Path(folder, "vectors.npy")))
    whole.write_parquet(Path(folder, "whole.parquet"))


def million():
    imports = python("-c", "import evenhand.job.stages, evenhand.sentences.module, wandb")[1]
    with tempfile.TemporaryDirectory() as folder:
        python(__file__, "generate", folder)
        for table, vectors in (("rows", f"{folder}/vectors.npy"), ("whole", "vector")):
            whole, peak = evenhand(
                *["model=sentence_debias", "eraser=leace", "data=texts"],
                *("data.label=label", "data.attribute=group", f"data.vectors={vectors}"),
                *(f"data.path={folder}/{table}.parquet", f"hydra.run.dir={folder}/{table}"),
            )
            print(f"{Path(vectors).name}: {whole:.0f} s, {peak - imports:.2f} GB above the imports")
    print(f"the matrix: {4 * ROWS * WIDTH / 1e9:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["generate"]:
        generate(sys.argv[2])
    else:
        for part in sys.argv[1:] or ["million", "encode"]:
            {"encode": encode, "million": million}[part]()
