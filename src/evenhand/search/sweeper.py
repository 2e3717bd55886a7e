"""The loop of a search: propose trials, launch their jobs, and read their validation figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf

from evenhand.console import say
from evenhand.errors import InputError, JobFailed, describe, suggest
from evenhand.job.checks import check_arguments
from evenhand.job.overrides import key_of
from evenhand.ranges import Count, Natural
from evenhand.result import BOOKKEEPING, Result
from evenhand.search.objectives import objectives_of
from evenhand.search.sampling import propose
from evenhand.search.space import Space
from evenhand.search.trials import Record, Trial

PARALLEL_TRIALS = 4
PATIENCE = 8  # So many failures with no success are a wrong command, not bad luck.


@dataclass
class Settings:
    """conf/hydra/sweeper/search.yaml explains them."""

    n_trials: Count
    seeds: list[Natural] | None
    objectives: list[str] | dict[str, Literal["min", "max"]] | None
    sampler: Literal["gp", "tpe", "random"]
    seed: Natural
    n_jobs: Count | None
    params: dict[str, Any]


class Search(Sweeper):
    def __init__(self, **settings: Any) -> None:
        check_arguments(Settings, settings, "hydra.sweeper.")
        self.settings = Settings(**settings)
        self.num_launched = 0

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context, self.config = hydra_context, config
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context, task_function, config
        )
        self.loader, self.folder = hydra_context.config_loader, Path(config.hydra.sweep.dir)
        is_serial = config.hydra.runtime.choices["hydra/launcher"] == "basic"
        self.at_once = self.settings.n_jobs or (1 if is_serial else PARALLEL_TRIALS)

    def sweep(self, arguments: list[str]) -> None:
        assert self.config is not None
        words = self._overrides(arguments)
        self.space = Space(OverridesParser.create(self.loader).parse_overrides(words))
        first_job = self.loader.load_sweep_config(self.config, self.space.first_job())
        self.record = Record(
            [word for word in words if not key_of(word).startswith(BOOKKEEPING)],
            objectives_of(self.settings.objectives, first_job),
        )
        self.record.resume(self.folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        OmegaConf.save(self.config, self.folder / "multirun.yaml")
        self._require_same_origin()
        while not self._is_hopeless() and (trials := self._next_trials()):
            self.record.write(self.folder)
            self._run(trials)
            self.record.write(self.folder)
        if not self.record.scored():
            say(f"error: every trial failed, the last with: {self.record.trials[-1].error}", "red")
            raise JobFailed

    def _overrides(self, arguments: list[str]) -> list[str]:
        words = [f"{key}={value}" for key, value in self.settings.params.items()] + arguments
        if not self.settings.seeds:
            return words
        if "seed" in map(key_of, words):
            raise InputError("give the seeds in seed= or in hydra.sweeper.seeds, not in both")
        return [*words, f"seed=choice({','.join(map(str, self.settings.seeds))})"]

    def _require_same_origin(self) -> None:
        """A finished job that is launched again refuses if its files or its code have changed."""
        if scored := self.record.scored():
            say(f"Resuming after {len(self.record.trials)} trials", "dim")
            for returned in self._launch(self.space.jobs(scored[-1].point)):
                _ = returned.return_value  # It raises the job's error.
        else:
            self.record.trials.clear()  # Whatever made them all fail may have been mended.

    def _is_hopeless(self) -> bool:
        return len(self.record.trials) >= PATIENCE and all(t.error for t in self.record.trials)

    def _next_trials(self) -> list[Trial]:
        """Those that an interruption left, or new ones."""
        trials = self.record.trials
        if not any(trial.is_pending() for trial in trials):
            for _ in range(min(self.at_once, self.settings.n_trials - len(trials))):
                if new := propose(
                    self.space, self.record, self.settings.sampler, self.settings.seed
                ):
                    trials.append(new)
        return [trial for trial in trials if trial.is_pending()]

    def _run(self, trials: list[Trial]) -> None:
        jobs = [self.space.jobs(trial.point) for trial in trials]
        returns = iter(self._launch([job for own in jobs for job in own]))
        for trial, own in zip(trials, jobs, strict=True):
            self._score(trial, [next(returns) for _ in own])
            number = self.record.trials.index(trial) + 1
            scores = ", ".join(f"{name} {value:.4f}" for name, value in trial.scores.items())
            outcome = scores or f"failed ({trial.error})"
            say(f"Trial {number} of {self.settings.n_trials}: {outcome}", "bold")

    def _launch(self, jobs: list[list[str]]) -> Sequence[JobReturn]:
        assert self.launcher is not None
        self.validate_batch_is_legal(jobs)
        returns = self.launcher.launch(jobs, initial_job_idx=self.num_launched)
        self.num_launched += len(jobs)
        return returns

    def _score(self, trial: Trial, returns: list[JobReturn]) -> None:
        """A trial fails if one of its jobs does, since the mean of the others would flatter it."""
        try:
            folders = [_folder_of(returned) for returned in returns]
            results = [Result.read(folder) for folder in folders]
            trial.jobs = [folder.name for folder in folders]
            trial.scores = {
                name: fmean(_figure(result, name) for result in results)
                for name in self.record.objectives
            }
        except (JobFailed, InputError) as error:
            trial.error = str(error)
        except Exception as error:
            trial.error = describe(error)


def _folder_of(returned: JobReturn) -> Path:
    _ = returned.return_value  # It raises the job's error.
    assert returned.hydra_cfg is not None
    return Path(returned.hydra_cfg.hydra.runtime.output_dir)


def _figure(result: Result, name: str) -> float:
    if name not in result.metrics:
        validation = [each for each in result.metrics if each.startswith("val/")]
        raise InputError(f"there is no metric {name}; {suggest(name, validation)}")
    if (value := result.metrics[name]) is None:
        raise InputError(f"{name} is undefined: {result.notes.get(name, '')}")
    return value
