"""Check the settings, and have Hydra build what they name."""

from pathlib import Path
from typing import Any

import hydra.utils
from hydra.errors import InstantiationException
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.loggers import Logger

from evenhand.errors import InputError, describe, suggest
from evenhand.job.checks import check_arguments, check_node
from evenhand.job.parts import Checkpointing, Objective, Parts
from evenhand.job.settings import OWN_KEYS
from evenhand.job.targets import argument_names, has_target, parameters_of, target_of
from evenhand.job.tracking import Tracker
from evenhand.job.trainer import trainer_arguments
from evenhand.result import Result
from evenhand.specs import TARGET
from evenhand.task import Direction, TaskModule


def build_parts(job: Result) -> Parts:
    config = job.config
    _check_top_level(job)
    nodes = {name: _with_groups(config, name) for name in ("model", "data")}
    for name, node in nodes.items():
        check_node(node, name)
    model, data = (instantiate(node, name) for name, node in nodes.items())
    # An object need not show its arguments, and the config knows them all.
    model.hparams.update({k: v for k, v in nodes["model"].items() if k in model.hparams})
    checkpoint = _construct(Checkpointing, config["checkpoint"], "checkpoint")
    checkpoint.monitor = checkpoint.monitor or model.monitor
    if checkpoint.monitor:
        checkpoint.mode = _mode(model, checkpoint.monitor, checkpoint.mode, "checkpoint")
    logger = config["logger"] if has_target(config["logger"]) else None
    if logger:
        check_node(_with_folder(logger, Path()), "logger")
    trainer = _trainer(config["trainer"])
    return Parts(
        seed=config["seed"],
        export=config["export"],
        objective=_construct(Objective, config["objective"], "objective"),
        checkpoint=checkpoint,
        tracker=_construct(Tracker, {"enabled": False} if logger else config["logger"], "logger"),
        logger=logger,
        callbacks=[*trainer.pop("callbacks", []), *_callbacks(config, model, checkpoint)],
        trainer=trainer_arguments(trainer, model),
        data=data,
        model=model,
    )


def build_logger(node: dict[str, Any], folder: Path) -> Logger:
    return instantiate(_with_folder(node, folder), "logger")


def instantiate(node: Any, name: str) -> Any:
    try:
        return hydra.utils.instantiate(_escaped(node), _convert_="all")
    except InstantiationException as error:
        cause = error.__cause__ or error
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"{name}: {describe(cause)}") from cause


def _check_top_level(job: Result) -> None:
    config, known = job.config, dict.fromkeys([*OWN_KEYS, *job.choices])
    if key := next((key for key in config if key not in known), None):
        raise InputError(f"there is no setting {key}; {suggest(key, known)}")
    check_arguments(Parts, {key: config[key] for key in ("seed", "export")}, "", is_complete=False)
    model, data = (target_of(config[name], name) for name in ("model", "data"))
    if model.task != data.task:
        raise InputError(
            f"model={job.choices.get('model')} is for {model.task}, "
            f"but data={job.choices.get('data')} is for {data.task}"
        )
    for name, node in config.items():
        if name not in ("model", "data", "logger", "callbacks"):
            check_node(node, name)


def _with_groups(config: dict[str, Any], name: str) -> dict[str, Any]:
    """The node, with the seed and each config group that its constructor has an argument for."""
    offered = {key: node for key, node in config.items() if key not in OWN_KEYS and node}
    offered |= {"seed": config["seed"], "extra_metrics": config["metrics"]}
    parameters = argument_names(target_of(config[name], name))
    return {key: node for key, node in offered.items() if key in parameters} | config[name]


def _construct(settings_class: type, node: dict[str, Any], name: str) -> Any:
    check_arguments(settings_class, node, f"{name}.")
    return settings_class(**node)


def _trainer(node: dict[str, Any]) -> dict[str, Any]:
    arguments = instantiate(node, "trainer")
    ours = {"precision": None} if node["precision"] == "auto" else {}
    check_arguments(Trainer, node | ours, "trainer.")
    return arguments


def _callbacks(config: dict[str, Any], model: TaskModule, best: Checkpointing) -> list[Callback]:
    """A callback whose `monitor` or `mode` is null follows the figure that picks the weights."""
    callbacks = []
    for key, node in config["callbacks"].items():
        name = f"callbacks.{key}"
        if not has_target(node):
            raise InputError(f"{name} needs a {TARGET}")
        if node.get("monitor", "") is None:
            if best.monitor is None:
                continue  # The model has no weights to choose among.
            node = node | {"monitor": best.monitor, "mode": node.get("mode") or best.mode}
        if node.get("mode", "") is None:
            node = node | {"mode": _mode(model, node["monitor"], None, name)}
        check_node(node, name)
        callbacks.append(instantiate(node, name))
    return callbacks


def _mode(model: TaskModule, monitor: str, given: Direction | None, name: str) -> Direction:
    if monitor.startswith("test/"):
        raise InputError(f"{name}.monitor={monitor}: choose on a val/ figure, never on the test")
    if mode := given or model.direction_of(monitor):
        return mode
    raise InputError(
        f"{name}.monitor={monitor} is not a metric that says whether high or low is better; "
        f"check the name, or add {name}.mode=min or max"
    )


def _with_folder(logger: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A logger writes to the job's folder unless it is told otherwise."""
    if logger.get("save_dir") or "save_dir" not in parameters_of(target_of(logger, "logger")):
        return logger
    return logger | {"save_dir": str(folder)}


def _escaped(node: Any) -> Any:
    """The settings are resolved already, so a `${` in them is only text."""
    if isinstance(node, dict):
        return {key: _escaped(child) for key, child in node.items()}
    if isinstance(node, list):
        return [_escaped(child) for child in node]
    return node.replace("${", "\\${") if isinstance(node, str) else node
