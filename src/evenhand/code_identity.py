"""Hashes of source code, so that what an older version of it made is not reused."""

import ast
import functools
import inspect
import marshal
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from evenhand.files.hashes import content_hash, digest

# A result records these by version.
LIBRARIES = {"torch", "torch_geometric", "torchmetrics", "transformers", "pytorch_lightning"}
LIBRARIES |= {"lightning", "lightning_fabric", *sys.stdlib_module_names}

# By module: its spec when first seen, its hash and its imports. An edit counts only once the
# module is loaded again, since until then the old code runs.
_seen: dict[str, tuple[object, str, list[str]]] = {}


@functools.cache
def package_hash() -> str:
    """Of all Evenhand's own source."""
    return content_hash(sorted(Path(__file__).parent.rglob("*.py")))


def code_hash(targets: Iterable[Any], skip: Iterable[str] = ()) -> str:
    """Of the modules that define these classes or functions, and of what they import in turn.

    Imports are followed into editable code and within a target's own package, but not into the
    packages of `skip` or into other installed ones.
    """
    skipped, hashes = LIBRARIES | set(skip), {}
    definitions = [each for target in targets for each in getattr(target, "__mro__", [target])]
    definitions = [each for each in definitions if _package(each.__module__) not in skipped]
    own_packages = {_package(each.__module__) for each in definitions}
    waiting = [each.__module__ for each in definitions]
    while waiting:
        name = waiting.pop()
        if name not in hashes and (found := _read_module(name)):
            hashes[name], imports = found
            waiting += [
                each
                for each in imports
                if _package(each) in own_packages
                or (_package(each) not in skipped and _is_editable(_package(each)))
            ]
    in_notebooks = [each for each in definitions if each.__module__ not in hashes]
    return digest([hashes, [_compiled(each) for each in in_notebooks]])


def _read_module(name: str) -> tuple[str, list[str]] | None:
    spec = _find(name)
    if not (spec and spec.origin and spec.origin.endswith(".py")):
        return None
    if name not in _seen or _seen[name][0] is not spec:
        file = Path(spec.origin)
        _seen[name] = spec, content_hash([file]), list(_imports(file, spec.parent))
    return _seen[name][1:]


def _imports(file: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield module
                if hasattr(sys.modules.get(module), "__path__"):  # The names can be modules.
                    yield from (f"{module}.{alias.name}" for alias in node.names)


def _is_editable(package: str) -> bool:
    spec = _find(package)
    places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
    return any(place and "-packages" not in place for place in places)


def _find(name: str) -> Any:
    with suppress(ImportError, ValueError):
        return find_spec(name)
    return None


def _compiled(definition: Any) -> list[str]:
    """A class or function that has no file is known by its bytecode."""
    members = vars(definition).values() if inspect.isclass(definition) else [definition]
    return [marshal.dumps(each.__code__, 2).hex() for each in members if inspect.isfunction(each)]


def _package(module: str) -> str:
    return module.partition(".")[0]
