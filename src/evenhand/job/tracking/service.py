"""Calls to wandb and to wandb-core, its helper process. Any of them can raise, or block forever."""

import atexit
import contextlib
import functools
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from hydra.core.hydra_config import HydraConfig

from evenhand.errors import describe

START_SECONDS = 120  # Importing from a cluster's shared disk can be slow.
STOP_SECONDS = 3
log = logging.getLogger("evenhand")


class Fault(Exception):
    """A call to W&B failed, or took too long."""


class Lost(Fault):
    """wandb-core has ended, or does not answer."""


def within[T](seconds: float, call: Callable[[], T]) -> T:
    """The call's value, or a Fault.

    The call has a thread of its own, so that it can be left behind, and so that what a signal's
    handler raises meanwhile is not taken for W&B's error.
    """
    outcome: Future[T] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        error = outcome.exception(min(seconds, threading.TIMEOUT_MAX))
    except TimeoutError:
        raise Lost(f"no answer in {seconds:.0f} s") from None
    if not isinstance(error, Exception):
        return outcome.result()
    log.info("A call to W&B failed", exc_info=error)
    if isinstance(error, ConnectionError) or _has_ended():
        raise Lost("its helper process has ended") from error
    # The rest of a time-out's message is advice on calling `wandb.init`.
    raise Fault(describe(error).partition(" Consider ")[0]) from error


def start() -> Any:
    """Start wandb-core if none runs. Returns W&B's settings, from its variables and files."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    _hush_status_threads()
    if _has_ended():
        stop()
    # `wandb disabled` writes to the folder that the user is in, which Hydra may have left.
    with contextlib.chdir(HydraConfig.get().runtime.cwd if HydraConfig.initialized() else "."):
        settings = within(START_SECONDS, _set_up)
    _replace_exit_hook()
    return settings


def stop() -> None:
    """End wandb-core, so that the next run gets a new one."""
    process = _process()
    with contextlib.suppress(Fault):
        within(STOP_SECONDS, _tear_down)
    if process:
        process.kill()
        process.wait()
    os.environ.pop("WANDB_SERVICE", None)  # Its address.


def _set_up() -> Any:
    import wandb

    return wandb.setup().settings


def _tear_down() -> None:
    import wandb

    with contextlib.suppress(SystemExit):  # With the exit code of wandb-core.
        wandb.teardown()


def _replace_exit_hook() -> None:
    """W&B's own would wait without a limit, or print a traceback."""
    if _process():
        _connection()._cleanup()
    atexit.unregister(stop)
    atexit.register(stop)


@functools.cache
def _hush_status_threads() -> None:
    """An online run has a thread that would print a traceback if wandb-core ends first."""
    previous = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        if not (failure.thread and failure.thread.name == "NetStatThr"):
            previous(failure)

    threading.excepthook = hook


def _has_ended() -> bool:
    process = _process()
    return process is not None and process.poll() is not None


def _process() -> subprocess.Popen | None:
    """wandb-core, if this process has started it."""
    try:
        return _connection()._proc._process
    except KeyError, AttributeError:
        return None


def _connection() -> Any:
    """W&B has no public way to reach it."""
    return sys.modules["wandb.sdk.wandb_setup"]._singleton._connection
