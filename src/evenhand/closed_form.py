"""The steps of a method that has no optimizer, and needs a whole epoch at once."""

from typing import Any

from evenhand.task import TaskModule, configurable

Batch = dict[str, Any]


@configurable
class ClosedFormModule(TaskModule):
    """Each step only keeps its batch, for `fit_epoch` or for a hook at the end of the epoch."""

    closed_form = True
    uses_gpu = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.batches: list[Batch] = []

    def fit_epoch(self) -> None:
        """Fit on `take_batches()`."""
        raise NotImplementedError

    def take_batches(self) -> list[Batch]:
        batches, self.batches = self.batches, []
        return batches

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        self.batches.append(batch)
        if self.trainer.is_last_batch or batch_idx + 1 >= self.trainer.num_training_batches:
            self.fit_epoch()
            self.trainer.should_stop = True

    def configure_optimizers(self) -> None:
        return None

    def validation_step(self, batch: Batch, batch_idx: int) -> None:
        if not self.trainer.sanity_checking:  # Nothing is fitted yet.
            self.batches.append(batch)

    def test_step(self, batch: Batch, batch_idx: int) -> None:
        self.batches.append(batch)
