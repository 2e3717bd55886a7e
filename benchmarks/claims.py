"""python benchmarks/claims.py [ENCODER [STEPS [ROUNDS]]]

It runs on a GPU if there is one.
"""

import sys
import time
from statistics import median

import torch
from common import report, seconds, trainer
from pytorch_lightning import Callback
from stock_claims import BATCH, StockCFFV

from evenhand.claims.cffv import CFFV
from evenhand.claims.encoders import Encoder
from evenhand.claims.fever import Fever


class StepClock(Callback):
    """Leaves out the first step, in which the optimizer makes its state."""

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 1:
            self.start = time.perf_counter()
        else:
            self.milliseconds = (
                1000 * (time.perf_counter() - self.start) / (trainer.global_step - 1)
            )


def main(encoder="google/bert_uncased_L-2_H-128_A-2", steps="100", repeats="3"):
    data, ours = Fever(), CFFV(encoder=Encoder(encoder), batch_size=BATCH)
    (runner := trainer(max_steps=2, limit_val_batches=0)).fit(ours, datamodule=data)
    device = runner.strategy.root_device
    stock = StockCFFV(ours.to(device).network).to(device)
    for name in ("in_domain", "symmetric_v2"):
        infer(stock.eval(), ours.network.eval(), data.sets[name], name, int(repeats))
    batches = stock.training_batches(data.sets["train"], int(steps))

    def step(module, **source):
        runner = trainer(
            max_steps=int(steps), limit_val_batches=0, callbacks=[clock := StepClock()]
        )
        runner.fit(module.train(), **source)
        return clock.milliseconds

    rounds = [
        (step(stock, train_dataloaders=iter(batches)), step(ours, datamodule=data))
        for _ in range(int(repeats))
    ]
    report("training step", *map(median, zip(*rounds, strict=True)), "ms")


@torch.no_grad()
def infer(stock, network, frame, name, repeats):
    """From text to the logits of all three branches, tokenising included."""
    logits = {}

    def run_stock():
        parts = [stock.infer(frame, part) for part in network.branches]
        logits["stock"] = torch.stack(parts).cpu()

    def run_ours():
        parts = network.all_logits(network.tokenize(frame, name))
        logits["ours"] = torch.stack([*parts.values()]).cpu()

    report(f"inference, {name}", seconds(run_stock, repeats), seconds(run_ours, repeats))
    print(f"  largest difference of a logit: {(logits['stock'] - logits['ours']).abs().max():.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
