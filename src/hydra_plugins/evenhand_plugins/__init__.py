"""Hydra takes plugins only from this namespace, and every Hydra program imports all that it holds.

So these classes only stand in for Evenhand's, which they import once they are used.
"""

from collections.abc import Sequence
from typing import Any

from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper


class SearchSweeper(Sweeper):
    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def setup(self, **context: Any) -> None:
        from evenhand.search import new_search

        self.search = new_search(self.settings)
        self.search.setup(**context)

    def sweep(self, arguments: list[str]) -> None:
        self.search.sweep(arguments)


class SlurmLauncher(Launcher):
    def __init__(self, **settings: Any) -> None:
        from evenhand.job.slurm import Slurm

        self.slurm = Slurm(**settings)

    def setup(self, **context: Any) -> None:
        self.slurm.setup(**context)

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        return self.slurm.launch(job_overrides, initial_job_idx)
