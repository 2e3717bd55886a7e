"""Ways for a job to go wrong, at an exact step. FAULT in the environment sets them off."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from pytorch_lightning import Callback


class Fault(Callback):
    def __init__(self, step: int):
        self.step = step

    def on_train_batch_start(self, trainer, module, *_):
        fault = os.environ.get("FAULT", "")
        if trainer.global_step != self.step:
            return
        if fault == "error":
            raise RuntimeError("planted fault")
        if fault == "kill while writing":
            module.export = _half_written
        elif fault == "swallowed signal":
            with suppress(BaseException):
                signal.raise_signal(signal.SIGTERM)
        elif fault == "wait":
            _wait_once()
        elif fault:
            os.killpg(0, getattr(signal, fault))
            time.sleep(5)


class TestFault(Callback):
    def on_test_start(self, *_):
        if os.environ.get("FAULT"):
            raise RuntimeError("planted fault")


def _wait_once():
    """Until the test has done something to the job. A job that starts again does not wait."""
    if not Path("go on").exists():
        Path(f"waiting-{os.getpid()}").touch()
        time.sleep(600)


def _half_written(folder):
    (folder / "embeddings.parquet").write_text("half")
    os.kill(os.getpid(), signal.SIGKILL)
