"""The rows of a set with their logits, gathered over the batches and the processes."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl
import torch
from torch import Tensor

from evenhand.claims.batches import Batch
from evenhand.claims.labels import Marking

TEXT = ("claim", "evidence", "label", "guess")


@dataclass
class Scored:
    """`frame` has each row's place `row`, its `label`, and whatever text the batch had."""

    name: str
    frame: pl.DataFrame
    logits: dict[str, Tensor]

    @classmethod
    def of(
        cls, batch: Batch, logits: dict[str, Tensor], default_name: str, classes: list[str]
    ) -> Scored:
        columns = {key: batch[key] for key in TEXT if key in batch}
        if "label" not in columns:
            columns["label"] = [classes[code] for code in batch["targets"].tolist()]
        if "rows" in batch:
            columns["row"] = batch["rows"].cpu().numpy()
        on_cpu = {part: values.cpu() for part, values in logits.items()}
        return cls(batch.get("set", default_name), pl.DataFrame(columns), on_cpu)

    def guesses(self, marking: Marking) -> Tensor:
        """What the claims' n-grams suggest. Where that is not known, every guess is right."""
        if "guess" not in self.frame:
            return marking.targets
        return marking.codes_of(self.frame["guess"].to_list())


def whole_sets(pieces: list[Scored]) -> list[Scored]:
    """One for each set, with every process's rows, each once and in the set's own order."""
    if torch.distributed.is_initialized():
        of_ranks: list[list[Scored]] = [[] for _ in range(torch.distributed.get_world_size())]
        torch.distributed.all_gather_object(of_ranks, pieces)
        pieces = [piece for of_rank in of_ranks for piece in of_rank]
    by_name = defaultdict(list)
    for piece in pieces:
        by_name[piece.name].append(piece)
    return [_joined(name, of_set) for name, of_set in by_name.items()]


def _joined(name: str, pieces: list[Scored]) -> Scored:
    frame = pl.concat(piece.frame for piece in pieces).with_row_index("place")
    if "row" in frame:
        frame = frame.unique("row", keep="first").sort("row")
    places = frame["place"].cast(pl.Int64).to_list()
    logits = {
        part: torch.cat([piece.logits[part] for piece in pieces])[places]
        for part in pieces[0].logits
    }
    return Scored(name, frame.drop("place"), logits)
