"""One reference answer: taking it from a worked solution, and giving it one spelling."""

import re
import unicodedata
from decimal import Decimal

from bakeoff.core.answers.kinds import PLAIN_NUMBER, kind_of
from bakeoff.core.answers.marks import unboxed
from bakeoff.core.case import NUMERIC, AnswerType

_HASHES = re.compile(r"(?:^|\s)#### *([^\n#]{1,60})\Z")
_LAST_LINE = re.compile(
    r"(?:\n(?:A|(?i:(?:final )?answer)):|\s[Tt]he (?:final )?answer is:?) *([^\n]{1,60}?)\.?\Z"
)


def final_result(text: str) -> tuple[str, int | None]:
    """The final result of a worked solution, and the number of steps before it. Other text is returned unchanged."""
    tail = text[-100:]
    if match := ("####" in tail and _HASHES.search(tail)):
        working = text[: len(text) - len(tail) + match.start()]
        return match[1].strip(), sum(map(bool, working.split("\n"))) or None
    if "\\boxed" in text:
        last = text[text.rindex("\\boxed") :]
        if (inside := unboxed(last)) != last:
            return inside.strip(), None
    if (
        ("\n" in tail or "answer" in tail)
        and (match := _LAST_LINE.search(tail))
        and kind_of(match[1], "") != "text"
    ):
        return match[1], text.count("\n") or None
    return text, None


def normalised(text: str, kind: AnswerType) -> str:
    """Gives one spelling to what spreadsheets write in several ways: `1.234E+03` and `1 234.0` become 1234."""
    if kind not in NUMERIC:
        wrapped = re.fullmatch(r"\\text\w*\{([^{}]*)\}", text) if text.startswith("\\text") else None
        return unicodedata.normalize("NFC", wrapped[1].strip() if wrapped else text)
    if PLAIN_NUMBER.fullmatch(text) and not ("." in text and text.endswith("0")):
        return text
    bare = re.sub(r"^\+|(?<=\d)[ '’](?=\d{3}(?![\d/]))", "", unicodedata.normalize("NFKC", text)).replace(
        "−", "-"
    )
    if re.search("[²³¹⁰-⁹]", text) or not re.fullmatch(
        rf"{PLAIN_NUMBER.pattern}(?:[eE][-+]?[0-9][0-9]?)?", bare
    ):
        return text
    return re.sub(r"\.0+$", "", f"{Decimal(bare):f}" if "e" in bare.lower() else bare)
