"""Parts as plain values, in the form of Hydra's configs, so that checkpoints and exports can
hold them without pickling."""

import dataclasses
import functools
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evenhand.errors import InputError, listing

TARGET, PARTIAL = "_target_", "_partial_"
UNKNOWN = "_unknown_"  # The arguments that could not be read back from an object.


def to_spec(value: Any) -> Any:
    """An object is its class, and its attributes that are named like the class's arguments."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {key: to_spec(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_spec(item) for item in value]
    if isinstance(value, functools.partial):
        return to_spec(value.func) | to_spec(value.keywords)
    if inspect.isclass(value) or inspect.isroutine(value):
        return {TARGET: _name(value), PARTIAL: True}
    parameters = inspect.signature(type(value).__init__).parameters.values()
    names = [each.name for each in parameters if "VAR" not in each.kind.name][1:]
    attributes = {name: getattr(value, name) for name in names if hasattr(value, name)}
    spec = {name: to_spec(item) for name, item in attributes.items() if not inspect.ismethod(item)}
    unknown = [name for name in names if name not in spec]
    return {TARGET: _name(type(value)), **spec} | ({UNKNOWN: unknown} if unknown else {})


def from_spec(spec: Any, name: str) -> Any:
    """The objects that `to_spec` or a config describes. Any other value stays as it is."""
    if not isinstance(spec, dict):
        return spec
    if TARGET not in spec:
        built = {key: from_spec(item, name) for key, item in spec.items()}
        return spec if all(built[key] is spec[key] for key in spec) else built
    advice = f"pass it again, as in load_from_checkpoint(path, {name}=...)"
    if UNKNOWN in spec:
        raise InputError(f"{spec[TARGET]} did not keep its {listing(spec[UNKNOWN])}; {advice}")
    try:
        target = pkgutil.resolve_name(spec[TARGET])
    except ImportError, AttributeError, ValueError:
        raise InputError(
            f"the {name} {spec[TARGET]} cannot be imported; put its folder on PYTHONPATH"
        ) from None
    if not _is_part(target, bool(spec.get(PARTIAL))):
        raise InputError(f"{spec[TARGET]} is not built from a file; {advice}")
    arguments = {key: from_spec(item, name) for key, item in spec.items() if key[0] != "_"}
    return functools.partial(target, **arguments) if spec.get(PARTIAL) else target(**arguments)


def _is_part(target: Any, is_partial: bool) -> bool:
    """A stored name must not be a way to call just anything, such as os.system."""
    if getattr(target, "__module__", "builtins").partition(".")[0] in sys.stdlib_module_names:
        return False
    if not inspect.isclass(target):
        return is_partial
    makes_callables = any("__call__" in vars(base) for base in target.__mro__)
    return makes_callables or dataclasses.is_dataclass(target)


def _name(target: Any) -> str:
    return f"{target.__module__}.{target.__qualname__}"
