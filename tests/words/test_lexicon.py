import polars as pl
import pytest
import torch

from evenhand.words.known import KnownWords
from evenhand.words.lexicon import LexiconFile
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
