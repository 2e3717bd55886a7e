"""Contrast rows: a change of a few words turns a supported pair into refuted ones and back."""

import re

from evenhand.claims.augment import Row
from evenhand.claims.labels import REFUTES, SUPPORTS

MAX_SPAN_WORDS = 3


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", text)


def changed_spans(claim: str, false_claim: str) -> tuple[list[str], list[str]]:
    """What is left of each claim without their common start and end."""
    old, new = words_of(claim), words_of(false_claim)
    for end in (0, -1):
        while old and new and old[end].lower() == new[end].lower():
            del old[end], new[end]
    return old, new


def replace_once(text: str, old: list[str], new: list[str]) -> str | None:
    """The text with `old` replaced, if it holds those words exactly once."""
    pattern = r"(?<!\w)" + r"\s*".join(map(re.escape, old)) + r"(?!\w)"
    changed, count = re.subn(pattern, lambda _: " ".join(new), text)
    return changed if count == 1 else None


def contrast_rows(claim: str, evidence: str, false_claim: str) -> list[Row]:
    """CrossAug's rows (Lee et al. 2021) for a supported claim and a false version of it."""
    old, new = changed_spans(claim, false_claim)
    if not any(word.isalnum() for word in old + new):
        return []
    rows = [(false_claim, evidence, REFUTES)]
    is_short = all(1 <= len(span) <= MAX_SPAN_WORDS for span in (old, new))
    if is_short and (false_evidence := replace_once(evidence, old, new)):
        rows += [(claim, false_evidence, REFUTES), (false_claim, false_evidence, SUPPORTS)]
    return rows
