"""A job's folder. `hydra.run.dir` can name one that holds the user's files, or another job's."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import yaml

from evenhand.console import say
from evenhand.errors import listing
from evenhand.files.atomic import PARTIAL, remove
from evenhand.files.outputs import OutputFolder
from evenhand.files.paths import digest
from evenhand.job.provenance import origin
from evenhand.result import Result

CHECKPOINTS = "checkpoints"


class JobFolder:
    def __init__(self, path: Path, job: Result) -> None:
        self.path, self.job, self.outputs = path, job, OutputFolder(path, "job")
        # Named by the job's origin, so that no other job resumes from it or deletes it.
        self.checkpoint = path / CHECKPOINTS / f"{digest(origin(job))[:12]}.ckpt"

    def prepare(self, exports: Iterable[str]) -> None:
        """Refuse a clash with anything that the job will write, then record its settings."""
        self.outputs.require_free([".hydra", "history.csv", "figures", *exports])
        OutputFolder(self.checkpoint.parent, "job").require_free([])
        self.outputs.remove_leftovers()
        with self.outputs.staging() as staged:
            (staged / ".hydra").mkdir()
            for name, content in (("config", self.job.config), ("overrides", self.job.overrides)):
                text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
                (staged / ".hydra" / f"{name}.yaml").write_text(text, encoding="utf-8")
        self.job.write(self.path)
        self._check_checkpoints()

    @contextmanager
    def exporting(self) -> Iterator[Path]:
        """Files move into the folder once all are written."""
        with self.outputs.staging() as staged:
            yield staged
            self.job.files = sorted(path.name for path in staged.iterdir())

    def remove_checkpoint(self) -> None:
        for path in [self.checkpoint, *self.checkpoint.parent.glob(f"{PARTIAL}*")]:
            remove(path)
        with suppress(OSError):
            self.checkpoint.parent.rmdir()

    def _check_checkpoints(self) -> None:
        if self.checkpoint.exists() and not _is_whole(self.checkpoint):
            say(f"{self.checkpoint} is damaged, so the training starts again.", "yellow")
            self.checkpoint.unlink()
        found = self.checkpoint.parent.glob("[0-9a-f]" * 12 + ".ckpt")
        if others := [file.name for file in found if file != self.checkpoint]:
            say(f"Not resuming from {listing(others)}: of other settings, files or code.", "dim")


def _is_whole(checkpoint: Path) -> bool:
    """A checkpoint is a zip file, with a checksum for each tensor."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, EOFError):
        return False
