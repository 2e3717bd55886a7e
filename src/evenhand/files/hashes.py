"""The hashes that identify the content of files and values."""

import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def content_hash(files: Sequence[Path]) -> str:
    """The sha256 of one file, or of several files' hashes."""
    hashes = [_file_hash(file) for file in files]
    return hashes[0] if len(hashes) == 1 else digest(hashes)


def folder_hashes(folder: Path) -> dict[str, str]:
    """The sha256 of each file under the folder, by its path from there."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {file.relative_to(folder).as_posix(): _file_hash(file) for file in files}


def fingerprint(path: Path) -> str:
    """One hash for a file, or for all that is in a folder."""
    return digest(folder_hashes(path)) if path.is_dir() else _file_hash(path)


def _file_hash(file: Path) -> str:
    status = file.stat()
    return _sha256(file.resolve(), status.st_size, status.st_ctime_ns)


@functools.cache
def _sha256(file: Path, _size: int, _changed: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
