"""Work that depends only on constant tensors, such as a graph's edges, is done once."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

_values = WeakIdKeyDictionary()


def memoized[T](
    name: str, tensors: Sequence[Tensor | None], build: Callable[[], T], key: Hashable = None
) -> T:
    """What `build` returned before, if the tensors are the same, unchanged, and so is the key.

    The value lives as long as the first tensor, so it must not refer to that tensor. No module
    holds it, and other data can never be given a stale one.
    """
    present = [tensor for tensor in tensors if tensor is not None]
    if any(tensor.requires_grad or tensor.is_inference() for tensor in present):
        return build()  # Nothing would tell that such a tensor has changed.
    slots: dict[str, Any] = _values.setdefault(present[0], {})
    stamp = key, [(id(tensor), tensor._version) for tensor in present]
    old_stamp, sources, value = slots.pop(name, (None, [], None))
    if stamp != old_stamp or any(source() is None for source in sources):
        del value
        with torch.inference_mode(False), torch.no_grad():  # Training may use it later.
            value = build()
    slots[name] = stamp, [weakref.ref(tensor) for tensor in present], value
    return value
