"""Which figures a search is after, and in which direction."""

import re
from collections.abc import Mapping

from omegaconf import DictConfig

from evenhand.compare.metrics import Metric
from evenhand.errors import InputError
from evenhand.job.settings import objective_of

VALIDATION = re.compile(r"val(_\w+)?/")


def objectives_of(given: list[str] | Mapping[str, str] | None, job: DictConfig) -> dict[str, str]:
    own = dict([objective_of(job)])
    for name in given or own:
        if not VALIDATION.match(name):
            raise InputError(f"a search cannot choose on {name}; name a val/ figure")
    if not given:
        return own
    if isinstance(given, Mapping):
        return dict(given)
    return {name: own.get(name) or _direction(name) for name in given}


def _direction(name: str) -> str:
    if (direction := Metric.of(name, []).better) in ("min", "max"):
        return str(direction)
    raise InputError(
        f"is a high or a low {name} better? Say so, as in "
        f"'hydra.sweeper.objectives={{{name}:min,val/accuracy:max}}'"
    )
