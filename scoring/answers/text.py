"""Comparing short texts without regard to case, accents, punctuation or a leading article."""

import re
import unicodedata

# Signs that change a meaning stay: -5, 3.5, C++, C#, 50%, A-, $5, x < 3.
_NOISE = re.compile(
    r"(?!(?<!\w)-\d|(?<=\d)[./:]\d|(?<=[\w+])[+#%]|(?<=\b\w)-(?!\S)|[$€£¥₹]\d|(?<=\w )[<>=≤≥≠]+ )[^\w\s]|_"
)


def normalised(text: str) -> str:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold().replace("−", "-")
    text = re.sub(r"\\text\w*|['’]|(?<=\d),(?=\d{3})|(?<=\b[a-z])\.", "", text)
    # Many scripts write vowels as marks, which \w leaves out.
    words = _NOISE.sub(lambda sign: sign[0] if unicodedata.category(sign[0])[0] == "M" else " ", text).split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        del words[0]
    return " ".join(words) or text.strip()


def without_remark(text: str) -> str:
    """`Paris (the capital)` is Paris, and `Yes, it is` is yes. `Paris (or Lyon)` is not Paris."""
    if reply := re.match(
        r"(?is)\W*(yes|no|true|false)\**[,.:;] (?!.*\b(?:yes|no|true|false|or|but)\b)", text
    ):
        return reply[1]
    return re.sub(r"(?<=\S) \((?!or\b|maybe\b)[^()]*\)\W*$", "", text)
