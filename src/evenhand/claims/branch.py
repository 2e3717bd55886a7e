"""A branch: a stock sequence classifier, and its reader of text."""

import copy
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from evenhand.claims.packed import can_pack, packed_logits
from evenhand.claims.tokens import Reader, Tokens
from evenhand.console import track
from evenhand.onednn import OneDnnLayers

NOTE = "evenhand"  # The key of a saved config that says what the classifier reads.
TOKENS_PER_BATCH = 4096


class Branch(nn.Module):
    """`model` is transformers' classifier, with a logit for each of `classes`."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.has_kept_head = model, False
        self.new_weights: set[str] = set()  # Those of `model` that were not pretrained.

    def prepare(
        self, part: str, reader: Reader, classes: list[str], lr: float | None, dropout: float
    ) -> None:
        self.part, self.reader, self.classes = part, reader, classes
        self.lr = lr or usual_rate(self.model.config.hidden_size)
        if getattr(self.model.config, "pad_token_id", None) is None:
            self.model.config.pad_token_id = reader.padding
        for module in self.train().modules():
            if isinstance(module, nn.Dropout):
                module.p = dropout

    @property
    def transformer(self) -> Any:
        """The encoder under the head."""
        return self.model.base_model

    def share_transformer(self, other: Branch) -> None:
        setattr(self.model, self.model.base_model_prefix, other.transformer)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The logits, [rows, classes], from a tokenizer's tensors, [texts, tokens].

        If rows share a text, `inputs["of_row"]` names each row's.
        """
        tensors = {name: value for name, value in inputs.items() if name != "of_row"}
        if self.training or "attention_mask" not in tensors:
            logits = self._encode(tensors)
        else:
            lengths = tensors["attention_mask"].sum(1).cpu()

            def trimmed(texts: Tensor) -> dict[str, Tensor]:
                return {k: v[texts, : int(lengths[texts].max())] for k, v in tensors.items()}

            logits = self._encode_by_length(lengths, trimmed)
        return logits[inputs["of_row"]] if "of_row" in inputs else logits

    @torch.no_grad()
    def all_logits(self, tokens: Tokens) -> Tensor:
        """The logits of every row of a set."""
        return self._encode_by_length(tokens.lengths, tokens.batch)[tokens.of_row]

    def save(self, folder: Path) -> None:
        """With `truncation=True`, the saved tokenizer cuts a text at the length that we do."""
        tokenizer = copy.copy(self.reader.tokenizer)
        note = {"part": self.part, "evidence_first": self.reader.evidence_first}
        setattr(self.model.config, NOTE, note | {"token_limit": tokenizer.model_max_length})
        tokenizer.model_max_length = self.reader.max_length
        self.model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)

    def _encode_by_length(
        self, lengths: Tensor, inputs_of: Callable[[Tensor], dict[str, Tensor]]
    ) -> Tensor:
        """Encode texts of similar length together, so that little of the work is on padding."""
        budget = TOKENS_PER_BATCH * (1 if next(self.parameters()).is_cpu else 8)
        order = waiting = lengths.argsort(descending=True, stable=True)
        batches = []
        while len(waiting):
            size = max(budget // int(lengths[waiting[0]]), 1)
            batches.append(waiting[:size])
            waiting = waiting[size:]
        steps = track(batches, "Scoring", len(batches))
        return torch.cat([self._encode(inputs_of(texts)) for texts in steps])[order.argsort()]

    def _encode(self, tensors: dict[str, Tensor]) -> Tensor:
        weights = next(self.parameters())
        inputs = {name: value.to(weights.device) for name, value in tensors.items()}
        # Checkpointing would compute the layers again outside the context, and in another way.
        with nullcontext() if self.transformer.is_activation_checkpointing else OneDnnLayers():
            if can_pack(self.model, inputs):
                return packed_logits(self.model, inputs).to(weights.dtype)
            return self.model(**inputs).logits.to(weights.dtype)


def usual_rate(width: int) -> float:
    """A power law through the rates that suit BERT's smallest size and its base size."""
    return float(f"{4e-4 * min(128 / width, 1) ** 1.67:.1e}")
