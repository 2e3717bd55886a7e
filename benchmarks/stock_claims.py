"""CFFV as a competent user writes it: three stock classifiers, fused AdamW, and batches of similar
length that are padded to their longest text.

It is the baseline of claims.py, and an oracle for the tests.
"""

import copy

import torch
from pytorch_lightning import LightningModule
from torch import nn
from torch.nn.functional import cross_entropy, logsigmoid
from transformers.trainer_pt_utils import get_length_grouped_indices

BATCH = 64


class StockCFFV(LightningModule):
    def __init__(self, network):
        """Starts from the weights of our network, whose branches hold stock classifiers."""
        super().__init__()
        self.tokenizer = network.first.reader.tokenizer
        self.texts = {"pair": network.first.reader.order, "claim": ["claim"]}
        self.texts["evidence"] = ["evidence"]
        self.models = nn.ModuleDict(
            {part: copy.deepcopy(branch.model) for part, branch in network.branches.items()}
        )

    def encode(self, frame, part):
        columns = (frame[name].to_list() for name in self.texts[part])
        return self.tokenizer(*columns, truncation=True, max_length=128)

    def pad(self, encoded, rows):
        chosen = {key: [values[row] for row in rows] for key, values in encoded.items()}
        return self.tokenizer.pad(chosen, return_tensors="pt")

    def tokenize(self, frame):
        return {part: self.pad(self.encode(frame, part), range(len(frame))) for part in self.models}

    def training_batches(self, frame, count):
        """Grouped by the pair's length, as the Trainer of transformers does it."""
        encoded = {part: self.encode(frame, part) for part in self.models}
        lengths = list(map(len, encoded["pair"]["input_ids"]))
        order = torch.tensor(get_length_grouped_indices(lengths, BATCH)).split(BATCH)
        targets = torch.tensor(frame["label"] == "REFUTES").long()
        chosen = (order[index] for index in torch.randperm(len(order))[:count])
        return [
            ({part: self.pad(each, rows.tolist()) for part, each in encoded.items()}, targets[rows])
            for rows in chosen
        ]

    def infer(self, frame, part):
        """One branch's logits, in batches that are sorted by that branch's own length."""
        encoded = self.encode(frame, part)
        order = torch.tensor(list(map(len, encoded["input_ids"]))).argsort()
        batches = (self.pad(encoded, rows.tolist()).to(self.device) for rows in order.split(BATCH))
        return torch.cat([self.models[part](**batch).logits for batch in batches])[order.argsort()]

    def forward(self, inputs):
        return {
            part: model(**inputs[part].to(self.device)).logits
            for part, model in self.models.items()
        }

    def training_step(self, batch, _):
        inputs, targets = batch
        logits = self(inputs)
        heads = (logsigmoid(sum(logits.values())), logits["claim"], logits["evidence"])
        return sum(cross_entropy(each, targets) for each in heads)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 1e-4, fused=True)
