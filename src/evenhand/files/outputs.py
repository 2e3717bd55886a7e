"""The rule for every command's files: it replaces only what it wrote itself, unchanged since."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from evenhand.errors import InputError
from evenhand.files.atomic import PARTIAL
from evenhand.files.hashes import fingerprint

# One line for each file or folder that was written beside it: the command, the name, the hash.
LEDGER = ".evenhand-written"


@dataclass
class OutputFolder:
    """A folder that `command` writes to, and that can hold other people's files."""

    path: Path
    command: str

    def require_free(self, names: Iterable[str]) -> None:
        """Call this before the work starts, so that a clash costs nothing."""
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"{nearest} is not a folder that can be written to")
        for name in names:
            if os.path.lexists(self.path / name) and not self._is_replaceable(name):
                raise not_ours(self.path / name, self.command)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder to write to. If the block succeeds, its content moves in."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=self._scratch_prefix(), dir=self.path) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            names = sorted(path.name for path in new.iterdir())
            self.require_free(names)
            # The ledger comes first, so that whatever a killed move leaves is still known.
            with (self.path / LEDGER).open("a") as ledger:
                ledger.writelines(f"{self._entry(new / name)}\n" for name in names)
            for name in names:
                if (self.path / name).is_dir():
                    (self.path / name).rename(old / name)
                (new / name).replace(self.path / name)

    def remove_leftovers(self) -> None:
        """Delete what a killed command was writing. The caller must hold the folder's lock."""
        for scratch in self.path.glob(f"{self._scratch_prefix()}*"):
            shutil.rmtree(scratch)

    def _is_replaceable(self, name: str) -> bool:
        path = self.path / name
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            return False
        if path.is_file() and path.stat().st_size == 0:
            return True  # Such as mktemp makes. There is nothing to lose.
        with suppress(FileNotFoundError):
            known = (self.path / LEDGER).read_text(errors="replace")
            return json.dumps(name) in known and self._entry(path) in known.splitlines()
        return False

    def _entry(self, path: Path) -> str:
        return json.dumps([self.command, path.name, fingerprint(path)])

    def _scratch_prefix(self) -> str:
        return f"{PARTIAL}{self.command}-"


@contextmanager
def output_file(target: Path, command: str) -> Iterator[Path]:
    """Check the target, then yield a path of the same name to write its content to.

    A link stays, and its file is written. A pipe or a device is written into.
    """
    if target.is_fifo() or target.is_char_device():
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch, target.name)
            with Path(scratch, target.name).open("rb") as content, target.open("wb") as stream:
                shutil.copyfileobj(content, stream)
        return
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file")
    file = target.resolve() if target.is_symlink() else target
    folder = OutputFolder(file.parent, command)
    folder.require_free([file.name])
    with folder.staging() as staged:
        yield staged / target.name
        (staged / target.name).rename(staged / file.name)


def not_ours(path: Path, command: str) -> InputError:
    return InputError(
        f"{path} is in the way, and is not what an earlier {command} left there; "
        "write somewhere else, or move or delete it"
    )
