"""A module's tensors in a safetensors file, which unlike a checkpoint holds no pickle."""

from collections.abc import Callable
from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from evenhand.errors import InputError

WEIGHTS = "weights.safetensors"
Choice = Callable[[str], bool]


def save_weights(module: nn.Module, file: Path, is_wanted: Choice = bool) -> None:
    save_file(weights_of(module, is_wanted), file)


def weights_of(module: nn.Module, is_wanted: Choice = bool) -> dict[str, Tensor]:
    """Copies of the wanted tensors, as safetensors takes them."""
    tensors = _tensors(module, is_wanted)
    return {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}


def load_weights(module: nn.Module, file: Path, is_wanted: Choice = bool) -> None:
    """Fill each wanted tensor of the module, at the precision that it was saved in."""
    stored, wanted = load_file(file) if file.exists() else {}, _tensors(module, is_wanted)
    for name, tensor in wanted.items():
        if name not in stored or stored[name].shape != tensor.shape:
            raise InputError(f"{file} has no {name} of shape {list(tensor.shape)}")
        tensor.data = stored[name].to(tensor.device)


def _tensors(module: nn.Module, is_wanted: Choice) -> dict[str, Tensor]:
    state = module.state_dict(keep_vars=True).items()
    return {name: value for name, value in state if isinstance(value, Tensor) and is_wanted(name)}
