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

    def first_new(source: BaseSampler, draws: int) -> Trial | None:
        study = _study(space, record, source)
        for _ in range(draws):
            point = study.ask(space.distributions()).params
            if tuple(overrides := space.overrides(point)) not in tried:
                return Trial(point, overrides)
        return None

    # A sampler that repeats a setting would do so again, so further attempts are random.
    proposed = first_new(SAMPLERS[sampler](seed=seeds[0]), 1)
    return proposed or first_new(RandomSampler(seeds[1]), DRAWS)


def _study(space: Space, record: Record, sampler: BaseSampler) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    distributions = space.distributions()
    study = optuna.create_study(sampler=sampler, directions=["maximize" for _ in record.objectives])
    # A sampler overlooks failed trials, and would keep returning to where they were.
    worst = [min(each) for each in zip(*map(record.gains, record.scored()), strict=True)]
    for trial in record.trials:
        values = record.gains(trial) if trial.scores else worst
        if trial.is_pending():
            study.enqueue_trial(trial.point)
            study.ask(distributions)
        elif values:
            study.add_trial(
                optuna.create_trial(values=values, params=trial.point, distributions=distributions)
            )
    return study
