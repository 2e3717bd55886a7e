"""python benchmarks/claims.py [ENCODER]"""

import sys

import torch
from common import report, seconds, trainer
from stock_claims import StockCFFV

from evenhand.claims.cffv import CFFV
from evenhand.claims.encoders import Encoder
from evenhand.claims.fever import Fever

STEPS, BATCH = 40, 64


def main(encoder="google/bert_uncased_L-2_H-128_A-2"):
    data, ours = Fever(), CFFV(encoder=Encoder(encoder, 4e-4), batch_size=BATCH)
    trainer(max_steps=2, limit_val_batches=0).fit(ours, datamodule=data)
    stock = StockCFFV(ours.network)
    for name in ("in_domain", "symmetric_v2"):
        infer(stock, ours.network.eval(), data.sets[name], name)
    rows = data.sets["train"].sample(STEPS * BATCH, seed=0)
    batches = [
        (stock.tokenize(frame), torch.tensor(frame["label"] == "REFUTES").long())
        for frame in rows.iter_slices(BATCH)
    ]
    theirs = seconds(lambda: trainer(max_epochs=1).fit(stock, iter(batches)))
    mine = seconds(
        lambda: trainer(max_steps=STEPS, limit_val_batches=0).fit(ours.train(), datamodule=data)
    )
    report("training step", 1000 * theirs / STEPS, 1000 * mine / STEPS, "ms")


@torch.no_grad()
def infer(stock, network, frame, name):
    """From text to logits, tokenising included."""
    logits = {}

    def run_stock():
        logits["stock"] = torch.cat(
            [stock(stock.tokenize(rows))["pair"] for rows in frame.iter_slices(BATCH)]
        )

    def run_ours():
        network.branches["pair"].reader.seen.clear()
        logits["ours"] = network.all_logits(network.tokenize(frame, name))["pair"]

    report(f"inference, {name}", seconds(run_stock), seconds(run_ours))
    print(f"  largest difference of a logit: {(logits['stock'] - logits['ours']).abs().max():.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
