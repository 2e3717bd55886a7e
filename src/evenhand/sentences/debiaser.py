"""A fitted eraser between two scalings to unit length, and its file."""

from dataclasses import dataclass
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from evenhand.erasure import AnyEraser, eraser_of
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
        folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: each.contiguous().clone() for name, each in vars(self.eraser).items()}
        save_file(tensors, folder / TENSORS)

    @classmethod
    def load(cls, folder: Path, strength: float) -> Debiaser:
        # Copies are aligned in memory, so their products round as they did in the run.
        tensors = {name: each.clone() for name, each in load_file(folder / TENSORS).items()}
        return cls(eraser_of(tensors), strength)
