"""A comparison in a reader's terms, which the LaTeX table, the figures and the report share."""

from dataclasses import dataclass

from evenhand.compare.names import DataSet, data_sets
from evenhand.compare.table import Comparison
from evenhand.errors import counted, listing


@dataclass
class Paper:
    table: Comparison
    data_sets: list[DataSet]
    unnamed_keys: list[str]
    seeds: int  # The most that a row has.

    @classmethod
    def of(cls, table: Comparison) -> Paper:
        return cls(table, *data_sets(table.by_data()), max(len(row.seeds) for row in table.rows))

    def caption(self, shown: list[DataSet]) -> str:
        """How to read a table of these data sets."""
        means = f"Mean ± standard deviation over {counted(self.seeds, 'seed')}."
        sentences = [
            means if self.seeds > 1 else "One seed.",
            "Arrows show which way is better, and the best is in bold.",
        ]
        baselines = dict.fromkeys(
            method.text()
            for data in shown
            for method, row in data.rows.items()
            if row.baseline is row
        )
        if baselines:
            sentences.append(
                f"In brackets is the difference from {' or '.join(baselines)}, paired by seed"
                + (", ± the half-width of its 95% interval." if self.seeds > 1 else ".")
            )
        if self.unnamed_keys:
            sentences.append(f"The runs also differ in {listing(self.unnamed_keys)}.")
        sentences += [
            f"{data.name} is generated data."
            for data in shown
            if any(row.first.is_generated() for row in data.rows.values())
        ]
        return " ".join(sentences)
