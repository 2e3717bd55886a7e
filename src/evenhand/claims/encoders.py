"""A branch: a transformer and a linear head on its first token."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
    """A pretrained transformer, and the settings that suit it.

    Args:
        name: A name on the Hugging Face hub, or a local folder.
        evidence_first: The order of a pair that models trained on NLI expect.
    """

    name: str
    lr: Positive = 2e-5
    dropout: Dropout = 0.0
    evidence_first: bool = False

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
        return transformer.train(), Reader(tokenizer, max_length, self.evidence_first)


class Branch(nn.Module):
    """A transformer, its `reader` of text, and a linear head with a logit for each class."""

    def __init__(self, transformer: Any, reader: Reader, classes: int) -> None:
        super().__init__()
        self.transformer, self.reader = transformer, reader
        self.head = nn.Linear(transformer.config.hidden_size, classes)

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
        self.transformer.save_pretrained(folder)
        self.reader.tokenizer.save_pretrained(folder)

    def _encode_by_length(
        self, lengths: Tensor, inputs_of: Callable[[Tensor], dict[str, Tensor]]
    ) -> Tensor:
        """Encode texts of similar length together, so that little of the work is on padding."""
        budget = TOKENS_PER_BATCH * (1 if self.head.weight.is_cpu else 8)
        order = waiting = lengths.argsort(descending=True, stable=True)
        batches = []
        while len(waiting):
            size = max(budget // int(lengths[waiting[0]]), 1)
            batches.append(waiting[:size])
            waiting = waiting[size:]
        steps = track(batches, "Scoring", len(batches))
        return torch.cat([self._encode(inputs_of(texts)) for texts in steps])[order.argsort()]

    def _encode(self, tensors: dict[str, Tensor]) -> Tensor:
        inputs = {name: value.to(self.head.weight.device) for name, value in tensors.items()}
        with _finishing_first_token_only(self.transformer):
            first_tokens = self.transformer(**inputs).last_hidden_state[:, 0]
        return self.head(first_tokens).to(self.head.weight.dtype)


@contextmanager
def _finishing_first_token_only(transformer: Any) -> Iterator[None]:
    """After the last attention only the first token reaches the head, so skip the others.

    It lasts for one call, and is left out where a hook of the user's would see its effect.
    """
    try:
        encoder = transformer.encoder
        shortened = encoder.layer[-1].attention.output
    except AttributeError:  # Other layouts than BERT's compute every token.
        yield
        return
    observed = transformer, encoder, *encoder.layer[-1].modules()
    if transformer.is_activation_checkpointing or any(each._forward_hooks for each in observed):
        yield
        return
    with shortened.register_forward_pre_hook(lambda _, states: tuple(x[:, :1] for x in states)):
        yield
