"""One task's runs as a table: a row for each setting, summarised over its seeds."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evenhand.compare.rows import Row, group_seeds, label
from evenhand.compare.statistics import Difference
from evenhand.errors import InputError, suggest
from evenhand.result import Result


@dataclass
class Comparison:
    task: str
    rows: list[Row]
    chosen: list[str]  # The headline metrics, or those that the user asked for.
    has_baseline: bool = False

    @cached_property
    def metrics(self) -> list[str]:
        objectives = [row.first.objective["name"] for row in self.rows]
        return list(dict.fromkeys(self.chosen + objectives))

    def caption(self) -> str:
        objectives = dict.fromkeys(row.objective() for row in self.rows)
        generated = dict.fromkeys(
            str(row.first.choices.get("data")) for row in self.rows if row.first.is_generated()
        )
        text = f"{self.task}: mean ± standard deviation over seeds"
        text += f"; * is best on its data by {', '.join(objectives)}"
        if len(objectives) > 1:
            text += ", among the rows with that objective"
        if self.has_baseline:
            text += "; Δ is the paired difference from the baseline, with its 95% interval"
        return text + (f"; {', '.join(generated)} is generated data" if generated else "")

    def header(self) -> list[str]:
        header = ["", *self.rows[0].labels, "seeds"]
        for metric in self.metrics:
            header += [metric, f"Δ {metric}"] if self.has_baseline else [metric]
        return header

    def cells(self) -> list[list[str]]:
        table = []
        for row in self.rows:
            cells = ["*" * row.is_best, *row.labels.values(), str(len(row.seeds))]
            for metric in self.metrics:
                cells.append(row.summary(metric).text(len(row.seeds)))
                if self.has_baseline:
                    cells.append(
                        "baseline" if row.baseline is row else str(row.difference(metric) or "")
                    )
            table.append(cells)
        return table

    def records(self) -> list[dict[str, Any]]:
        """The same with a number in each cell, for spreadsheets."""
        records = []
        for row in self.rows:
            record = {"best": row.is_best, **row.labels, "seeds": len(row.seeds)}
            for metric in self.metrics:
                parts = row.summary(metric)._asdict()
                if self.has_baseline:
                    difference = row.difference(metric)
                    parts |= {
                        f"diff_{name}": getattr(difference, name, None)
                        for name in Difference._fields
                    }
                record |= {f"{metric} {name}": value for name, value in parts.items()}
            records.append(record)
        return records

    def by_data(self) -> list[list[Row]]:
        groups = defaultdict(list)
        for row in self.rows:
            groups[row.data()].append(row)
        return list(groups.values())


def require_metrics(names: list[str], runs: dict[Path, Result]) -> None:
    known = {name for run in runs.values() for name in run.metrics}
    if unknown := [name for name in names if name not in known]:
        hint = suggest(unknown[0], sorted(known))
        raise InputError(f"no run has the metric {unknown[0]}; {hint}")


def comparisons(
    runs: dict[Path, Result], metrics: list[str] | None, baseline: str | None
) -> list[Comparison]:
    tasks: dict[str, dict[Path, Result]] = defaultdict(dict)
    for folder, run in runs.items():
        tasks[run.task][folder] = run
    tables = [_comparison(task, group_seeds(tasks[task]), metrics) for task in sorted(tasks)]
    if baseline:
        _set_baselines(tables, baseline)
    return tables


def _comparison(task: str, rows: list[Row], metrics: list[str] | None) -> Comparison:
    label(rows)
    rows.sort(key=lambda row: [row.labels["data"], *map(_order, row.labels.values())])
    headline = [name for row in rows for name in row.first.headline]
    names = [name for name in metrics or [] if any(name in row.first.metrics for row in rows)]
    contests = defaultdict(list)
    for row in rows:
        contests[row.data(), row.objective()].append(row)
    for rivals in contests.values():
        best = max(rivals, key=Row.merit)
        best.is_best = best.merit() > -math.inf
    return Comparison(task, rows, list(dict.fromkeys(names or headline)))


def _set_baselines(tables: list[Comparison], baseline: str) -> None:
    conditions = {
        key: value for key, _, value in (word.partition("=") for word in baseline.split())
    }
    for table in tables:
        for rows in table.by_data():
            matches = [row for row in rows if row.matches(conditions)]
            if len(matches) > 1:
                names = "; ".join(row.name() for row in matches[:3])
                raise InputError(f"--baseline {baseline} fits several rows ({names}); add a key")
            if matches:
                table.has_baseline = True
                for row in rows:
                    row.baseline = matches[0]
    if not any(table.has_baseline for table in tables):
        raise InputError(f"--baseline {baseline} fits no row; write it like model=gcn")


def _order(label: str) -> tuple[float, str]:
    try:
        return float(label), ""
    except ValueError:
        return float("inf"), label
