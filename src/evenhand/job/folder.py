"""A job's folder. `hydra.run.dir` can name one that holds the user's files, or another job's."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from evenhand.files.hashes import digest
from evenhand.files.outputs import OutputFolder
from evenhand.job.checkpoints import Checkpoints
from evenhand.job.provenance import origin
from evenhand.result import Result


class JobFolder:
    def __init__(self, path: Path, job: Result) -> None:
        self.path, self.job, self.outputs = path, job, OutputFolder(path, "job")
        self.checkpoints = Checkpoints(path / "checkpoints", digest(origin(job))[:12])

    def prepare(self, exports: Iterable[str]) -> None:
        """Refuse a clash with anything that the job will write, then record its settings."""
        self.outputs.require_free([".hydra", "history.csv", "figures", *exports])
        OutputFolder(self.checkpoints.folder, "job").require_free([])
        self.outputs.remove_leftovers()
        with self.outputs.staging() as staged:
            (staged / ".hydra").mkdir()
            for name, content in (("config", self.job.config), ("overrides", self.job.overrides)):
                text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
                (staged / ".hydra" / f"{name}.yaml").write_text(text, encoding="utf-8")
        self.job.write(self.path)
        self.checkpoints.check()

    @contextmanager
    def exporting(self) -> Iterator[Path]:
        """Files move into the folder once all are written."""
        with self.outputs.staging() as staged:
            yield staged
            self.job.files = sorted(path.name for path in staged.iterdir())
