"""The Hugging Face hub: its files, and pretrained models from it or from a local folder."""

import functools
import json
import sys
import zipfile
from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download, parse_hf_uri, snapshot_download
from huggingface_hub.utils import disable_progress_bars
from safetensors import SafetensorError, safe_open

from evenhand.console import say
from evenhand.errors import InputError, describe
from evenhand.files.downloads import CONNECT_SECONDS

TOKENIZER_AND_CONFIG = ["*.json", "*.txt", "*.model"]
WEIGHTS = ["*.safetensors", "pytorch_model*.bin"]
VOCABULARIES = ["tokenizer.json", "vocab.txt", "vocab.json", "*.model"]


def model_folder(name: str) -> Path:
    """The model's files. The network is used only if the hub's cache lacks some of them."""
    if (folder := Path(name).expanduser()).is_dir():
        if flaw := _missing(folder) or _damaged(folder):
            raise InputError(f"{name} is not a whole model: {flaw}")
        return folder
    flaw = damage = None
    with suppress(OSError, ValueError):
        folder = _snapshot(name, local_files_only=True)
        damage = _damaged(folder) or _short_vocabulary(folder)
        if not (flaw := damage or _missing(folder)):
            return folder
        say(f"The cached copy of {name} is not whole ({flaw}), so it is fetched again.", "yellow")
    try:
        # The download has no time limit of its own on its first request.
        HfApi().model_info(name, timeout=2 * CONNECT_SECONDS)
        folder = _snapshot(name, force_download=bool(damage))
        if not (cause := _missing(folder) or _damaged(folder)):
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


def quiet_transformers() -> None:
    """Drop the report and the bar that every load and save would print."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True})
    )


def _snapshot(name: str, local_files_only: bool = False, force_download: bool = False) -> Path:
    """The folder with the first kind of weights that the model has."""
    if not sys.stderr.isatty():
        disable_progress_bars()
    for weights in WEIGHTS:
        folder = snapshot_download(
            name,
            allow_patterns=[*TOKENIZER_AND_CONFIG, weights],
            ignore_patterns="*/*",
            local_files_only=local_files_only,
            force_download=force_download,
        )
        if _matching(Path(folder), [weights]):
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
