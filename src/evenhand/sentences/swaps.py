"""A text written once for each class of a lexicon."""

import re
import unicodedata

from evenhand.words.lexicon import Lexicon

# A letter of a script that puts spaces between its words, or an accent or Indic vowel sign.
LETTER = r"[^\W\u0e00-\u0e7f\u3040-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0981-\u0dff]"


class Swapper:
    """Replaces each word of the lexicon's sets by the member for one class."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.num_classes = len(lexicon.defining[0])
        sets = [
            list(map(_composed, members))
            for members in lexicon.defining + lexicon.equalize
            if len(members) == self.num_classes
        ]
        # A word that is in two sets follows the first.
        self.sets = {word.lower(): members for members in reversed(sets) for word in members}
        words = "|".join(map(re.escape, sorted(self.sets, key=len, reverse=True)))
        self.pattern = re.compile(rf"(?<!{LETTER})(?:{words})(?!{LETTER})", re.IGNORECASE)

    def can_swap(self, text: str) -> bool:
        return bool(self.pattern.search(_composed(text)))

    def versions(self, text: str) -> list[str]:
        return [self._for_class(_composed(text), place) for place in range(self.num_classes)]

    def _for_class(self, text: str, place: int) -> str:
        def replace(match: re.Match) -> str:
            old = match[0]
            new = self.sets.get(old.lower(), [old] * self.num_classes)[place]
            if old.isupper() and len(old) > 1:
                return new.upper()
            return new[0].upper() + new[1:] if old[0].isupper() else new

        return self.pattern.sub(replace, text)


def _composed(text: str) -> str:
    """One spelling for an accented letter, which can be saved as one character or as two."""
    return unicodedata.normalize("NFC", text)
