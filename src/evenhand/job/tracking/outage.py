"""A note that the W&B server has failed, so that a sweep's other jobs do not wait for it too."""

import os
import time
from contextlib import suppress
from pathlib import Path

RETRY_SECONDS = 600


class Outage:
    """It is a file, since a launcher runs the jobs in other processes and on other machines."""

    def __init__(self, folder: Path) -> None:
        self.file = folder / "wandb" / f".outage-{os.environ.get('EVENHAND_LAUNCH')}"

    def note(self, cause: str) -> None:
        with suppress(OSError):
            self.file.parent.mkdir(exist_ok=True)
            self.file.write_text(cause, encoding="utf-8")

    def cause(self) -> str | None:
        with suppress(OSError):
            if time.time() - self.file.stat().st_mtime < RETRY_SECONDS:
                return self.file.read_text(encoding="utf-8")
        return None
