"""A fitted eraser as named tensors, and those as a file."""

from dataclasses import fields
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from evenhand.erasure.nonlinear import Transport
from evenhand.subspace import Eraser

AnyEraser = Eraser | Transport


def eraser_of(tensors: dict[str, Tensor]) -> AnyEraser:
    """The eraser whose `vars` are among these tensors."""
    kind = Transport if "knots" in tensors else Eraser
    return kind(**{each.name: tensors[each.name] for each in fields(kind)})


def save_tensors(tensors: dict[str, Tensor], file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    # The format refuses tensors that share memory, as those of a projection do.
    save_file({name: each.contiguous().clone() for name, each in tensors.items()}, file)


def load_tensors(file: Path) -> dict[str, Tensor]:
    # Copies are aligned in memory, so their products round as they did in the run.
    return {name: each.clone() for name, each in load_file(file).items()}
