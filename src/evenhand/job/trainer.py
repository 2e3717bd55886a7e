"""Lightning's Trainer, set up so that a run is quiet, repeatable and resumable."""

import logging
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import Checkpoint, ProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy

from evenhand.errors import InputError
from evenhand.task import TaskModule

# Lightning prints through handlers of its own unless told otherwise.
for _name in ("pytorch_lightning", "lightning_fabric"):
    logging.getLogger(_name).handlers.clear()
    logging.getLogger(_name).propagate = True


def trainer_arguments(given: dict[str, Any], model: TaskModule) -> dict[str, Any]:
    """The user's arguments, with the automatic ones settled and the impossible ones refused."""
    arguments = dict(given)
    if given["accelerator"] == "auto":
        arguments["accelerator"] = "cuda" if model.uses_gpu and torch.cuda.is_available() else "cpu"
    on_gpu = arguments["accelerator"] in ("cuda", "gpu")
    if given["precision"] == "auto" or (on_gpu and given["precision"] is None):
        arguments["precision"] = _fastest_precision(on_gpu) if model.mixed_precision else None
    if not isinstance(given["devices"], int) or given["devices"] < 1:
        raise InputError("trainer.devices should be a count; pick GPUs with CUDA_VISIBLE_DEVICES")
    if given["strategy"] not in ("auto", "ddp"):
        raise InputError("trainer.strategy should be auto or ddp")
    if _is_distributed(given) and not model.multi_process:
        raise InputError(
            f"the {model.task} models train on one process, so they cannot use trainer=ddp or "
            "trainer.num_nodes; run a sweep's jobs side by side with hydra/launcher=joblib"
        )
    if 0 in (given["max_epochs"], given["max_steps"]) and not model.is_pretrained:
        raise InputError("trainer.max_epochs and trainer.max_steps should not be 0 for this model")
    try:
        new_trainer(arguments | {"logger": False})
    except Exception as error:  # Lightning refuses impossible values with several error classes.
        raise InputError(f"trainer: {error}") from None
    return arguments


def _fastest_precision(on_gpu: bool) -> str:
    """Where bfloat16 is only emulated, it is slower than float32."""
    if on_gpu:
        return (
            "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
        )
    return "bf16-mixed" if cpu_has_bfloat16() else "32-true"


def cpu_has_bfloat16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_tile"))


def new_trainer(arguments: dict[str, Any]) -> Trainer:
    several = _is_distributed(arguments)
    ddp = {"find_unused_parameters": True, "broadcast_buffers": False}
    defaults = {"num_sanity_val_steps": 0, "enable_model_summary": False}
    callbacks = arguments.get("callbacks", [])
    fixed = {
        "strategy": DDPStrategy(**ddp) if several else "auto",  # type: ignore[arg-type]
        # The job starts its own processes, whatever the cluster's variables say.
        "plugins": [LightningEnvironment()],
        "enable_checkpointing": any(isinstance(each, Checkpoint) for each in callbacks),
        "enable_autolog_hparams": False,  # A logger gets all the job's settings.
        "enable_progress_bar": any(isinstance(each, ProgressBar) for each in callbacks),
    }
    merged: dict[str, Any] = defaults | arguments | fixed
    trainer = Trainer(**merged)
    # Lightning's SIGTERM handler exits with 0, so SLURM would not requeue a preempted job.
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    return trainer


def _is_distributed(arguments: dict[str, Any]) -> bool:
    return arguments["devices"] * arguments.get("num_nodes", 1) > 1
