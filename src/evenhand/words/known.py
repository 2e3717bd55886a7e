"""A lexicon matched to one vocabulary."""

from collections.abc import Iterable

from evenhand.errors import InputError, counted, listing
from evenhand.words.lexicon import Lexicon
from evenhand.words.vocabulary import Vocabulary

FREQUENT = 50_000


class KnownWords:
    """The lexicon's lists as rows of the vocabulary. `missing` names the words that it lacks."""

    def __init__(self, lexicon: Lexicon, vocabulary: Vocabulary) -> None:
        self.lexicon, self.words = lexicon, vocabulary.words
        self.lists = lists = {
            "defining": _flat([*lexicon.defining, lexicon.rank_by]),
            "equalize": _flat(lexicon.equalize),
            "specific": lexicon.specific,
            "neutral": lexicon.neutral,
            "weat": _flat(words for test in lexicon.weat.values() for _, words in test),
            "examples": _flat([*lexicon.analogies, *lexicon.distances]),
        }
        self.found = vocabulary.find(_flat(map(_spellings, _flat(lists.values()))))
        # A few capitals, as in <UNK>, do not make a vocabulary cased.
        self.is_cased = self.words.head(FREQUENT).str.contains(r"^\p{Lu}\p{Ll}").any()
        self.missing = {
            name: absent
            for name, words in lists.items()
            if (absent := [word for word in dict.fromkeys(words) if self.row(word) is None])
        }
        self.defining = [rows for words in lexicon.defining if (rows := self.whole(words))]
        if 2 * len(self.defining) < len(lexicon.defining):
            raise InputError(
                f"only {len(self.defining)} of the lexicon's {len(lexicon.defining)} defining sets "
                "are in the vocabulary, too few for a direction; "
                f"it lacks {listing(self.missing['defining'])}"
            )
        self.rank_by = self.whole(lexicon.rank_by) or self.defining[0]
        self.num_classes = len(lexicon.defining[0])
        self.k = lexicon.k or self.num_classes - 1
        self.neutral = self.rows(lexicon.neutral)
        self.equalize, self.overlapping = self._equalize_sets()
        self.is_unlisted = ~(vocabulary.is_among(self.specific_words()) | vocabulary.is_zero)

    def row(self, word: str) -> int | None:
        rows = (self.found[spelling] for spelling in _spellings(word) if spelling in self.found)
        return next(rows, None)

    def rows(self, words: Iterable[str]) -> list[int]:
        return list(dict.fromkeys(row for word in words if (row := self.row(word)) is not None))

    def whole(self, words: list[str]) -> list[int] | None:
        """The rows of a set, if every word has one."""
        rows = [row for word in words if (row := self.row(word)) is not None]
        return rows if len(rows) == len(words) else None

    def specific_words(self) -> list[str]:
        """The spellings that are never neutralized, whether this vocabulary has them or not."""
        lexicon = self.lexicon
        if lexicon.specific_is_cased:
            return sorted({*lexicon.specific, *self.words.gather(_flat(self.equalize))})
        words = {*lexicon.specific, *_flat(lexicon.equalize), *_flat(lexicon.defining)}
        spellings = {spelling for word in words for spelling in _spellings(word)}
        if self.is_cased:  # The name Bill does not protect the word bill.
            spellings = {each for each in spellings if each in words or not each.islower()}
        return sorted(spellings)

    def measured(self) -> list[int]:
        """The rows of the words that the lexicon's metrics and examples read."""
        return [*self.neutral, *self.rows(self.lists["weat"]), *self.rows(self.lists["examples"])]

    def remarks(self, is_users_own: bool) -> list[str]:
        """What the user should hear of. `missing` has the rest."""
        remarks = [
            f"the vectors lack {counted(len(words), 'word')} of {name} ({listing(words, 3)})"
            for name, words in self.missing.items()
            if self._is_notable_gap(name, is_users_own)
        ]
        if self.overlapping:
            remarks.append(
                f"not equalized, since a word is in an earlier set: {listing(self.overlapping)}"
            )
        return remarks

    def _is_notable_gap(self, name: str, is_users_own: bool) -> bool:
        if name == "specific":  # A word that is not there needs no protection.
            return False
        # In the user's lexicon, any gap can be a typing error. Each word of these two lists
        # moves the direction, or a test that others have published.
        if is_users_own or name in ("defining", "weat"):
            return True
        # The shipped lists are long, so that enough is left of them in a small vocabulary.
        return 2 * len(self.missing[name]) > len(set(self.lists[name]))

    def _equalize_sets(self) -> tuple[list[list[int]], list[str]]:
        """Each set in each case that the vocabulary has. No word can be in two."""
        sets: dict[frozenset[int], list[int]] = {}
        taken: set[int] = set()
        overlapping = []
        for words in self.lexicon.equalize:
            for spelt in zip(*map(_spellings, words), strict=True):
                rows = [self.found[word] for word in spelt if word in self.found]
                if len(set(rows)) < len(words) or frozenset(rows) in sets:
                    continue
                if taken.isdisjoint(rows):
                    sets[frozenset(rows)] = rows
                    taken.update(rows)
                else:
                    overlapping.append("/".join(spelt))
        return list(sets.values()), overlapping


def _spellings(word: str) -> list[str]:
    return [word, word.lower(), word.capitalize(), word.upper()]


def _flat(lists: Iterable[Iterable]) -> list:
    return [item for items in lists for item in items]
