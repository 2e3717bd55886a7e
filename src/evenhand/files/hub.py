"""The Hugging Face hub: its files, and pretrained models from it or from a local folder."""

import functools
import json
import sys
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import (
    HfApi,
    constants,
    hf_hub_download,
    parse_hf_uri,
    snapshot_download,
    try_to_load_from_cache,
)
from huggingface_hub.utils import disable_progress_bars
from safetensors import SafetensorError, safe_open
lazy from transformers.utils import logging

from evenhand.console import say
from evenhand.errors import InputError, describe
from evenhand.files.downloads import CONNECT_SECONDS

TOKENIZER_AND_CONFIG = ["*.json", "*.txt", "*.model", "*.jinja"]
WEIGHTS = ["*.safetensors", "pytorch_model*.bin"]
VOCABULARIES = ["tokenizer.json", "vocab.txt", "vocab.json", "*.model"]
MODULES = "modules.json"
OTHER_BACKENDS = ["onnx/*", "openvino/*", "coreml/*"]
# For loading a model. By default, transformers runs a GPU's layers on kernels from the hub.
NO_REMOTE_CODE: dict[str, Any] = {"trust_remote_code": False, "use_kernels": False}

# Behind a mirror, this is often set to decades, which overflows in the hub's HTTP client.
constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 60 * 60)


def model_folder(name: str, with_modules: bool = False) -> Path:
    """The model's files. The network is used only if the hub's cache lacks some of them.

    `with_modules` adds the folders that sentence-transformers lists in modules.json.
    """
    snapshot = functools.partial(_snapshot, name, with_modules)
    missing = _missing_module if with_modules else _missing
    if (folder := Path(name).expanduser()).is_dir():
        if flaw := missing(folder) or _damaged(folder):
            raise InputError(f"{name} is not a whole model: {flaw}")
        return folder
    flaw = damage = None
    with suppress(OSError, ValueError):
        folder = snapshot(local_files_only=True)
        damage = _damaged(folder) or _short_vocabulary(folder)
        if not (flaw := damage or missing(folder)):
            return folder
        say(f"The cached copy of {name} is not whole ({flaw}), so it is fetched again.", "yellow")
    try:
        # The download has no time limit of its own on its first request.
        HfApi().model_info(name, timeout=2 * CONNECT_SECONDS)
        folder = snapshot(force_download=bool(damage))
        if not (cause := missing(folder) or _damaged(folder)):
            return folder
    except Exception as error:  # The hub's HTTP client has a family of errors of its own.
        cause = type(error).__name__
    problem = f"is cached only in part ({flaw})" if flaw else "is not a folder"
    raise InputError(
        f"{name} {problem}, and could not be downloaded ({cause}); save the files of "
        f"https://huggingface.co/{name} in a folder, and give that folder in place of the name"
    )


@functools.cache  # A launch sees one revision of a file, and asks for it once.
def hub_file(address: str) -> Path:
    """The newest copy of an hf:// file, or the cached one if the hub cannot be reached."""
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        uri = parse_hf_uri(address)
        if uri.path_in_repo and "*" not in uri.path_in_repo:
            file = hf_hub_download(
                uri.id, uri.path_in_repo, repo_type=uri.type, revision=uri.revision
            )
            return Path(file)
        cause = "it should name one file, as in hf://datasets/OWNER/NAME/train.jsonl"
    except Exception as error:  # The hub's HTTP client has a family of errors of its own.
        cause = describe(error).splitlines()[0]
    raise InputError(f"{address} could not be downloaded ({cause})")


def model_files(name: str) -> list[Path]:
    return _matching(model_folder(name), TOKENIZER_AND_CONFIG + WEIGHTS)


def sentence_model_folder(name: str) -> Path:
    if not Path(name).expanduser().is_dir():
        # transformers caches a model without this file, and it would be pooled in the wrong way.
        with suppress(Exception):  # `model_folder` explains a hub that cannot be reached.
            if try_to_load_from_cache(name, MODULES) is None:
                HfApi().model_info(name, timeout=2 * CONNECT_SECONDS)
                _snapshot(name, with_modules=True)
                hf_hub_download(name, MODULES)  # If there is none, the cache notes that.
    return model_folder(name, with_modules=True)


def modules_of(folder: Path) -> list[dict[str, Any]]:
    """The modules of a sentence-transformers model. A plain transformer has none."""
    file = folder / MODULES
    return json.loads(file.read_bytes()) if file.exists() else []


def sentence_model_files(folder: Path) -> list[Path]:
    folders = dict.fromkeys([folder, *(folder / module["path"] for module in modules_of(folder))])
    return [file for each in folders for file in _matching(each, TOKENIZER_AND_CONFIG + WEIGHTS)]


def quiet_transformers() -> None:
    """Drop the report and the bar that every load and save would print."""
    logging.set_verbosity_error()
    logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True})
    )


def _snapshot(
    name: str, with_modules: bool, local_files_only: bool = False, force_download: bool = False
) -> Path:
    """The folder with the first kind of weights that the model has."""
    if not sys.stderr.isatty():
        disable_progress_bars()
    for weights in WEIGHTS:
        folder = snapshot_download(
            name,
            allow_patterns=[*TOKENIZER_AND_CONFIG, weights],
            ignore_patterns=OTHER_BACKENDS if with_modules else "*/*",
            local_files_only=local_files_only,
            force_download=force_download,
        )
        if _matching(Path(folder), [weights, f"*/{weights}"]):
            break
    return Path(folder)


def _missing(folder: Path) -> str | None:
    """Without its vocabulary, transformers would load a tokenizer that knows no word."""
    needs = {"config.json": ["config.json"], "PyTorch weights": WEIGHTS, "vocabulary": VOCABULARIES}
    for index in folder.glob("*.safetensors.index.json"):
        with suppress(ValueError, KeyError):
            shards = json.loads(index.read_bytes())["weight_map"].values()
            needs |= {shard: [shard] for shard in shards}
    lacking = (need for need, patterns in needs.items() if not _matching(folder, patterns))
    return next((f"it has no {need}" for need in lacking), None)


def _missing_module(folder: Path) -> str | None:
    if _damaged(folder) or not modules_of(folder):
        return _missing(folder)
    for module in modules_of(folder):
        kind, path = module["type"].rpartition(".")[2], folder / module["path"]
        if ".." in Path(module["path"]).parts or not path.is_relative_to(folder):
            return f"its module {module['path']} lies outside its folder"
        if kind == "Transformer" and (flaw := _missing(path)):
            return flaw
        if kind != "Normalize" and not _matching(path, ["*"]):
            return f"it has no {module['path']}"
    return None


def _damaged(folder: Path) -> str | None:
    cut = (file for file in _matching(folder, ["*.json", *WEIGHTS]) if _is_cut(file))
    return next((f"{file.name} is cut off" for file in cut), None)


def _is_cut(file: Path) -> bool:
    if file.suffix == ".json":
        return not file.read_bytes().rstrip().endswith((b"}", b"]"))
    if file.suffix == ".bin":  # An old one is no zip file.
        with file.open("rb") as stream:
            return stream.read(2) in (b"PK", b"") and not zipfile.is_zipfile(stream)
    try:
        with safe_open(file, "numpy"):
            return False
    except SafetensorError:
        return True


def _short_vocabulary(folder: Path) -> str | None:
    if (folder / "tokenizer.json").exists():  # It takes the place of vocab.txt.
        return None
    with suppress(OSError, ValueError, KeyError):
        rows = json.loads((folder / "config.json").read_bytes())["vocab_size"]
        # Some models have a few more embeddings than words.
        if (folder / "vocab.txt").read_bytes().count(b"\n") < 0.9 * rows:
            return "vocab.txt is cut off"
    return None


def _matching(folder: Path, patterns: list[str]) -> list[Path]:
    # A link into the hub's cache can outlive its file.
    return sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
