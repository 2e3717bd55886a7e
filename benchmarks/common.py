"""What the benchmarks share."""

import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from statistics import median
from typing import Any

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def python(*arguments: str) -> tuple[float, float]:
    """The seconds and the peak memory in GB of a new Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: python {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def evenhand(*arguments: str) -> tuple[float, float]:
    return python("-m", "evenhand", *arguments)


def trainer(**arguments: Any) -> Any:
    from pytorch_lightning import Trainer

    import evenhand.job.trainer  # noqa: F401  It silences Lightning.

    warnings.simplefilter("ignore")
    off = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(**dict.fromkeys(off, False), num_sanity_val_steps=0, **arguments)


def report(name: str, baseline: float, ours: float, unit: str = "s") -> None:
    print(
        f"{name}: baseline {baseline:.3g} {unit}, ours {ours:.3g} {unit}, {baseline / ours:.1f}x",
        flush=True,
    )
