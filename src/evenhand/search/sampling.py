"""The next trial. It follows from the record alone, so a resumed search is like an unbroken one."""

import numpy as np
import optuna
from optuna.samplers import BaseSampler, GPSampler, RandomSampler, TPESampler

from evenhand.search.space import Space
from evenhand.search.trials import Record, Trial

SAMPLERS = {"gp": GPSampler, "tpe": TPESampler, "random": RandomSampler}
DRAWS = 2000  # If none of so many is new, the space counts as exhausted.


def propose(space: Space, record: Record, sampler: str, seed: int) -> Trial | None:
    """A setting that has not been tried, if one can still be found."""
    tried = {tuple(trial.overrides) for trial in record.trials}
    seeds = np.random.SeedSequence([seed, len(record.trials)]).generate_state(2).tolist()
    # A sampler that repeats a setting would do so again, so further attempts are random.
    for each, attempts in ((SAMPLERS[sampler](seed=seeds[0]), 1), (RandomSampler(seeds[1]), DRAWS)):
        study = _study(space, record, each)
        for _ in range(attempts):
            point = study.ask(space.distributions()).params
            if tuple(overrides := space.overrides(point)) not in tried:
                return Trial(point, overrides)
    return None


def _study(space: Space, record: Record, sampler: BaseSampler) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = space.distributions()
    study = optuna.create_study(sampler=sampler, directions=["maximize" for _ in record.objectives])
    # A sampler overlooks failed trials, and would keep returning to where they were.
    worst = [min(each) for each in zip(*map(record.gains, record.scored()), strict=True)]
    for trial in record.trials:
        if trial.is_pending():
            study.enqueue_trial(trial.point)
            study.ask(distributions)
        elif values := record.gains(trial) if trial.scores else worst:
            study.add_trial(
                optuna.create_trial(values=values, params=trial.point, distributions=distributions)
            )
    return study
