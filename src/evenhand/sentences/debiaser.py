"""A fitted eraser between two scalings to unit length, and its file."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor
from torch.nn.functional import normalize

from evenhand.erasure.storage import AnyEraser, eraser_of, load_tensors, save_tensors
from evenhand.errors import InputError

TENSORS, ENCODER = "eraser.safetensors", "encoder"  # In a run's model/ folder.


@dataclass
class Debiaser:
    eraser: AnyEraser
    strength: float

    def __call__(self, vectors: Tensor) -> Tensor:
        if vectors.ndim != 2 or vectors.shape[1] != self.width():
            raise InputError(
                f"the vectors have {vectors.shape[-1]} dimensions, "
                f"and the run was fitted on {self.width()}"
            )
        return normalize(self.eraser(normalize(vectors), self.strength))

    def width(self) -> int:
        return self.eraser.width()

    def save(self, folder: Path) -> None:
        save_tensors(vars(self.eraser), folder / TENSORS)

    @classmethod
    def load(cls, folder: Path, strength: float) -> Debiaser:
        return cls(eraser_of(load_tensors(folder / TENSORS)), strength)
