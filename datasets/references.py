"""One reference answer: taking it from a worked solution, and telling what kind of answer it is."""

import functools
import re
import unicodedata
from decimal import Decimal

from bakeoff.core.answers.marks import unboxed
from bakeoff.core.answers.numbers import number_words_in, numbers_in, parse_number
from bakeoff.core.case import AnswerType

_PLAIN = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")
_WORD = re.compile(r"[A-Za-z]{3,}")
_HASHES = re.compile(r"(?:^|\s)#### *([^\n#]{1,60})\Z")
_LAST_LINE = re.compile(
    r"(?:\n(?:A|(?i:(?:final )?answer)):|\s[Tt]he (?:final )?answer is:?) *([^\n]{1,60}?)\.?\Z"
)
_QUALIFIER = re.compile(
    r"(?:about|around|approx\.?|approximately|roughly|ca\.|USD|EUR|GBP|~|≈) *", re.IGNORECASE
)
_UNITS = re.compile(
    r"(?:[kcm]?m|[km]?g|m?[lL]|s|h|min|lbs?|oz|ft|mph|km/h|m/s|°[CF]?|[€$£]|USD|EUR|GBP|inch(?:es)?|feet|"
    r"(?:dollar|cent|euro|pound|second|minute|hour|day|week|month|year|mile|degree|"
    r"(?:kilo|centi|milli)?(?:met(?:er|re)|gram|lit(?:er|re)))s?)[²³]?"
)
_FUNCTIONS = r"sqrt|(?:arc)?(?:sin|cos|tan)|log|ln|exp|pi"
_LATEX = re.compile(
    rf"\\(?:[dt]?frac|{_FUNCTIONS}|infty|cdot|times|left|pm|circ|binom|begin|theta|alpha|beta|cup|le|ge)(?![a-z])"
)
_FORMULA = re.compile(r"(?:[\d\s.,+\-−*/^=()\[\]{}$!√π²³×·]|[a-zA-Z](?![a-zA-Z]{2}))+")
_FORMULA_SIGN = re.compile(
    r"[\^√π]|\w *= *\S|^[(\[].*\d.*,.*[)\]]$|^-?[\d./]+(?:, ?-?[\d./]+)+$|^-?\d+[xyzi]$|^\$.+\$$"
    r"|(?<![A-Za-z])[a-z] ?[+*] ?[\w(]|[\d)] ?[+*] ?[\d(]*[a-z]|(?<![A-Za-z])[xyzn] ?[-/] ?\d|\d[xyzn] ?[-/]"
    r"|\d ?- ?\d*[xyzi]$|[a-z)][²³]"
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


def kind_of(text: str, prompt: str) -> AnswerType:
    if _PLAIN.fullmatch(text):
        return "number"
    if not text:
        return "text"
    word = None if "\\" in text else _WORD.match(text)
    if len(text) > 300 or (word and _starts_prose(word[0])):
        return "text"
    if len(text) < 60 and (parse_number(text) or _is_quantity(text, prompt)):
        return "number"
    if _LATEX.search(text) and len(re.findall(r"(?<![\\\w{])[a-zA-Z]{3,}", text)) < 2:
        return "symbolic"
    bare, functions = re.subn(rf"(?<![a-zA-Z])(?:{_FUNCTIONS})(?![a-zA-Z])", "f", text)
    if _FORMULA.fullmatch(bare) and (_FORMULA_SIGN.search(bare) or (functions and re.search(r"[\d(]", bare))):
        return "symbolic"
    return "text"


@functools.lru_cache(maxsize=4096)
def _starts_prose(word: str) -> bool:
    """Recognises most text answers by their first word, which avoids the slow search for a number."""
    return not (
        _QUALIFIER.match(word) or re.search(_FUNCTIONS, word) or number_words_in(f"{word} one")[0].start == 0
    )


def _is_quantity(text: str, prompt: str) -> bool:
    """True for `18 km`, and for `18 eggs` where the prompt asks how many eggs. False for `12 Angry Men` or `4 July`."""
    text = text[qualifier.end() :] if (qualifier := _QUALIFIER.match(text)) else text
    found = numbers_in(text)
    if len(found) != 1 or found[0].start:
        return False
    unit = text[found[0].end :].strip().removesuffix(".")
    if not unit or _UNITS.fullmatch(unit):
        return True
    counted = unit.islower() and len(unit) > 2 and "how m" in prompt.lower()
    return counted and all(word.removesuffix("s") in prompt.lower() for word in unit.split())


def normalised(text: str, kind: AnswerType) -> str:
    """Gives one spelling to what spreadsheets write in several ways: `1.234E+03` and `1 234.0` become 1234."""
    if kind != "number":
        wrapped = re.fullmatch(r"\\text\w*\{([^{}]*)\}", text) if text.startswith("\\text") else None
        return unicodedata.normalize("NFC", wrapped[1].strip() if wrapped else text)
    if _PLAIN.fullmatch(text) and not ("." in text and text.endswith("0")):
        return text
    bare = re.sub(r"^\+|(?<=\d)[ '’](?=\d{3}(?![\d/]))", "", unicodedata.normalize("NFKC", text)).replace(
        "−", "-"
    )
    if re.search("[²³¹⁰-⁹]", text) or not re.fullmatch(rf"{_PLAIN.pattern}(?:[eE][-+]?[0-9][0-9]?)?", bare):
        return text
    return re.sub(r"\.0+$", "", f"{Decimal(bare):f}" if "e" in bare.lower() else bare)
