"""What the tasks' predictors share: applying a finished run to a file."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from evenhand.errors import InputError
from evenhand.files.outputs import output_file
from evenhand.files.table_writing import require_table_name, with_results, write_table
from evenhand.files.tables import Table
from evenhand.files.text import bare_name


@dataclass
class Scores:
    """What a predictor measured on a file that had labels, and what it noticed in the file."""

    metrics: dict[str, float | None] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


class FilePredictor:
    def output_name(self, source: Path) -> str:
        """Where the command writes if the user does not say."""
        raise NotImplementedError

    def write_predictions(self, source: Path, output: Path) -> Scores:
        raise NotImplementedError

    def predict_file(self, source: str | Path, output: str | Path) -> Scores:
        """Write the predictions for `source`. Only an earlier prediction is ever replaced."""
        source, output = Path(source).expanduser(), Path(output).expanduser()
        if output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output} is the input; name another file")
        with output_file(output, "predict") as staged:
            return self.write_predictions(source, staged)


class TablePredictor(FilePredictor):
    """Writes each row of a table again, with its predictions."""

    def predict_table(self, source: Path) -> tuple[Table, pl.DataFrame, Scores]:
        """The file's table, a row of predictions for each of its rows, and their scores."""
        raise NotImplementedError

    def output_name(self, source: Path) -> str:
        return f"{bare_name(source)}.predictions.csv"

    def write_predictions(self, source: Path, output: Path) -> Scores:
        require_table_name(output.name)
        table, predictions, scores = self.predict_table(source)
        write_table(with_results(table.frame, predictions), output)
        if table.remarks:
            scores.notes[source.name] = "; ".join(table.remarks)
        return scores
