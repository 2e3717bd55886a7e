"""Any text as ASCII that LaTeX prints as it is, with no package and in any font encoding."""

import re
import unicodedata

GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
GREEK += " pi rho sigma tau upsilon phi chi psi omega"
GREEK += " Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"


def _greek_letter(name: str) -> str:
    case = "SMALL" if name.islower() else "CAPITAL"
    return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")


SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"},
    **{"*": "{*}", "[": "{[}", "]": "{]}", "`": r"\`{}", "\N{NO-BREAK SPACE}": "~"},
    **{"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\to$"},
    **{"\N{MINUS SIGN}": "$-$", "\N{EN DASH}": "{--}", "\N{EM DASH}": "{---}"},
    **{"\N{MULTIPLICATION SIGN}": r"$\times$", "\N{RIGHT SINGLE QUOTATION MARK}": "'"},
    **{"ß": r"{\ss}", "æ": r"{\ae}", "Æ": r"{\AE}", "œ": r"{\oe}", "Œ": r"{\OE}"},
    **{"ø": r"{\o}", "Ø": r"{\O}", "ł": r"{\l}", "Ł": r"{\L}"},
    **{"\N{LATIN SMALL LETTER DOTLESS I}": r"{\i}", "\N{ZERO WIDTH NON-JOINER}": "{}"},
    **{_greek_letter(name): f"$\\{name}$" for name in GREEK.split()},
}
ACCENTS = {
    **{"\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u"},
    **{"\u0307": ".", "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d"},
    "\u0327": "c",
}


def escape(text: str) -> str:
    text = re.sub(r"\s+", " ", unicodedata.normalize("NFC", text), flags=re.ASCII)
    text = re.sub("-(?=-)", "-\N{ZERO WIDTH NON-JOINER}", text)  # Two hyphens would make a dash.
    return "".join(map(_sign, text))


def _sign(sign: str) -> str:
    if sign in SIGNS:
        return SIGNS[sign]
    if sign.isascii() and sign.isprintable():
        return sign
    letter, *marks = list(unicodedata.normalize("NFD", sign))
    if not (letter.isascii() and letter.isalpha()):
        return f"{{[U+{ord(sign):04X}]}}"  # pdflatex would stop at it.
    for mark in marks:
        letter = f"\\{ACCENTS[mark]}{{{letter}}}" if mark in ACCENTS else letter
    return letter
