"""CFFV as one would first write it: three stock encoders, with every text padded to 128 tokens.

It is the baseline of claims.py, and an oracle for the tests.
"""

import copy

import torch
from pytorch_lightning import LightningModule
from torch import nn
from torch.nn.functional import cross_entropy, logsigmoid
from transformers import AutoModel, AutoTokenizer

from evenhand.files.hub import model_folder

TEXTS = {"pair": ("claim", "evidence"), "claim": ("claim",), "evidence": ("evidence",)}


class StockCFFV(LightningModule):
    def __init__(self, network):
        """Starts from the weights of our network."""
        super().__init__()
        folder = model_folder(network.encoders["pair"].name)
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.encoders, self.heads = nn.ModuleDict(), nn.ModuleDict()
        for part, branch in network.branches.items():
            self.encoders[part] = AutoModel.from_pretrained(folder)  # In eval mode: no dropout.
            self.encoders[part].load_state_dict(branch.transformer.state_dict(), strict=False)
            self.heads[part] = copy.deepcopy(branch.head)

    def tokenize(self, frame):
        padded = {"padding": "max_length", "max_length": 128, "return_tensors": "pt"}
        return {
            part: self.tokenizer(*(frame[c].to_list() for c in columns), truncation=True, **padded)
            for part, columns in TEXTS.items()
        }

    def forward(self, inputs):
        return {
            part: self.heads[part](encoder(**inputs[part].to(self.device)).last_hidden_state[:, 0])
            for part, encoder in self.encoders.items()
        }

    def training_step(self, batch, _):
        inputs, targets = batch
        logits = self(inputs)
        heads = (logsigmoid(sum(logits.values())), logits["claim"], logits["evidence"])
        return sum(cross_entropy(each, targets) for each in heads)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 4e-4)
