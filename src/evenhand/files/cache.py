"""Derived data, keyed by the content and options that it came from."""

import os
from collections.abc import Callable
from pathlib import Path
from types import MethodType

from filelock import FileLock
from platformdirs import user_cache_path

from evenhand.code_identity import code_hash
from evenhand.console import say
from evenhand.files.atomic import remove, replacing
from evenhand.files.hashes import digest, fingerprint


def cache_folder() -> Path:
    return Path(os.environ.get("EVENHAND_CACHE") or user_cache_path("evenhand")).expanduser()


def cached(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    """The file or folder that `build` writes for `key`, built again if it has been damaged.

    The code behind `build` is part of the key. Of parallel jobs, only one builds an entry.
    """
    code = code_hash([type(build.__self__) if isinstance(build, MethodType) else build])
    entry = cache_folder() / kind / digest([code, key])[:24]
    if _is_whole(entry):
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if not _is_whole(entry):
            if entry.with_suffix(".sha256").exists() and entry.exists():
                say(f"The cache entry {entry} is damaged, so it is built again.", "yellow")
            remove(entry.with_suffix(".sha256"))
            remove(entry)
            with replacing(entry) as partial:
                build(partial)
            entry.with_suffix(".sha256").write_text(fingerprint(entry))
    return entry


def _is_whole(entry: Path) -> bool:
    try:
        return entry.with_suffix(".sha256").read_bytes() == fingerprint(entry).encode()
    except FileNotFoundError:
        return False
