"""The trained part of every claims method, and its export."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import polars as pl
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from evenhand.claims.encoders import Branch, Encoder
from evenhand.claims.fusion import Fusion
from evenhand.claims.reading import Columns
from evenhand.claims.tokens import Tokens
from evenhand.exports import write_manifest

HEADS = "heads.safetensors"


class Network(nn.Module):
    """Branches over the `pair`, the `claim` or the `evidence`. The fusion or the first decides."""

    def __init__(
        self,
        encoders: dict[str, Encoder],
        classes: list[str],
        max_length: int,
        fusion: Fusion | None = None,
        shared: bool = False,
    ) -> None:
        super().__init__()
        self.encoders, self.classes, self.max_length = encoders, classes, max_length
        self.fusion, self.shared = fusion, shared
        self.blocked = nn.Parameter(torch.zeros(()), requires_grad=False)
        branches: dict[str, Branch] = {}
        readers: dict[str, Any] = {}
        for part, encoder in encoders.items():
            if not (shared and branches):
                transformer, reader = encoder.load(max_length)
            branches[part] = Branch(
                transformer, readers.setdefault(encoder.name, reader), len(classes)
            )
        self.branches: Any = nn.ModuleDict(branches)

    def tokenize(self, frame: pl.DataFrame, source: str) -> dict[str, Tokens]:
        for reader in {branch.reader for branch in self.branches.values()}:
            reader.require_readable(frame, source)
        return {part: branch.reader.read(frame, part) for part, branch in self.branches.items()}

    def forward(self, tokens: dict[str, Tokens], rows: Tensor) -> dict[str, Tensor]:
        return {part: branch(tokens[part], rows) for part, branch in self.branches.items()}

    def all_logits(
        self, tokens: dict[str, Tokens], rank: int = 0, ranks: int = 1
    ) -> dict[str, Tensor]:
        return {
            part: branch.all_logits(tokens[part], rank, ranks)
            for part, branch in self.branches.items()
        }

    def scores(self, logits: dict[str, Tensor]) -> dict[str, Tensor]:
        """Each class's effects or probability. The largest of the last kind is the verdict."""
        if self.fusion:
            # In single precision a confident row's effects all round to zero.
            doubles = {part: value.double() for part, value in logits.items()}
            return self.fusion.effects(doubles, self.blocked.detach().cpu().double())
        return {"p": next(iter(logits.values())).softmax(1)}

    def verdicts(self, logits: dict[str, Tensor]) -> Tensor:
        return [*self.scores(logits).values()][-1].argmax(1)

    def table(self, logits: dict[str, Tensor]) -> pl.DataFrame:
        """The verdict and the scores, one row for each row of the logits."""
        names, scores = pl.Series(self.classes), self.scores(logits)
        columns = {"verdict": names.gather(self.verdicts(logits).numpy())}
        if self.fusion:
            columns["verdict_te"] = names.gather(scores["te"].argmax(1).numpy())
        for kind, values in scores.items():
            for name, column in zip(self.classes, values.T, strict=True):
                columns[f"{kind}_{name.lower().replace(' ', '_')}"] = pl.Series(column.numpy())
        return pl.DataFrame(columns)

    def save(self, folder: Path, columns: Columns) -> None:
        """Write the branches that the verdict needs."""
        parts = list(self.branches)[: None if self.fusion else 1]
        folders = {part: parts[0] if self.shared else part for part in parts}
        for part in set(folders.values()):
            self.branches[part].save(folder / part)
        heads = {k: v for k, v in self.state_dict().items() if ".transformer." not in k}
        save_file(
            {k: v for k, v in heads.items() if k == "blocked" or k.split(".")[1] in parts},
            folder / HEADS,
        )
        write_manifest(
            folder,
            "claims",
            branches=folders,
            classes=self.classes,
            max_length=self.max_length,
            evidence_first=self.encoders[parts[0]].evidence_first,
            fusion=self.fusion and self.fusion.name,
            columns=asdict(columns),
        )

    @classmethod
    def load(cls, folder: Path, manifest: dict[str, Any]) -> "Network":
        encoders = {
            part: Encoder(str(folder / name), evidence_first=manifest["evidence_first"])
            for part, name in manifest["branches"].items()
        }
        fusion = Fusion(manifest["fusion"]) if manifest["fusion"] else None
        network = cls(encoders, manifest["classes"], manifest["max_length"], fusion)
        missing = network.load_state_dict(load_file(folder / HEADS), strict=False).missing_keys
        if heads := [name for name in missing if ".transformer." not in name]:
            raise KeyError(f"{HEADS} lacks {heads[0]}")
        return network.eval()
