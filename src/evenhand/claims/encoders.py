"""A branch: a transformer and a linear head on its first token."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from evenhand.claims.tokens import Reader, Tokens
from evenhand.console import track
from evenhand.errors import InputError
from evenhand.files.hub import model_folder, quiet_transformers
from evenhand.ranges import Dropout, Positive

TOKENS_PER_BATCH = 4096


@dataclass
class Encoder:
    """A name on the Hugging Face hub or a local folder, and the settings that suit it."""

    name: str
    lr: Positive = 2e-5
    dropout: Dropout = 0.0
    evidence_first: bool = False  # The order that models trained on NLI expect.

    def load(self, max_length: int) -> tuple[nn.Module, Reader]:
        from transformers import AutoModel, AutoTokenizer

        quiet_transformers()
        folder = model_folder(self.name)
        try:
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            transformer = AutoModel.from_pretrained(
                folder, trust_remote_code=False, dtype=torch.float32
            )
        except Exception as error:  # Each of the files has a parser with errors of its own.
            raise InputError(f"{self.name} cannot be loaded as an encoder: {error}") from None
        limit = min(
            getattr(transformer.config, "max_position_embeddings", max_length),
            tokenizer.model_max_length,
        )
        if max_length > limit:
            raise InputError(f"model.max_length={max_length}, but {self.name} reads {limit} tokens")
        if hasattr(transformer, "pooler"):
            transformer.pooler = None
        for module in transformer.modules():
            if isinstance(module, nn.Dropout):
                module.p = self.dropout
        _finish_first_token_only(transformer)
        return transformer.train(), Reader(tokenizer, max_length, self.evidence_first)


class Branch(nn.Module):
    def __init__(self, transformer: Any, reader: Reader, classes: int) -> None:
        super().__init__()
        self.transformer, self.reader = transformer, reader
        self.head = nn.Linear(transformer.config.hidden_size, classes)

    def forward(self, tokens: Tokens, rows: Tensor) -> Tensor:
        """The logits of these rows, [rows, classes]."""
        sequences, of_row = tokens.of_row[rows].unique(return_inverse=True)
        return self._encode(tokens, sequences)[of_row]

    @torch.no_grad()
    def all_logits(self, tokens: Tokens, rank: int = 0, ranks: int = 1) -> Tensor:
        """Every row's logits. Those of other ranks are zero, so the sum over ranks is whole."""
        device = self.head.weight.device
        logits = torch.zeros(len(tokens.lengths), self.head.out_features, device=device)
        longest_first = tokens.lengths.argsort(descending=True, stable=True)[rank::ranks]
        budget = TOKENS_PER_BATCH * (1 if device.type == "cpu" else 8)
        batches = []
        while len(longest_first):
            size = max(budget // int(tokens.lengths[longest_first[0]]), 1)
            batches.append(longest_first[:size])
            longest_first = longest_first[size:]
        for sequences in track(batches, "Scoring", len(batches)):
            logits[sequences] = self._encode(tokens, sequences)
        return logits[tokens.of_row]

    def save(self, folder: Path) -> None:
        self.transformer.save_pretrained(folder)
        self.reader.tokenizer.save_pretrained(folder)

    def _encode(self, tokens: Tokens, sequences: Tensor) -> Tensor:
        device = self.head.weight.device
        inputs = {name: value.to(device) for name, value in tokens.batch(sequences).items()}
        return self.head(self.transformer(**inputs).last_hidden_state[:, 0]).float()


def _finish_first_token_only(transformer: Any) -> None:
    """After the last attention, only the first token reaches the head, so skip the others."""
    with suppress(AttributeError):  # Other layouts than BERT's compute every token.
        transformer.encoder.layer[-1].attention.output.register_forward_pre_hook(
            lambda _, states: tuple(state[:, :1] for state in states)
        )
