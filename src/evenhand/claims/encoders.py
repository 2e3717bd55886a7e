"""What a branch starts from: a model on the hub, a folder, or a finished run."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
lazy from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from evenhand.claims.branch import NOTE, Branch
from evenhand.claims.heads import fit_head, head_labels
from evenhand.claims.labels import Label, in_order
from evenhand.claims.linear_head import LinearHeadBranch, stored_head
from evenhand.claims.tokens import Reader
from evenhand.errors import InputError
from evenhand.exports import MANIFEST, model_folder_of, read_manifest
from evenhand.files.hub import NO_REMOTE_CODE, model_folder, quiet_transformers
from evenhand.ranges import Dropout, Positive

LONGEST_TEXT = 512


@dataclass
class Encoder:
    """A pretrained transformer, and the settings that suit it.

    Args:
        name: A name on the Hugging Face hub, a local folder, or the folder of a finished run.
        lr: By default it follows from the width: 4e-4 at 128, and 2e-5 at 768.
        evidence_first: The order of a pair. By default a run keeps its own, a model with a head
            for verdicts reads the evidence first, as in NLI, and any other the claim.
        labels: What the outputs of its head mean, if its config does not say.
    """

    name: str
    lr: Positive | None = None
    dropout: Dropout = 0.0
    evidence_first: bool | None = None
    labels: list[Label] | None = None

    def run_folder(self) -> Path | None:
        """The `model/` folder, if the name is that of a run."""
        path = Path(self.name).expanduser()
        is_run = any((path / name).exists() for name in ("result.json", MANIFEST))
        return model_folder_of(path) if is_run else None

    def folder(self, part: str) -> Path:
        if (run := self.run_folder()) is None:
            return model_folder(self.name)
        branches = json.loads((run / MANIFEST).read_bytes()).get("branches")
        if not branches:
            raise InputError(f"{self.name} is not a run of a claims model with an encoder")
        return run / branches.get(part, next(iter(branches.values())))

    def branch(
        self, part: str, classes: list[str] | None, max_length: int | None, is_silent: bool = False
    ) -> Branch:
        """A classifier of the `pair`, the `claim` or the `evidence`.

        Args:
            classes: The labels of its logits; None takes those of its head.
            max_length: The most tokens that it reads; None is as many as it can.
            is_silent: Whether a new head starts by giving every class 0.
        """
        if run := self.run_folder():
            read_manifest(run)
        folder = self.folder(part)
        linear_head = stored_head(folder, part)
        model, tokenizer, missing = self._load(folder, is_bare=linear_head is not None)
        note = linear_head.note if linear_head else getattr(model.config, NOTE, {})
        known = None
        if note.get("part", "pair") == part:
            known = linear_head.labels if linear_head else head_labels(model, missing, self.labels)
        if not (classes or known):
            raise InputError(
                f"{self.name} has no head for verdicts on the {part}, so it needs training; "
                "if its head's outputs are unnamed, name them in encoder.labels"
            )
        is_evidence_first = self.evidence_first
        if is_evidence_first is None:
            is_evidence_first = note.get("evidence_first", bool(known))
        length = self._length(model, tokenizer, note, max_length)
        reader = Reader(tokenizer, length, is_evidence_first)
        branch = LinearHeadBranch(model, linear_head.layer) if linear_head else Branch(model)
        branch.prepare(part, reader, classes or in_order(known or []), self.lr, self.dropout)
        branch.new_weights = missing | fit_head(branch, known, is_silent)
        return branch

    def _load(self, folder: Path, is_bare: bool) -> tuple[Any, Any, set[str]]:
        """The model, its tokenizer, and the names of the weights that the folder lacks."""
        quiet_transformers()
        try:
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            kind = AutoModel if is_bare else AutoModelForSequenceClassification
            model, report = kind.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True, **NO_REMOTE_CODE
            )
        except Exception as error:  # Each of the files has a parser with errors of its own.
            raise InputError(f"{self.name} cannot be loaded as an encoder: {error}") from None
        return model, tokenizer, set(report["missing_keys"])

    def _length(self, model: Any, tokenizer: Any, note: dict[str, Any], wanted: int | None) -> int:
        usual = min(tokenizer.model_max_length, LONGEST_TEXT)  # For a run, the length it had.
        tokenizer.model_max_length = note.get("token_limit", tokenizer.model_max_length)
        positions = getattr(model.config, "max_position_embeddings", tokenizer.model_max_length)
        limit = min(positions, tokenizer.model_max_length)
        if wanted and wanted > limit:
            raise InputError(f"model.max_length={wanted}, but {self.name} reads {limit} tokens")
        return wanted or min(usual, limit)
