"""Check settings against the constructors that they are for, and name a mistake in one line."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, get_type_hints

from omegaconf import MISSING
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from evenhand.errors import InputError, suggest
from evenhand.job.targets import has_target, parameters_of, takes, target_of
from evenhand.specs import PARTIAL, TARGET

HYDRAS_KEYS = (TARGET, PARTIAL, "_args_", "_convert_", "_recursive_")
# A config has no tuples, paths or enums, so their annotations are left to the constructor.
NOT_IN_CONFIGS = ("tuple_type", "is_instance_of", "path_type", "enum", "set_type")


def check_node(node: Any, name: str) -> None:
    """Check a node and all that is under it."""
    if node == MISSING:
        raise InputError(f"{name} is required; add {name}=...")
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            check_node(child, f"{name}.{key}")
    if has_target(node):
        arguments = {key: value for key, value in node.items() if key not in HYDRAS_KEYS}
        is_complete = not (node.get(PARTIAL) or node.get("_args_"))
        check_arguments(target_of(node, name), arguments, f"{name}.", is_complete)


def check_arguments(
    target: Callable, arguments: dict[str, Any], prefix: str, is_complete: bool = True
) -> None:
    parameters = parameters_of(target)
    for key, value in arguments.items():
        if not takes(target, key):
            raise InputError(f"there is no setting {prefix}{key}; {suggest(key, parameters)}")
        if _is_plain(value) and (cause := _type_error(target, key, value)):
            raise InputError(f"{prefix}{key}={value!r} should be {cause}")
    for key, parameter in parameters.items():
        is_required = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
        if is_complete and is_required and key not in arguments:
            raise InputError(f"{prefix}{key} is required")


def _is_plain(value: Any) -> bool:
    """Whether the constructor gets the value as it stands, with no object built from it."""
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return not has_target(value) and all(map(_is_plain, children))
    return value is None or isinstance(value, str | int | float)


def _type_error(target: Any, key: str, value: Any) -> str | None:
    try:
        _validator(target, key).validate_python([value], strict=True)
    except ValidationError as error:
        problems = error.errors()
        if isinstance(value, str | list) and any(p["type"] in NOT_IN_CONFIGS for p in problems):
            return None
        causes = dict.fromkeys(problem["msg"] for problem in problems)
        return " or ".join(causes).replace("Input should be ", "")
    return None


@functools.cache
def _validator(target: Any, key: str) -> TypeAdapter:
    options = ConfigDict(arbitrary_types_allowed=True)
    try:
        annotation = _annotations(target).get(key, Any)
        return TypeAdapter(list[annotation], config=options)  # type: ignore[valid-type]
    except NameError, PydanticUserError:  # An annotation that is only for type checkers.
        return TypeAdapter(list[Any])


@functools.cache
def _annotations(target: Any) -> dict[str, Any]:
    function = target.__init__ if inspect.isclass(target) else target
    return get_type_hints(function, include_extras=True)
