"""Keeping a pretrained head, with its outputs put in the order of our classes."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import torch
from torch import nn

from evenhand.claims.branch import Branch
from evenhand.claims.labels import SPELLINGS, agree, fold
from evenhand.errors import InputError


def head_labels(model: Any, missing: set[str], given: Sequence[str] | None) -> list[str] | None:
    """The verdict of each of the head's outputs, or None if it was not trained to give any."""
    is_trained = f"{_output_name(model)}.weight" not in missing
    names = [model.config.id2label[place] for place in range(model.config.num_labels)]
    if given:
        if not is_trained or len(given) != len(names):
            found = f"a head of {len(names)} outputs" if is_trained else "no trained head"
            raise InputError(f"encoder.labels has {len(given)} names, and the model has {found}")
        return list(given)
    labels = [SPELLINGS[name] for name in fold(pl.Series(names).cast(str)) if name in SPELLINGS]
    return labels if is_trained and len(labels) == len(names) > 1 else None


def fit_head(branch: Branch, known: list[str] | None, is_silent: bool) -> set[str]:
    """Give the branch one output for each of its classes. Returns the names of untrained weights.

    A class takes the output of the same meaning in `known`. If there are several it starts from
    their mean, and if there is none from the mean of all.
    """
    model, classes, name = branch.model, branch.classes, _output_name(branch.model)
    old = model.get_submodule(name)
    new = nn.Linear(old.in_features, len(classes), bias=old.bias is not None)
    for key, weights in new.named_parameters():
        if known:
            rows = [[agree(label, each) for each in known] for label in classes]
            chosen = [torch.tensor(row if any(row) else [True] * len(row)) for row in rows]
            weights.data = torch.stack([old.get_parameter(key).data[c].mean(0) for c in chosen])
        elif is_silent:
            weights.data.zero_()
    model.set_submodule(name, new)
    model.config.id2label = dict(enumerate(classes))
    model.config.label2id = {label: code for code, label in enumerate(classes)}
    model.config.problem_type, model.num_labels = "single_label_classification", len(classes)
    branch.has_kept_head = bool(known)
    return set() if known else {f"{name}.{key}" for key, _ in new.named_parameters()}


def _output_name(model: nn.Module) -> str:
    *_, last = (name for name, module in model.named_modules() if isinstance(module, nn.Linear))
    return last
