"""Comparing short texts without regard to case, accents, punctuation or a leading article."""

import re
import unicodedata

_MAX_WORDS = 5
_MAX_CHARACTERS = 60
# Signs that change a meaning stay: -5, 3.5, C++, C#, 50%.
_NOISE = re.compile(r"(?!(?<!\w)-\d|(?<=\d)[./:]\d|(?<=[\w+])[+#%])[^\w\s]|_")


def normalised(text: str) -> str:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold().replace("−", "-")
    text = re.sub(r"\\text\w*|['’]|(?<=\d),(?=\d{3})|(?<=\b[a-z])\.", "", text)
    # Many scripts write vowels as marks, which \w leaves out.
    words = _NOISE.sub(lambda sign: sign[0] if unicodedata.category(sign[0])[0] == "M" else " ", text).split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        del words[0]
    return " ".join(words) or text.strip()


def without_remark(text: str) -> str:
    """`Paris (the capital)` is Paris. `Paris (or Lyon)` is not."""
    return re.sub(r"(?<=\S) \((?!or\b|maybe\b)[^()]*\)\W*$", "", text)


def is_free_text(reference: str) -> bool:
    """Whether a right answer could hardly be expected to use the same words."""
    return len(reference.split()) > _MAX_WORDS or len(reference) > _MAX_CHARACTERS
