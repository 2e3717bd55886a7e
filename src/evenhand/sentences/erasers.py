"""The options of the `eraser` group: what each of `evenhand.erasure` is given to learn from."""

from dataclasses import dataclass

import torch
from torch import Tensor

from evenhand import erasure
from evenhand.errors import InputError
from evenhand.files.categories import UNKNOWN
from evenhand.ranges import Count
from evenhand.sentences.rows import Rows
from evenhand.subspace import centred_within, class_means, span

MIN_SWAPPED = 10
MIN_TO_TRANSPORT = 100


class NoEraser:
    def fit(self, rows: Rows) -> erasure.AnyEraser:
        return erasure.Eraser.orthogonal(rows.vectors[:0].clone())


@dataclass
class Method(NoEraser):
    """With `within_label`, groups are compared within each label of the task, if there is one.

    Otherwise all that the label and the attribute have in common is erased.
    """

    within_label: bool = True

    def compared(self, rows: Rows) -> Rows:
        """The rows whose group is known, with one label for all if labels are not to count."""
        rows = rows.where(rows.groups != UNKNOWN)
        if len(rows.groups.unique()) < 2:
            raise InputError(
                f"{type(self).__name__} needs rows of two groups or more; "
                "name their column in data.attribute"
            )
        if not self.within_label:
            rows.labels = torch.zeros_like(rows.labels)
        if rows.has_labels():
            rows = rows.where(rows.labels != UNKNOWN)
        combinations = torch.stack([rows.labels, rows.groups], 1).unique(dim=0)
        if len(combinations) == len(rows.labels.unique()):
            raise InputError(
                "each label has only one group, so none can be compared within a label; "
                "add eraser.within_label=false"
            )
        return rows


@dataclass
class Hard(Method):
    """Projects out the `k` main directions in which swapping the lexicon's words moves a text.

    Ready vectors have no text, so there it takes the directions between the groups' means.
    """

    k: Count | None = None

    def fit(self, rows: Rows) -> erasure.AnyEraser:
        return erasure.Eraser.orthogonal(self.subspace(rows))

    def subspace(self, rows: Rows) -> Tensor:
        if rows.versions is None:
            rows = self.compared(rows)
            means = class_means(centred_within(rows.vectors, rows.labels), rows.groups)
            return span(means - means.mean(0))[: self.k]
        if len(rows.versions) < MIN_SWAPPED:
            raise InputError(
                f"only {len(rows.versions)} of the texts to fit on have a word of the lexicon's "
                f"sets, and swapping needs {MIN_SWAPPED}; give a lexicon that suits them in "
                "lexicon.path, or use eraser=leace with data.attribute"
            )
        return erasure.bias_subspace(rows.versions, k=self.k or rows.versions.shape[1] - 1)[0]


class Transport(Hard):
    """Gives the vectors one mean and one covariance wherever they lie along those directions."""

    def fit(self, rows: Rows) -> erasure.AnyEraser:
        if len(rows) < MIN_TO_TRANSPORT:
            raise InputError(f"transport needs {MIN_TO_TRANSPORT} rows to fit on, not {len(rows)}")
        vectors = centred_within(rows.vectors, rows.labels) if self.within_label else rows.vectors
        return erasure.transport(vectors, self.subspace(rows))


class LEACE(Method):
    """The least change after which no linear classifier finds the groups."""

    def fit(self, rows: Rows) -> erasure.AnyEraser:
        rows = self.compared(rows)
        return erasure.leace(rows.vectors, rows.groups, rows.labels)


@dataclass
class INLP(Method):
    """Projects out `iterations` linear classifiers of the groups, one after another."""

    iterations: Count = 5

    def fit(self, rows: Rows) -> erasure.AnyEraser:
        rows = self.compared(rows)
        if self.iterations * int(rows.groups.max()) >= rows.vectors.shape[1]:
            raise InputError(f"eraser.iterations={self.iterations} would remove every dimension")
        return erasure.inlp(centred_within(rows.vectors, rows.labels), rows.groups, self.iterations)
