"""The branches of format 1: a bare encoder, with a linear head that is stored beside its folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn

from evenhand.claims.branch import Branch
from evenhand.exports import MANIFEST

HEADS = "heads.safetensors"


@dataclass
class StoredHead:
    layer: nn.Linear
    labels: list[str]
    note: dict[str, Any]


class LinearHeadModel(nn.Module):
    """Answers as a sequence classifier does, from the first token."""

    base_model_prefix = "base_model"

    def __init__(self, encoder: Any, head: nn.Linear) -> None:
        super().__init__()
        self.base_model, self.head, self.config = encoder, head, encoder.config
        if hasattr(encoder, "pooler"):
            encoder.pooler = None

    def forward(self, **inputs: Tensor) -> Any:
        return SimpleNamespace(logits=self.head(self.base_model(**inputs).last_hidden_state[:, 0]))

    def save_pretrained(self, folder: Path) -> None:
        self.base_model.save_pretrained(folder)


class LinearHeadBranch(Branch):
    def __init__(self, encoder: Any, head: nn.Linear) -> None:
        super().__init__(LinearHeadModel(encoder, head))

    def head_weights(self) -> dict[str, Tensor]:
        return self.model.head.state_dict(prefix=_prefix(self.part))


def stored_head(folder: Path, part: str) -> StoredHead | None:
    """The head of a branch's folder, if it has one of this kind."""
    if not (folder.parent / HEADS).exists() or not (folder.parent / MANIFEST).exists():
        return None
    tensors = load_file(folder.parent / HEADS)
    manifest = json.loads((folder.parent / MANIFEST).read_bytes())
    owner = part if manifest["branches"].get(part) == folder.name else folder.name
    weights = {key: tensors.get(_prefix(owner) + key) for key in ("weight", "bias")}
    if weights["weight"] is None:
        return None
    layer = nn.Linear(weights["weight"].shape[1], len(manifest["classes"]))
    layer.load_state_dict(weights)
    note = {"part": owner, "evidence_first": manifest["evidence_first"]}
    return StoredHead(layer, manifest["classes"], note)


def _prefix(part: str) -> str:
    return f"branches.{part}.head."
