"""How a run read its nodes, so that `predict` and `recommend` can read new ones alike."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from evenhand.errors import InputError, counted, listing
from evenhand.files.tables import Table
from evenhand.graphs.columns import FeatureColumns, Features, NumericColumn, codes_among
from evenhand.graphs.groups import read_groups
from evenhand.graphs.kinds import UNKNOWN
from evenhand.graphs.nodes import ID, read_ids


@dataclass
class NodeFormat:
    """The defaults suit data that came from no table: `id`, `group`, and a vector of `features`."""

    has_header: bool = True
    id: str | None = None
    sensitive: list[str] = field(default_factory=lambda: ["group"])
    missing: list[str] = field(default_factory=list)
    group_names: list[str] = field(default_factory=list)
    type_column: str | None = None
    type_names: list[str] = field(default_factory=list)
    features: FeatureColumns | None = None
    sums_to_one: bool = False

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> NodeFormat:
        features: Any = stored["features"] and FeatureColumns.from_dict(stored["features"])
        return cls(**stored | {"features": features})

    def ids(self, table: Table) -> pl.Series:
        if self.id is None and not table.has_names:
            raise InputError(
                f"{table.path}: new nodes need ids, so give it a header and a column id"
            )
        return read_ids(table, table.require(*filter(None, [self.id, *ID])))

    def groups(self, table: Table) -> np.ndarray:
        """UNKNOWN for a node with no value, or with one that no node had in training."""
        columns = [found for name in self.sensitive if (found := table.find(name))]
        if len(columns) < len(self.sensitive):
            table.remarks.append(f"no column {listing(self.sensitive)}, so the groups are unknown")
            return np.full(len(table.frame), UNKNOWN)
        codes, names = read_groups(table, columns, self.missing)
        known = codes_among(pl.Series(names, dtype=pl.String), self.group_names)
        if new := [name for name, code in zip(names, known, strict=True) if code == UNKNOWN]:
            table.remarks.append(
                f"{counted(len(new), 'new group')}, taken as unknown: {listing(new)}"
            )
        return np.append(known, UNKNOWN)[codes]

    def types(self, table: Table) -> np.ndarray:
        """UNKNOWN if the table does not say."""
        if not (self.type_column and (column := table.find(self.type_column))):
            return np.full(len(table.frame), UNKNOWN)
        written = table.text(column).fill_null("")
        types = codes_among(written, self.type_names)
        cause = f"{column} is {{}}, not one of {listing(self.type_names)}"
        table.refuse(pl.Series(types) == UNKNOWN, cause, written)
        return types

    def features_of(self, table: Table, width: int) -> Features | None:
        if not width:
            return None
        if self.features:
            return self.features.read(table)
        as_given = NumericColumn("features", [np.nan] * width, [0] * width, [1] * width)
        vectors = FeatureColumns([as_given]).read(table)
        assert isinstance(vectors, np.ndarray)
        table.refuse(pl.Series(np.isnan(vectors).sum(1)) > 0, "the features have a gap")
        return vectors / abs(vectors).sum(1)[:, None].clip(1e-12) if self.sums_to_one else vectors
