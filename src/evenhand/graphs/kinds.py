"""The groups that stand for no group, and the kinds of pair that the mixed gaps compare."""

from typing import Any

from evenhand.files import categories

Array = Any  # NumPy's or torch's.

UNKNOWN = categories.UNKNOWN  # The group of a node whose sensitive value is missing.
ABSENT = -2  # That of a node whose type has no such attribute, as an item has no gender.
WITHIN, ACROSS, ONE_SIDED = 0, 1, 2


def pair_kinds(groups: Array) -> Array:
    """From the ends' groups, [2, pairs]: WITHIN a group, ACROSS groups, or UNKNOWN. If only one
    end is of a type that has groups, it is ONE_SIDED plus that end's group."""
    source, target = groups[0], groups[1]
    has_both = (source >= 0) & (target >= 0)
    has_one = ((source >= 0) & (target == ABSENT)) | ((source == ABSENT) & (target >= 0))
    own_group = source + target - ABSENT
    kinds = ACROSS * (has_both & (source != target)) + has_one * (ONE_SIDED + own_group)
    return kinds + UNKNOWN * ~(has_both | has_one)
