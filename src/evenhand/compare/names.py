"""The names of methods, settings and data sets, as a paper would give them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from evenhand.compare.rows import Row, differing, setting_text

# Any other option, such as a user's own, keeps the name of its file.
OPTIONS = {
    **{"adamic_adar": "Adamic-Adar", "resource_allocation": "Resource allocation", "gcn": "GCN"},
    **{"fairdrop": "FairDrop", "gfame": "G-FAME", "gfame_pp": "G-FAME++", "smoothing": "Smoothing"},
    **{"gat": "GAT", "sage": "GraphSAGE", "pair_features": "pair-feature"},
    **{"hard_debias": "Hard Debias", "double_hard": "Double-Hard", "deep": "Deep", "hard": "Hard"},
    **{"inlp": "INLP", "leace": "LEACE", "transport": "Transport"},
    **{"sentence_debias": "Sentence debiasing", "ngrams": "N-grams", "verifier": "Verifier"},
    **{"claim_only": "Claim only", "reweighting": "Reweighting", "poe": "PoE", "mocad": "MoCaD"},
    **{"cffv": "CFFV", "eda": "EDA", "crossaug": "CrossAug", "early_stopping": "early stopping"},
    **{"bert_tiny": "BERT-tiny", "bert_base": "BERT-base", "minilm": "MiniLM"},
    **{"nli_minilm": "NLI MiniLM", "sentence_minilm": "Sentence MiniLM", "none": "no"},
    **{"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed", "dblp": "DBLP", "nba": "NBA"},
    **{"german": "German", "facebook": "Facebook", "lastfm": "LastFM", "fever": "FEVER"},
    **{"glove": "GloVe", "bert_vocab": "BERT vocabulary", "bios": "Bias in Bios"},
    **{"communities": "Communities", "toy_claims": "Toy claims", "toy_texts": "Toy texts"},
}
# An option of these groups is clear without the group's name.
CLEAR = {"model", "postprocess", "augment", "callbacks", "encoder", "eraser", "experiment"}
# The option that leaves a method as it is, and so goes without saying, where that is not none.
PLAIN = {("gfame_pp", "regularizer"): "all", ("sentence_debias", "eraser"): ""}
DATA_GROUPS = ("data", "lexicon")


class Method(NamedTuple):
    """What a row is called. It is the same on every data set, and no two rows of one share it."""

    name: str
    settings: tuple[tuple[str, str], ...]

    def text(self) -> str:
        return ", ".join(filter(None, [self.name, settings_text(self.settings)]))


class DataSet(NamedTuple):
    name: str
    rows: dict[Method, Row]


def data_sets(groups: list[list[Row]]) -> tuple[list[DataSet], list[str]]:
    """Each group's rows by method, and the keys in which they differ although no name says so.

    A name holds a key only if it was swept. So a method that was tuned for each data set is still
    one line of a table.
    """
    rows = [row for group in groups for row in group]
    values = {key: {row.labels[key] for row in rows} - {""} for key in rows[0].labels}
    varied = [
        key
        for key, seen in values.items()
        if (len(seen) > 1 or key in ("model", "experiment")) and not _is_of_data(key)
    ]
    choices = [key for key in varied if any(key in row.first.choices for row in rows)]
    twins = defaultdict(list)
    for number, group in enumerate(groups):
        for row in group:
            twins[number, _method_name(row, choices)].append(row.labels)
    in_twins = {key for labels in twins.values() for key in differing(labels)}
    swept = {key: _short_values(seen) for key, seen in values.items() if key in in_twins}
    keys = _short_keys(list(swept))

    def method(row: Row) -> Method:
        settings = ((keys[key], short.get(row.labels[key], "")) for key, short in swept.items())
        return Method(_method_name(row, choices), tuple(settings))

    names = _data_names([group[0] for group in groups])
    named = [
        DataSet(name, {method(row): row for row in group})
        for name, group in zip(names, groups, strict=True)
    ]
    return named, [key for key in varied if key not in choices and key not in swept]


def settings_text(settings: Iterable[tuple[str, str]]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings if value)


def _is_of_data(key: str) -> bool:
    return key.partition(".")[0] in DATA_GROUPS


def _method_name(row: Row, groups: list[str]) -> str:
    return ", ".join(
        OPTIONS.get(option, option) + ("" if group in CLEAR and option != "none" else f" {group}")
        for group in groups
        if (option := row.labels[group])
        and option != PLAIN.get((row.labels["model"], group), "none")
    )


def _data_names(rows: list[Row]) -> list[str]:
    """From one row of each data set: its name, and what sets it apart from its namesakes."""
    namesakes = defaultdict(list)
    for row in rows:
        namesakes[_data_name(row)].append(_data_settings(row))
    apart = {name: _short_keys(differing(settings)) for name, settings in namesakes.items()}
    names = []
    for row in rows:
        name, own = _data_name(row), _data_settings(row)
        settings = settings_text((short, own.get(key, "")) for key, short in apart[name].items())
        names.append(f"{name} ({settings})" if settings else name)
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} {row.data()[:6]}"
        for name, row in zip(names, rows, strict=True)
    ]


def _data_name(row: Row) -> str:
    """The user's own data goes by the name of its file."""
    option, settings = row.labels["data"], _data_settings(row)
    files = (settings[key] for key in row.first.paths if key.startswith("data."))
    return OPTIONS.get(option) or next(files, settings.get("data.name", option))


def _data_settings(row: Row) -> dict[str, str]:
    return {
        key: PurePath(setting_text(value)).name if key in row.first.paths else setting_text(value)
        for key, value in (row.first.choices | row.settings).items()
        if _is_of_data(key) and value is not None
    }


def _short_keys(keys: list[str]) -> dict[str, str]:
    """Without their groups, unless two would then be alike."""
    short = {key: key.split(".", 1)[-1] for key in keys}
    counts = Counter(short.values())
    return {key: name if counts[name] == 1 else key for key, name in short.items()}


def _short_values(values: set[str]) -> dict[str, str]:
    """Fractions with three significant digits, or with as many as keep them apart."""
    for digits in range(3, 17):
        short = {value: _rounded(value, digits) for value in values}
        if len(set(short.values())) == len(values):
            return short
    return {value: value for value in values}


def _rounded(value: str, digits: int) -> str:
    if not re.fullmatch(r"-?\d+\.\d+(e-\d+)?", value):
        return value
    return str(float(f"{float(value):.{digits}g}")).removesuffix(".0")
