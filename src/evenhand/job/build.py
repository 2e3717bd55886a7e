"""Build what the settings name, after checking them against each constructor's signature."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from hydra.utils import get_object
from omegaconf import MISSING
from pydantic import ConfigDict, TypeAdapter, ValidationError

from evenhand.errors import InputError, suggest
from evenhand.job.tracking import Tracker
from evenhand.job.trainer import trainer_arguments
from evenhand.ranges import Natural, Weight
from evenhand.result import Result
from evenhand.task import TaskData, TaskModule

PLAIN = (str, int, float, list, dict, type(None))


@dataclass
class Objective:
    name: str | None = None
    direction: Literal["min", "max"] | None = None

    def __post_init__(self) -> None:
        if self.name and not self.direction:
            raise InputError("objective.name needs objective.direction=min or max")


@dataclass
class Checkpointing:
    every_seconds: Weight
    keep: bool


@dataclass
class Parts:
    """Everything that a job runs, with no data loaded yet."""

    seed: Natural
    export: bool
    objective: Objective
    checkpoint: Checkpointing
    logger: Tracker
    trainer: dict[str, Any]
    data: TaskData
    model: TaskModule


def build_parts(job: Result) -> Parts:
    config = job.config
    own = Parts.__dataclass_fields__
    for key in config.keys() - own.keys() - job.choices.keys():
        raise InputError(f"there is no setting {key}; {suggest(key, [*own, *job.choices])}")
    check(Parts, {key: config[key] for key in ("seed", "export")}, "", complete=False)
    model_class, data_class = _target(config["model"], "model"), _target(config["data"], "data")
    if model_class.task != data_class.task:
        raise InputError(
            f"model={job.choices.get('model')} is for {model_class.task}, "
            f"but data={job.choices.get('data')} is for {data_class.task}"
        )
    # The model and the data each receive the groups that their constructors name.
    offered = {key: build(node, key) for key, node in config.items() if key not in own and node}
    offered["seed"] = config["seed"]
    model, data = (build(config[key], key, offered) for key in ("model", "data"))
    return Parts(
        seed=config["seed"],
        export=config["export"],
        objective=_construct(Objective, config["objective"], "objective"),
        checkpoint=_construct(Checkpointing, config["checkpoint"], "checkpoint"),
        logger=_construct(Tracker, config["logger"], "logger"),
        trainer=trainer_arguments(_checked_trainer(config["trainer"]), model),
        data=data,
        model=model,
    )


def build(node: Any, name: str, offered: dict[str, Any] | None = None) -> Any:
    """The object that a node's `_target_` names. Any other value stays as it is."""
    if node == MISSING:
        raise InputError(f"{name} is required; add {name}=...")
    if not isinstance(node, dict) or "_target_" not in node:
        return node
    target = _target(node, name)
    parameters = inspect.signature(target).parameters
    arguments = {key: value for key, value in (offered or {}).items() if key in parameters}
    for key in node.keys() - {"_target_", "_partial_"}:
        arguments[key] = build(node[key], f"{name}.{key}")
    if node.get("_partial_"):
        return functools.partial(target, **arguments)
    return _construct(target, arguments, name)


def check(target: Callable, arguments: dict[str, Any], prefix: str, complete: bool = True) -> None:
    parameters = inspect.signature(target).parameters
    takes_anything = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
    for key, value in arguments.items():
        if key not in parameters and not takes_anything:
            raise InputError(f"there is no setting {prefix}{key}; {suggest(key, parameters)}")
        if isinstance(value, PLAIN):
            try:
                _validator(target, key).validate_python([value], strict=True)
            except ValidationError as error:
                causes = dict.fromkeys(problem["msg"] for problem in error.errors())
                cause = " or ".join(causes).replace("Input should be ", "")
                raise InputError(f"{prefix}{key}={value!r} should be {cause}") from None
    for key, parameter in parameters.items():
        is_required = parameter.default is parameter.empty and "VAR" not in parameter.kind.name
        if complete and is_required and key not in arguments:
            raise InputError(f"{prefix}{key} is required")


def _construct(target: Callable, arguments: dict[str, Any], name: str) -> Any:
    check(target, arguments, f"{name}.")
    return target(**arguments)


def _checked_trainer(arguments: dict[str, Any]) -> dict[str, Any]:
    from pytorch_lightning import Trainer

    arguments = {key: build(node, f"trainer.{key}") for key, node in arguments.items()}
    callbacks = [build(node, "trainer.callbacks") for node in arguments.pop("callbacks", [])]
    check(Trainer, arguments, "trainer.")
    return arguments | {"callbacks": callbacks}


def _target(node: dict[str, Any], name: str) -> Any:
    try:
        return get_object(node["_target_"])
    except (ImportError, KeyError, ValueError) as error:
        raise InputError(f"{name}._target_ cannot be imported: {error}") from None


@functools.cache
def _validator(target: Any, key: str) -> TypeAdapter:
    annotation = _annotations(target).get(key, Any)
    return TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]


@functools.cache
def _annotations(target: Any) -> dict[str, Any]:
    function = target.__init__ if inspect.isclass(target) else target
    return get_type_hints(function, include_extras=True)
