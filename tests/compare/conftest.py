from itertools import count
from pathlib import Path

import pytest

from evenhand.result import Result


@pytest.fixture
def add_run():
    """Store a finished graph run with these test figures, and give its folder."""
    numbers = count()

    def add(model, metrics, seed=0, data="cora", val=0.5, fields=None, **settings):
        metrics = {key if "/" in key else f"test/{key}": value for key, value in metrics.items()}
        own = {
            "task": "graphs",
            "config": {"seed": seed, "model": {"name": model, **settings}, "data": {"name": data}},
            "choices": {"model": model, "data": data},
            "overrides": [f"model.{key}={value}" for key, value in settings.items()],
            "metrics": metrics | {"val/fair_accuracy": val},
            "headline": list(metrics),
            "objective": {"name": "val/fair_accuracy", "direction": "max"},
            "tradeoff": {
                "utility": "test/accuracy",
                "fairness": "test/eo_mixed",
                "direction": "min",
            },
        }
        folder = Path(f"runs/{next(numbers):04}")
        Result(status="finished", **own | (fields or {})).write(folder)
        return folder

    return add
