"""A job's checkpoints: one to resume from, one of the best weights, and one to keep."""

import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint

from evenhand.console import say
from evenhand.errors import InputError, listing, suggest
from evenhand.files.atomic import PARTIAL, remove, replacing


class Checkpoints:
    """`name` is of the job's origin, so that no other job resumes from them or deletes them."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self.resume, self.best, self.kept = (
            folder / f"{name}{kind}.ckpt" for kind in ("", "-best", "-final")
        )

    def check(self) -> None:
        """Discard what cannot be resumed from."""
        own = [file for file in (self.resume, self.best) if file.exists()]
        if damaged := next((file for file in own if not _is_whole(file)), None):
            say(f"{damaged} is damaged, so the training starts again.", "yellow")
        if damaged or not self.resume.exists():
            self.remove()
        found = self.folder.glob("[0-9a-f]" * 12 + ".ckpt")
        if others := [file.name for file in found if file != self.resume]:
            say(f"Not resuming from {listing(others)}: of other settings, files or code.", "dim")

    def remove(self) -> None:
        """All but the kept one."""
        for path in [self.resume, self.best, *self.folder.glob(f"{PARTIAL}*")]:
            remove(path)
        with suppress(OSError):
            self.folder.rmdir()


class KeepBest(ModelCheckpoint):
    """Saves the best weights, and puts them back into the model when the training ends."""

    def __init__(self, file: Path, monitor: str, mode: str) -> None:
        super().__init__(
            file.parent,
            file.stem,
            monitor,
            mode=mode,
            save_weights_only=True,
            save_on_train_epoch_end=False,
            enable_version_counter=False,
        )
        self.file = Path(self.format_checkpoint_name({}))

    @property
    def state_key(self) -> str:
        return "KeepBest"  # Not that of a ModelCheckpoint of the user's on the same figure.

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        """The last weights are validated too, wherever the training stops."""
        is_last_epoch = trainer.current_epoch + 1 == trainer.max_epochs
        is_last_step = trainer.global_step == trainer.max_steps
        if trainer.should_stop or is_last_step or (is_last_epoch and trainer.is_last_batch):
            trainer.check_val_every_n_epoch, trainer.should_stop = 1, True

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.monitor not in trainer.callback_metrics and trainer.state.fn == "fit":
            hint = suggest(str(self.monitor), trainer.callback_metrics)
            raise InputError(f"checkpoint.monitor={self.monitor} is not logged; {hint}")
        super().on_validation_end(trainer, module)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if self.best_model_score is not None and self.file.exists():
            best = torch.load(self.file, map_location="cpu", weights_only=True)
            module.load_state_dict(best["state_dict"])
            module.details["best_step"] = best["global_step"]

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Lightning forgets the best score if the job's folder has moved."""
        score, file = state_dict["best_model_score"], str(self.file)
        if score is not None and self.file.exists():
            paths = {"best_model_path": file, "kth_best_model_path": file, "dirpath": self.dirpath}
            super().load_state_dict(state_dict | paths | {"best_k_models": {file: score}})


class TimedSave(Callback):
    """Checkpoints by the clock, and spends at most a twentieth of the time on it.

    `ModelCheckpoint(train_time_interval=...)` can save just before a validation, which a resumed
    run then skips.
    """

    def __init__(self, file: Path, every_seconds: float) -> None:
        self.file, self.every_seconds = file, every_seconds

    def on_train_start(self, *_: Any) -> None:
        self.due = time.monotonic() + self.every_seconds

    def on_train_batch_end(
        self, trainer: Trainer, module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        done = batch_idx + 1
        is_before_validation = trainer.is_last_batch or done % (trainer.val_check_batch or 1) == 0
        if not is_before_validation and done % trainer.accumulate_grad_batches == 0:
            self._save_if_due(trainer)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.is_last_batch:
            self._save_if_due(trainer)

    def _save_if_due(self, trainer: Trainer) -> None:
        start = time.monotonic()
        # A resumed run would not know that it was about to stop.
        is_ending = trainer.should_stop or trainer.global_step == trainer.max_steps
        if trainer.strategy.broadcast(start >= self.due and not is_ending):
            if trainer.is_global_zero:
                with replacing(self.file) as partial:
                    trainer.save_checkpoint(partial, weights_only=False)
            else:
                trainer.save_checkpoint(self.file, weights_only=False)  # Only joins rank 0's save.
            pause = 20 * (time.monotonic() - start) if self.every_seconds else 0
            self.due = time.monotonic() + max(self.every_seconds, pause)


def _is_whole(checkpoint: Path) -> bool:
    """A checkpoint is a zip file, with a checksum for each tensor."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            return archive.testzip() is None
    except zipfile.BadZipFile, EOFError:
        return False
