"""The classes and functions that the settings name in `_target_`."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from hydra.utils import get_object

from evenhand.errors import InputError, describe
from evenhand.job.importing import importing
from evenhand.specs import TARGET


def has_target(node: Any) -> bool:
    return isinstance(node, dict) and bool(node.get(TARGET))


def target_of(node: dict[str, Any], name: str) -> Any:
    try:
        with importing():
            return get_object(node[TARGET])
    except (ImportError, KeyError, ValueError) as error:
        cause = describe(error.__cause__ or error)
        raise InputError(
            f"{name}._target_={node.get(TARGET)} cannot be imported ({cause})"
        ) from None


def all_targets(node: Any) -> Iterator[Any]:
    if has_target(node):
        yield target_of(node, "")
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from all_targets(child)


def parameters_of(target: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(target).parameters


def takes(target: Any, key: str) -> bool:
    return key in parameters_of(target) or _takes_any_keyword(target)


def argument_names(target: Any) -> set[str]:
    """Those that it names. A class that passes `**kwargs` on also has its parent's."""
    names = set(parameters_of(target))
    if inspect.isclass(target) and _takes_any_keyword(target) and target.__mro__[1] is not object:
        with suppress(ValueError):  # A built-in has no signature.
            names |= argument_names(target.__mro__[1])
    return names


def _takes_any_keyword(target: Any) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in parameters_of(target).values())
