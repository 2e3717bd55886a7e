"""Loading the libraries, which is most of a short job's time."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

MANY_MODULES = 100
DOMAINS = ("audio", "detection", "image", "multimodal", "text")
# For each package, the parts of it that few jobs need. They take a second, and load transformers.
RARELY_USED = {
    "torchmetrics": tuple(f"torchmetrics.{domain}" for domain in DOMAINS),
    "torchmetrics.functional": tuple(f"torchmetrics.functional.{domain}" for domain in DOMAINS),
    "torch_geometric.datasets": ("torch_geometric.datasets.",),
}


@atexit.register
def _release_triton() -> None:
    """It prints a report of leaks if its objects outlive Python. Freeing them takes a second."""
    if "triton" in sys.modules:
        gc.unfreeze()


@contextmanager
def importing() -> Iterator[None]:
    """Set the libraries up, and keep their many objects out of every later collection."""
    # joblib shares the cores out through this variable, which polars does not read.
    if threads := os.environ.get("OMP_NUM_THREADS"):
        os.environ.setdefault("POLARS_MAX_THREADS", threads)
    # Huge pages for large tensors, which a big graph allocates anew in every step.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    before = len(sys.modules)
    gc.disable()
    sys.meta_path.insert(0, _Deferring)
    try:
        yield
    finally:
        sys.meta_path.remove(_Deferring)
        if len(sys.modules) > before + MANY_MODULES:
            gc.freeze()
        gc.enable()


class _Deferring(PathFinder):
    """Has the packages of RARELY_USED load those parts on their first use."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = super().find_spec(name, path, target) if name in RARELY_USED else None
        if spec and spec.origin:
            spec.loader = _LazyParts(name, spec.origin)
        return spec


class _LazyParts(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = _Prefixes(RARELY_USED[self.name])
        super().exec_module(module)


class _Prefixes(tuple[str, ...]):
    def __contains__(self, name: object) -> bool:
        return str(name).startswith(self)
