"""Pretrained models: a local folder, or a name on the Hugging Face hub."""

import sys
from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, snapshot_download
from huggingface_hub.utils import disable_progress_bars

from evenhand.errors import InputError
from evenhand.files.downloads import CONNECT_SECONDS

TOKENIZER_AND_CONFIG = ["*.json", "*.txt", "*.model"]
WEIGHTS = ["*.safetensors", "pytorch_model*.bin"]


def model_folder(name: str) -> Path:
    """The model's files. The network is used only if the hub's cache lacks them."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    with suppress(OSError, ValueError):
        if folder := _snapshot(name, offline=True):
            return folder
    try:
        # The download has no time limit of its own on its first request.
        HfApi().model_info(name, timeout=2 * CONNECT_SECONDS)
        if folder := _snapshot(name, offline=False):
            return folder
        cause = "it has no PyTorch weights"
    except Exception as error:  # The hub's HTTP client has a family of errors of its own.
        cause = type(error).__name__
    raise InputError(
        f"{name} is not a folder, and could not be downloaded ({cause}); save the files of "
        f"https://huggingface.co/{name} in a folder, and give that folder in place of the name"
    )


def model_files(name: str) -> list[Path]:
    folder = model_folder(name)
    return sorted(
        file for pattern in TOKENIZER_AND_CONFIG + WEIGHTS for file in folder.glob(pattern)
    )


def quiet_transformers() -> None:
    """Drop the report and the bar that every load and save would print."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True})
    )


def _snapshot(name: str, offline: bool) -> Path | None:
    if not sys.stderr.isatty():
        disable_progress_bars()
    for weights in WEIGHTS:
        folder = snapshot_download(
            name,
            allow_patterns=[*TOKENIZER_AND_CONFIG, weights],
            ignore_patterns="*/*",
            local_files_only=offline,
        )
        if any(Path(folder).glob(weights)):
            return Path(folder)
    return None
