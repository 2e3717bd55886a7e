"""Derived data, keyed by the content and options that it came from."""

import functools
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from evenhand.errors import InputError
from evenhand.files.atomic import replacing


def cache_folder() -> Path:
    return Path(os.environ.get("EVENHAND_CACHE") or user_cache_path("evenhand")).expanduser()


def cached(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    """The file or folder that `build` writes for `key`. Of parallel jobs, only one builds it."""
    entry = cache_folder() / kind / digest([version("evenhand"), key])[:24]
    if not entry.exists():
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):
            if not entry.exists():
                with replacing(entry) as partial:
                    build(partial)
    return entry


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def existing_file(path: str | Path) -> Path:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    return path


def content_hash(files: Sequence[Path]) -> str:
    """The sha256 of one file, or of several files' hashes."""
    hashes = [
        _sha256(file.resolve(), file.stat().st_size, file.stat().st_ctime_ns) for file in files
    ]
    return hashes[0] if len(hashes) == 1 else digest(hashes)


@functools.cache
def _sha256(file: Path, _size: int, _changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
