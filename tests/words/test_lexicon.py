from pathlib import Path

import polars as pl
import pytest
import torch

from evenhand.errors import InputError
from evenhand.words.known import KnownWords
from evenhand.words.lexicon import Lexicon, LexiconFile
from evenhand.words.vocabulary import Vocabulary

GENDER = LexiconFile().read()


def known_without(absent):
    """The shipped lexicon, matched to a vocabulary of all its other words."""
    sets = [*GENDER.defining, *GENDER.equalize, *GENDER.analogies, *GENDER.distances]
    sets += [words for test in GENDER.weat.values() for _, words in test]
    words = sorted({word for each in [*sets, GENDER.neutral] for word in each} - set(absent))
    is_zero = torch.zeros(len(words), dtype=torch.bool)
    return KnownWords(GENDER, Vocabulary(pl.Series(words), torch.randn(len(words), 4), is_zero))


@pytest.mark.parametrize(
    ("absent", "is_users_own", "remark"),
    [
        (["nanny", "filly"], False, None),
        (["nanny"], True, "lack 1 word of neutral (nanny)"),
        (["actress"], False, "lack 1 word of defining (actress)"),
        (["algebra"], False, "lack 1 word of weat (algebra)"),
        (GENDER.neutral[:60], False, "lack 60 words of neutral"),
    ],
)
def test_only_the_missing_words_that_matter_are_remarked_on(absent, is_users_own, remark):
    known = known_without(absent)
    remarks = known.remarks(is_users_own)
    assert remark in remarks[0] if remark else not remarks
    assert set(absent) <= {word for words in known.missing.values() for word in words}


def read(text):
    Path("own.yaml").write_text(text)
    return LexiconFile(path="own.yaml").read()


def test_a_key_with_no_value_is_left_out():
    assert read("defining: [[no, on]]\nneutral:\nk: null\n") == Lexicon(defining=[["no", "on"]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("neutral: [a]\nneutral: [b]", "line 3: neutral is there twice"),
        ("specific:\n- bride, groom", r"specific.0: .* write a list as \[bride, groom\]"),
        ("equalize: [[her, '']]", "equalize.0.1: a word is empty"),
        ("templates: []", "templates: List should have at least 1"),
        ("equalize:\n\t- [a, b]", "line 3: found character"),
    ],
)
def test_a_slip_that_would_lose_words_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(f"defining: [[she, he]]\n{text}")


def test_an_empty_file_is_shown_what_it_needs():
    with pytest.raises(InputError, match="should have keys"):
        read("")
