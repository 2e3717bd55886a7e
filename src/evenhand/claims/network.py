"""The trained part of every claims method, and its export."""

from pathlib import Path
from typing import Any

import polars as pl
import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from evenhand.claims.branch import Branch
from evenhand.claims.direct_effect import with_share
from evenhand.claims.encoders import Encoder
from evenhand.claims.fusion import Fusion, FusionLike, effects
from evenhand.claims.linear_head import HEADS, LinearHeadBranch
from evenhand.claims.scores import Scores
from evenhand.claims.tokens import Reader, Tokens
from evenhand.specs import from_spec
from evenhand.weights import load_weights, weights_of

Inputs = dict[str, dict[str, Tensor]]  # For each branch, its encoder's keyword arguments.


class Network(nn.Module):
    """Branches over the `pair`, the `claim` or the `evidence`.

    Args:
        encoders: One for each branch. With no fusion, the first branch gives the verdict.
        classes: The labels, in the order of the logits; None takes those of the first head.
        max_length: The most tokens that a branch reads; None is as many as it can.
        fusion: Joins the three branches, for counterfactual inference.
        shared: Whether all branches use the first one's transformer.
    """

    def __init__(
        self,
        encoders: dict[str, Encoder],
        classes: list[str] | None,
        max_length: int | None,
        fusion: FusionLike | None = None,
        shared: bool = False,
    ) -> None:
        super().__init__()
        self.encoders, self.fusion, self.first_part = encoders, fusion, next(iter(encoders))
        self.blocked = nn.Parameter(torch.zeros(()), requires_grad=False)
        self.direct_effect = nn.Buffer(torch.ones(()))
        first = encoders[self.first_part].branch(self.first_part, classes, max_length)
        self.classes, self.max_length = first.classes, first.reader.max_length
        self.prior = nn.Buffer(torch.zeros(len(self.classes)))  # Log frequencies in training.
        self.branches: Any = nn.ModuleDict({self.first_part: first})
        # Branches that share a reader tokenise each text once.
        readers: dict[str, Reader] = {encoders[self.first_part].name: first.reader}
        for part, encoder in list(encoders.items())[1:]:
            branch = encoder.branch(part, self.classes, max_length, is_silent=True)
            if not encoder.run_folder():  # A run's branches can each have their own tokenizer.
                branch.reader = readers.setdefault(encoder.name, branch.reader)
            if shared:
                branch.share_transformer(first)
            self.branches[part] = branch

    @property
    def first(self) -> Branch:
        return self.branches[self.first_part]

    def tokenize(self, frame: pl.DataFrame, source: str | None = None) -> dict[str, Tokens]:
        """A whole set's tokens. If the set has a `source`, text that is unreadable is refused."""
        tokens = {
            part: branch.reader.read(frame, part, source) for part, branch in self.branches.items()
        }
        for branch in self.branches.values():
            branch.reader.forget()
        return tokens

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        """Each branch's logits, [rows, classes]."""
        return {part: branch(inputs[part]) for part, branch in self.branches.items()}

    def all_logits(self, tokens: dict[str, Tokens]) -> dict[str, Tensor]:
        """The same for a whole set, in which each distinct text is encoded once."""
        return {part: branch.all_logits(tokens[part]) for part, branch in self.branches.items()}

    def scores(self, logits: dict[str, Tensor]) -> Scores:
        """Each class's `te`, `nde` and `tie`, or with no fusion its probability `p`."""
        if self.fusion is None:
            return {"p": logits[self.first_part].softmax(1)}
        whole = effects(self.fusion, logits, self.blocked)
        return with_share(whole, float(self.direct_effect), self.prior)

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the weights. Returns what the manifest needs, apart from the fusion."""
        others = weights_of(self, _is_stored_apart)
        for part, branch in self.branches.items():
            branch.save(folder / part)
            if isinstance(branch, LinearHeadBranch):
                others |= branch.head_weights()
        save_file(others, folder / HEADS)
        return {
            "branches": {part: part for part in self.branches},
            "classes": self.classes,
            "max_length": self.max_length,
            "evidence_first": self.first.reader.evidence_first,
            "direct_effect": float(self.direct_effect),
            "prior": self.prior.tolist(),
        }

    def load_rest(self, folder: Path, manifest: dict[str, Any]) -> None:
        """Take all of an export that is not in its branches."""
        load_weights(self, folder / HEADS, _is_stored_apart)
        self.load_direct_effect(manifest)

    def load_direct_effect(self, manifest: dict[str, Any]) -> None:
        """Format 1 always subtracts all of it."""
        if "direct_effect" in manifest and manifest["classes"] == self.classes:
            self.direct_effect.fill_(manifest["direct_effect"])
            self.prior.copy_(torch.tensor(manifest["prior"]))

    @classmethod
    def load(cls, folder: Path, manifest: dict[str, Any]) -> Network:
        """The branches of an export that its verdict needs."""
        stored, encoders = manifest["fusion"], exported_encoders(folder, manifest)
        # Format 1 has the name of one of the two fusions.
        fusion = Fusion(stored) if isinstance(stored, str) else from_spec(stored, "fusion")  # type: ignore[arg-type]
        if fusion is None:
            encoders = dict([next(iter(encoders.items()))])
        network = cls(encoders, manifest["classes"], manifest["max_length"], fusion)
        network.load_rest(folder, manifest)
        return network.float().eval()


def exported_encoders(folder: Path, manifest: dict[str, Any]) -> dict[str, Encoder]:
    return {part: Encoder(str(folder / name)) for part, name in manifest["branches"].items()}


def _is_stored_apart(name: str) -> bool:
    """Neither in a branch's folder nor in the manifest."""
    return not name.startswith("branches.") and name not in ("direct_effect", "prior")
