"""The trained part of every claims method, and its export."""

from pathlib import Path
from typing import Any

import polars as pl
import torch
from torch import Tensor, nn

from evenhand.claims.encoders import Branch, Encoder
from evenhand.claims.fusion import Fusion, FusionLike, effects
from evenhand.claims.tokens import Reader, Tokens
from evenhand.specs import from_spec
from evenhand.weights import load_weights, save_weights

HEADS = "heads.safetensors"
Inputs = dict[str, dict[str, Tensor]]  # For each branch, its encoder's keyword arguments.


class Network(nn.Module):
    """Branches over the `pair`, the `claim` or the `evidence`.

    Args:
        encoders: One for each branch. With no fusion, the first branch gives the verdict.
        classes: The labels, in the order of the logits.
        max_length: The most tokens that a branch reads.
        fusion: Joins the three branches, for counterfactual inference.
        shared: Whether all branches use the first one's transformer.
    """

    def __init__(
        self,
        encoders: dict[str, Encoder],
        classes: list[str],
        max_length: int,
        fusion: FusionLike | None = None,
        shared: bool = False,
    ) -> None:
        super().__init__()
        self.encoders, self.classes, self.max_length = encoders, classes, max_length
        self.fusion, self.shared, self.first_part = fusion, shared, next(iter(encoders))
        self.blocked = nn.Parameter(torch.zeros(()), requires_grad=False)
        branches: dict[str, Branch] = {}
        readers: dict[str, Reader] = {}  # Branches that share one tokenise each text once.
        for part, encoder in encoders.items():
            if part == self.first_part or not shared:
                transformer, reader = encoder.load(max_length)
            reader = readers.setdefault(encoder.name, reader)
            branches[part] = Branch(transformer, reader, len(classes))
        self.branches: Any = nn.ModuleDict(branches)

    def tokenize(self, frame: pl.DataFrame, source: str | None = None) -> dict[str, Tokens]:
        """A whole set's tokens. If the set has a `source`, text that is unreadable is refused."""
        if source:
            for reader in {branch.reader for branch in self.branches.values()}:
                reader.require_readable(frame, source)
        return {part: branch.reader.read(frame, part) for part, branch in self.branches.items()}

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        """Each branch's logits, [rows, classes]."""
        return {part: branch(inputs[part]) for part, branch in self.branches.items()}

    def all_logits(self, tokens: dict[str, Tokens]) -> dict[str, Tensor]:
        """The same for a whole set, in which each distinct text is encoded once."""
        return {part: branch.all_logits(tokens[part]) for part, branch in self.branches.items()}

    def scores(self, logits: dict[str, Tensor], blocked: Tensor | None = None) -> dict[str, Tensor]:
        """Each class's `te`, `nde` and `tie`, or with no fusion its probability `p`."""
        if self.fusion is None:
            return {"p": logits[self.first_part].softmax(1)}
        return effects(self.fusion, logits, self.blocked if blocked is None else blocked)

    def table(self, scores: dict[str, Tensor]) -> pl.DataFrame:
        """The verdict and the scores, one row for each of theirs."""
        names, scores = pl.Series(self.classes), {k: v.cpu() for k, v in scores.items()}
        columns = {"verdict": names.gather(deciding(scores).argmax(1).numpy())}
        if "te" in scores:
            columns["verdict_te"] = names.gather(scores["te"].argmax(1).numpy())
        for kind, values in scores.items():
            for name, column in zip(self.classes, values.T, strict=True):
                columns[f"{kind}_{name.lower().replace(' ', '_')}"] = pl.Series(column.numpy())
        return pl.DataFrame(columns)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights. Returns what the manifest needs, apart from the fusion."""
        folders = {part: self.first_part if self.shared else part for part in self.branches}
        for part in set(folders.values()):
            self.branches[part].save(folder / part)
        save_weights(self, folder / HEADS, _is_outside_the_encoders)
        return {
            "branches": folders,
            "classes": self.classes,
            "max_length": self.max_length,
            "evidence_first": self.encoders[self.first_part].evidence_first,
        }

    def load_heads(self, folder: Path) -> None:
        load_weights(self, folder / HEADS, _is_outside_the_encoders)

    @classmethod
    def load(cls, folder: Path, manifest: dict[str, Any]) -> "Network":
        """The branches of an export that its verdict needs."""
        stored, encoders = manifest["fusion"], exported_encoders(folder, manifest)
        # Format 1 has the name of one of the two fusions.
        fusion = Fusion(stored) if isinstance(stored, str) else from_spec(stored, "fusion")  # type: ignore[arg-type]
        if fusion is None:
            encoders = dict([next(iter(encoders.items()))])
        network = cls(encoders, manifest["classes"], manifest["max_length"], fusion)
        network.load_heads(folder)
        return network.float().eval()


def exported_encoders(folder: Path, manifest: dict[str, Any]) -> dict[str, Encoder]:
    return {
        part: Encoder(str(folder / name), evidence_first=manifest["evidence_first"])
        for part, name in manifest["branches"].items()
    }


def deciding(scores: dict[str, Tensor]) -> Tensor:
    """The scores whose largest is the verdict."""
    return scores["tie"] if "tie" in scores else scores["p"]


def _is_outside_the_encoders(name: str) -> bool:
    return not (name.startswith("branches.") and ".transformer." in name)
