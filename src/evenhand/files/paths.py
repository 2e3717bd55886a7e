"""The files that the user names."""

import re
from pathlib import Path

from evenhand.errors import InputError
lazy from evenhand.files import hub


def existing_file(path: str | Path) -> Path:
    """A local file, or the cached copy of one that is named as hf://datasets/OWNER/NAME/FILE."""
    if address := re.fullmatch(r"hf://?(.*)", str(path)):  # A Path keeps one of the two slashes.
        return hub.hub_file(f"hf://{address[1]}")
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    return path
