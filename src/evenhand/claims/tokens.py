"""Token ids for a whole set. Each distinct text is tokenised once, and a batch is one gather."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from evenhand.errors import InputError

UNREADABLE_SHARE = 0.5
BYTES_AT_ONCE = 250_000  # A tokenizer's record of a text is far larger than its ids.


@dataclass
class Tokens:
    """Distinct token sequences, end to end. `of_row` names each row's sequence."""

    ids: Tensor
    lengths: Tensor
    second_starts: Tensor | None  # Where token type 1 begins, for the encoders that have types.
    of_row: Tensor
    padding: int
    truncated_rows: int

    def __post_init__(self) -> None:
        self.starts = self.lengths.cumsum(0) - self.lengths

    def inputs(self, rows: Tensor) -> dict[str, Tensor]:
        """What a branch takes for these rows: each distinct text once, and `of_row`."""
        sequences, of_row = self.of_row[rows].unique(return_inverse=True)
        return self.batch(sequences) | {"of_row": of_row}

    def batch(self, sequences: Tensor) -> dict[str, Tensor]:
        """An encoder's inputs, padded to the longest of these sequences."""
        lengths = self.lengths[sequences, None]
        positions = torch.arange(int(lengths.max()))
        mask = positions < lengths
        ids = self.ids[(self.starts[sequences, None] + positions) * mask]
        inputs = {"input_ids": ids.where(mask, self.padding).long(), "attention_mask": mask.long()}
        if self.second_starts is not None:
            is_second = positions >= self.second_starts[sequences, None]
            inputs["token_type_ids"] = (is_second & mask).long()
        return inputs


class Reader:
    """A tokenizer, with the special tokens that it puts around one text or a pair."""

    def __init__(self, tokenizer: Any, max_length: int, evidence_first: bool) -> None:
        self.tokenizer, self.max_length, self.evidence_first = tokenizer, max_length, evidence_first
        self.padding = tokenizer.pad_token_id or 0
        self.order = ["evidence", "claim"] if evidence_first else ["claim", "evidence"]
        self.backend = tokenizer.backend_tokenizer
        self.backend.no_padding()
        self.backend.no_truncation()
        self.seen = pl.DataFrame(schema={"text": pl.String, "ids": pl.List(pl.Int32)})

    def read(self, frame: pl.DataFrame, part: str, source: str | None = None) -> Tokens:
        """The tokens of each row's `claim`, `evidence` or `pair`.

        If the rows have a `source`, text that is unreadable is refused.
        """
        columns = self.order if part == "pair" else [part]
        distinct = frame.select(columns).unique(maintain_order=True).with_row_index("sequence")
        of_row = frame.join(distinct, on=columns, maintain_order="left")["sequence"]
        texts = pl.DataFrame({column: self._ids(distinct[column]) for column in columns})
        if source:
            for column in columns:
                self._require_readable(distinct[column], texts[column], source)
        specials, typed_from = self._template(len(columns))
        room = self.max_length - sum(map(len, specials))
        kept = _truncated(texts, room)
        pieces = [pl.lit(specials[0], pl.List(pl.Int32))]
        for column, following in zip(columns, specials[1:], strict=True):
            pieces += [pl.col(column), pl.lit(following, pl.List(pl.Int32))]
        sequences = kept.select(pl.concat_list(pieces)).to_series()
        is_cut = texts.select(pl.sum_horizontal(pl.all().list.len()) > room).to_series()
        first_lengths = kept[:, 0].list.len().to_torch()
        return Tokens(
            ids=sequences.explode().to_torch(),
            lengths=sequences.list.len().to_torch(),
            second_starts=None if typed_from is None else first_lengths + typed_from,
            of_row=of_row.to_torch(),
            padding=self.padding,
            truncated_rows=int(is_cut.gather(of_row).sum()),
        )

    def forget(self) -> None:
        """Drop the ids that are kept for the other branches of the same set."""
        self.seen = self.seen.clear()

    def _require_readable(self, texts: pl.Series, ids: pl.Series, source: str) -> None:
        flat = ids.filter(texts.is_first_distinct()).explode().drop_nulls().to_numpy()
        unknown = np.mean(flat == self.tokenizer.unk_token_id) if len(flat) else (texts != "").any()
        if unknown > UNREADABLE_SHARE:
            raise InputError(
                f"{source}: the tokenizer does not know {unknown:.0%} of the {texts.name} text; "
                "for other languages than English, train with encoder=multilingual"
            )

    def _ids(self, texts: pl.Series) -> pl.Series:
        new = texts.unique().to_frame("text").join(self.seen, on="text", how="anti")
        portion = pl.col("text").str.len_bytes().cast(pl.Int64).cum_sum() // BYTES_AT_ONCE
        for _, some in new.group_by(portion.alias("portion")):
            self.seen = self.seen.vstack(some.with_columns(ids=self._encode(some["text"])))
        return texts.to_frame("text").join(self.seen, on="text", maintain_order="left")["ids"]

    def _encode(self, texts: pl.Series) -> pl.Series:
        starts = [_first_words(text, 2 * self.max_length) for text in texts]
        ids = [
            each.ids for each in self.backend.encode_batch_fast(starts, add_special_tokens=False)
        ]
        owners = np.repeat(np.arange(len(ids)), list(map(len, ids)))
        flat = pl.DataFrame({"text": owners, "id": np.fromiter(chain(*ids), np.int32, len(owners))})
        lists = flat.group_by("text").agg(pl.col("id").head(self.max_length))
        every = pl.int_range(len(ids), eager=True).to_frame("text")
        return every.join(lists, on="text", how="left", maintain_order="left")["id"].fill_null([])

    def _template(self, count: int) -> tuple[list[list[int]], int | None]:
        """The special tokens before, between and after the texts, and how many are of type 0."""
        probe = self.tokenizer(*["a"] * count)
        specials: list[list[int]] = [[] for _ in range(count + 1)]
        gap = 0
        for token, text in zip(probe["input_ids"], probe.sequence_ids(), strict=True):
            if text is None:
                specials[gap].append(token)
            else:
                gap = text + 1
        types = probe.get("token_type_ids", [])
        return specials, types.index(1) - probe.sequence_ids().count(0) if 1 in types else None


def truncation_note(cut: int, rows: int, max_length: int) -> str:
    share = f"{cut:,} of {rows:,} rows ({cut / rows:.1%})"
    return f"{share} are truncated to model.max_length={max_length} tokens"


def _first_words(text: str, count: int) -> str:
    """A word is at least one token, so the rest of a long text would be cut anyway."""
    words = text.split(maxsplit=count)
    return text[: -len(words[count])] if len(words) > count else text


def _truncated(texts: pl.DataFrame, room: int) -> pl.DataFrame:
    """Cut the evidence before the claim."""
    if texts.width == 1:
        return texts.select(pl.all().list.head(room))
    texts = texts.with_columns(pl.col("claim").list.head(room))
    left = room - pl.col("claim").list.len().cast(pl.Int64)
    return texts.with_columns(pl.col("evidence").list.head(left))
