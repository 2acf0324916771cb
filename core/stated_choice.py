"""Which option of a multiple-choice case a line puts forward."""

import re

from bakeoff.core.answer_marks import undecorated

_LETTER = re.compile(
    r"(?:^[\W_]*|\b(?i:option|choice|letter|is|it['’]s|choose|pick) +\(?|(?<!not )\()(?<!not option )"
    # "A" and "I" are also words.
    r"(?!(?:A|I) (?!(?:or|and|is|because|since)\b)[a-z]|I['’])([A-Z])(?![\w'’+#]|[-.]\w)"
    r"(?!\)? is (?:wrong|incorrect|false|not)\b)"
    r"|^\W*([a-z])(?:\W*$|\))"
)
_OTHER = re.compile(
    r"^\W*(?:[,/&]|and\b) *(?i:option )?\(?([A-Z])(?!\w| [a-z])|^\W+([A-Z])\W*$"
    r"|^.{,40}?\b(?:or|maybe) +(?i:option )?\(?([A-Z])(?!\w| [a-z])"
)
_CORRECTED = re.compile(r"\b(?i:wait|actually|sorry|oops|i meant?)\b(?:\W|no\b)*")


def letters_stated(line: str) -> list[str]:
    """One letter, two if the line hedges, or none."""
    for part in reversed(_CORRECTED.split(undecorated(line))):
        if chosen := _LETTER.search(part):
            letters = [(chosen[1] or chosen[2]).upper()]
            if other := _OTHER.search(part[chosen.end() :].partition(". ")[0]):
                letters.append(other[1] or other[2] or other[3])
            return list(dict.fromkeys(letters))
    return []
