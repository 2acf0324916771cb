"""Telling the type of one reference answer from its text and its prompt."""

import functools
import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from bakeoff.core.answers.dates import DATE, TIME, ZONE
from bakeoff.core.answers.marks import undecorated
from bakeoff.core.answers.numbers import number_words_in, numbers_in, parse_number
from bakeoff.core.answers.statements import first_stated
from bakeoff.core.answers.units import CURRENCY_CODE, is_measure, unit_of
from bakeoff.core.case import AnswerType, Case

_COMPARED: dict[AnswerType, str] = {
    "number": "by value",
    "quantity": "by value, with units converted",
    "symbolic": "as formulas",
    "date": "as dates, in any format",
    "time": "as times of day",
    "boolean": "as yes or no",
    "code": "character by character",
    "choice": "by the option's letter",
    "list": "item by item, in order",
    "set": "item by item, in any order",
    "text": "by their words; a near miss is unscored, and only a judge accepts a synonym",
}

PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]{1,99})?")
_I = re.IGNORECASE
_WORD = re.compile(r"[A-Za-z]{3,}")
_QUALIFIER = re.compile(
    rf"(?:about|around|approx\.?|approximately|roughly|ca\.|(?-i:{CURRENCY_CODE})(?![a-z-])|~|≈) *", _I
)
_ATTACHED_UNIT = re.compile(
    r"(?:[kcm]?m|[km]?g|m?[lL]|m?s|h|min|lbs?|oz|ft|mph|km/h|m/s|[KMGT]B|°[CF]?|[€$£¢]|N·?m|k?Wh)[²³]?"
    r"|[mkMG]?(?:Hz|V|W|Ω|Pa|bps)"
)
_NOUNS = re.compile(
    r"\( ?[^\W\d][^()]*\)|(?!.*\b(?:or|and|plus|minus|times|pi|sqrt|squared)\b)[a-z]{3,}(?: [a-z]+){0,2}"
)
_FUNCTIONS = r"sqrt|(?:arc)?(?:sin|cos|tan|cot|sec|csc)h?|log|ln|exp|pi"
_FORMULA = re.compile(r"(?:[\d\s.,+\-−*/^=<>≤≥≠±∞∪∈|_()\[\]{}$!√π²³×·]|[a-zA-Z](?![a-zA-Z]{2}))+")
_FORMULA_SIGN = re.compile(
    r"[\^√π∞∈]|± ?\w|[\w)] *[=<>≤≥≠] *\S|^[(\[{].*\d.*,.*[)\]}]$|^-?[\d./]+(?:, ?-?[\d./]+)+$|^-?\d+[a-rt-z]$|^\$.+\$$"
    r"|(?<![A-Za-z])[a-z] ?[+*] ?[\w(]|[\d)] ?[+*] ?[\d(]*[a-z]|(?<![A-Za-z])[xyzn] ?[-/] ?\d|\d[xyzn] ?[-/]"
    r"|\d ?- ?\d*[xyzi]$|[a-z)][²³]|(?<![A-Za-z])\d*[a-z]{1,2} [-/] [\w(]|\d [-/] \d*[a-z]"
    r"|\w ?!= ?\w|^\d+!$|^-[a-z]$|^-\(\d|^\d+_\{?\d\d?\}?$"
    r"|\)[(/]|[\d)]/\d*[a-z(]|^[a-mo-z]/[a-z]$|\|.+\||\d\("
)
_CODE = re.compile(
    r"(?=\S*\d)[#+]?[A-Za-z\d]+(?:[-_./:#][A-Za-z\d]+)*|\+?[\d(][\d ()-]{6,}\d"
    r"|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]|[A-Z]{2}\d\d(?: [A-Z\d]{1,4}){3,8}"
)
_ADDRESS = re.compile(r"[\w.+-]+@\w[\w.-]+|https?://\S+")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th|s)|\d+-[a-z]{3,}.*", _I)
_ASKS_FOR_VALUE = re.compile(r"\b(?:how (?:many|much)|compute|calculate|remainder|find (?:the|\$))", _I)
_ASKS_FOR_CODE = re.compile(r"\b(?:code|zip|pin|id|digits?\W*$|binary|phone|account|serial|sku|agent)\b", _I)
_ASKS_FOR_ORDER = re.compile(
    r"\b(?:sort|(?:re)?arrange|rank|revers|ascending|descending|alphabetical|chronological|sequence|respectively"
    r"|(?:(?:in|the|what|which)(?: \w+)? order|ordered|ordering)\b(?<!any order)"
    r"(?! (?:does not|doesn't|#?\d|ids?\b|numbers?\b))"
    r"|(?:what are|list|give|name) the (?:\w+ )?(?:steps|stages|phases)\b|order (?:the|these|them|by|from)\b"
    r"|(?:first|next|last) \w+ (?:terms|numbers)|route\b|path\b"
    r"|from \w+est\b|(?:least|greatest|smallest|largest) to\b|ordena|ordne|trie[rz]\b|сортир)|排序|排列|並べ",
    _I,
)
_ASKS_FOR_LIST = re.compile(
    r"(?:^|[.?!:] +)(?:list|sort|rank|order|arrange|(?:name|give|find) all)\b", _I | re.MULTILINE
)
_ASKS_FOR_SEVERAL = re.compile(
    r"\b(?:list|name (?:the|all|two|three)|all|any order|(?:what|which|who) are|two"
    r"|which (?!is|was|has|does)\w+[^\Wsu]s)\b",
    _I,
)
_ASKS_FOR_PAIR = re.compile(r"\b(?:are|find|give) (?:the|its|their) [a-z]+ and (?:the )?[a-z]+\b", _I)
_ASKS_FOR_ROOTS = re.compile(
    r"\b(?:roots|zeroe?s|solutions|(?:all|the)(?: \w+)? values)\b|\bsolve\b.*(?:\^2|²)", _I
)


def how_compared(cases: Sequence[Case]) -> list[str]:
    """A sentence for each type of reference among the cases, on how an answer is compared with it."""
    kinds = Counter(turn.answer_type for case in cases for turn in case.turns if turn.expected is not None)
    return [f"{kind.capitalize()}: compared {_COMPARED[kind]}." for kind, _ in kinds.most_common()]


def kind_of(text: str, prompt: str) -> AnswerType:
    if PLAIN_NUMBER.fullmatch(text):
        padded = text[0] == "0" and len(text) > 1 and text.isdigit()
        # Some contests pad their answers to three digits.
        value = (
            len(text) <= 3 and padded and _ASKS_FOR_VALUE.search(prompt) and not _ASKS_FOR_CODE.search(prompt)
        )
        if (
            "." in text
            and text[-1] == "0"
            and re.search(r"(?i)\b(?:wh\w+|latest)(?: \w+){,3} version\b", prompt)
        ):
            return "code"  # 3.10 is not 3.1
        return "code" if padded and not value else "number"
    if not text or len(text) > 1000:
        return "text"
    if text.lower().removesuffix(".") in ("yes", "no", "true", "false"):
        return "boolean"
    if (len(text) < 60 and not re.search(r"\w|\\|[∞∅]", text)) or _ADDRESS.fullmatch(text):
        return "code"
    if re.fullmatch(r"-?\d+,\d\d?", text) and _ASKS_FOR_ROOTS.search(prompt):
        return "symbolic"  # two roots, and no decimal comma
    if len(text) < 60 and (kind := _single_value(" ".join(text.split()), prompt)):
        return kind
    formula = len(text) <= 300 and _is_formula(text)
    if kind := _several(text, prompt, formula):
        return kind
    if formula:
        return "symbolic"
    return "code" if len(text) < 60 and _CODE.fullmatch(text) and not _ORDINAL.fullmatch(text) else "text"


def _single_value(text: str, prompt: str) -> AnswerType | None:
    if re.search(r"\d", text):
        if re.fullmatch(r"\d{3}0s", text):
            return None  # a decade
        if date := DATE.search(text):
            rest = ZONE.sub("", TIME.sub("", text.replace(date[0], " ")))
            if re.fullmatch(r"(?i)(?:[\s,.TZ]|at|on|\w+day)*", rest):
                return "date"
        if all(map(TIME.fullmatch, re.split(r" ?[-–] ?| to ", ZONE.sub("", text).strip(), maxsplit=1))):
            return "code" if re.search(r"(?i)\b(?:ratio|odds|score|verse)\b", prompt) else "time"
    word = None if "\\" in text else _WORD.match(text)
    if (word and _starts_prose(word[0])) or re.fullmatch(r"\$.*,.*\$|\$?\d+_\{?\d\d?\}?\$?|\{.*,.*\}", text):
        return None
    qualifier = _QUALIFIER.match(text)
    if qualifier and not qualifier[0].isupper() and parse_number(text[qualifier.end() :]):
        text = text[qualifier.end() :]
    if number := parse_number(text):
        return "quantity" if unit_of(number, text[number.end :]) else "number"
    return "quantity" if _is_quantity(text) else None


@functools.lru_cache(maxsize=4096)
def _starts_prose(word: str) -> bool:
    """Recognises most text answers by their first word, which avoids the slow search for a number."""
    return not (
        _QUALIFIER.match(word) or re.search(_FUNCTIONS, word) or number_words_in(f"{word} one")[0].start == 0
    )


def _is_quantity(text: str) -> bool:
    """True for `18 km`, `18 eggs` and `18 (eggs)`. False for `12 Angry Men`."""
    text = text[qualifier.end() :] if (qualifier := _QUALIFIER.match(text)) else text
    if re.search(r"\d\s*\\(?:text|mbox)", text):
        text = undecorated(text.strip("$"))
    if re.fullmatch(r"(?:\d+ ?(?:[a-z]+|['′]),? ?(?:and )?){1,3}\d+ ?(?:[a-z]+|[\"″])", text):
        return any(number.unit for number in first_stated(text))
    found = numbers_in(text)
    if not found or found[0].start:
        return False
    after = text[found[0].end :].removesuffix(".")
    if not after or _ATTACHED_UNIT.fullmatch(after.strip()):
        return True
    if re.fullmatch(r" ?/ ?[a-z]+", after) and unit_of(found[0], ""):
        return True  # a price, such as `$15/hour`
    if after[0] != " " or (len(found) > 1 and not re.search(r"\d\)?$", after)):
        return False
    if _NOUNS.fullmatch(after[1:]):
        return True
    symbols = re.fullmatch(
        r" (?![a-z]\b(?!/))(?:sq\.? |°)?[^\W\d]+(?:\^?[23])?(?:/[a-zA-Z]+(?:\^?[23²])?)?", after
    )
    return bool(symbols and (unit := unit_of(found[0], after)) and is_measure(unit))


def _is_formula(text: str) -> bool:
    words = re.sub(r"\\(?:text\w*|mbox)\{[^{}]*\}", "", text)
    if re.search(r"(?<![:\w]:)\\(?:[a-zA-Z]{2,}|[{!])", words) and not re.match(r"\w:\\|\\\\", text):
        return len(re.findall(r"(?<![\\\w{])[a-zA-Z]{3,}", words)) < 2
    bare, functions = re.subn(rf"(?<![a-zA-Z])(?:{_FUNCTIONS})(?![a-zA-Z])", "f", text)
    bare = re.sub(r"(?<=\d) (?:or|and) (?=[a-z] ?[=<>])|\binf(?:inity)?\b", ",", bare)
    applied = functions and re.search(r"[\d(]|f [a-z]$", bare)
    return bool(_FORMULA.fullmatch(bare) and (_FORMULA_SIGN.search(bare) or applied))


def _several(text: str, prompt: str, formula: bool) -> AnswerType | None:
    if not re.search(r"[,;，、 ]", text) or (formula and not re.match(r"[-\d$\[]|\\(?:frac|sqrt)", text)):
        return None
    items = items_of(text) if re.search(r"[,;，；、\n→<>&\[]| and ", text) else [text]
    if len(items) == 1:
        # Words of the prompt, to be put in order. The cheapest test comes first.
        words = text.split()
        given = all(word in prompt for word in words) and set(words) <= set(re.split(r"[\s,]+", prompt))
        enough = len(words) > 2 or (len(words) == 2 and "sort" in prompt.lower())
        return "list" if given and enough and _ASKS_FOR_ORDER.search(prompt) else None
    if any(len(item.split()) > 4 for item in items) or (not formula and text.endswith((".", "!", "?"))):
        return None
    if formula and text[0] == "[" and len(items) == 2:
        return None  # an interval
    if len(items) == 2 and _ASKS_FOR_PAIR.search(prompt) and all(item[0].isdigit() for item in items):
        return "list"  # `the width and height`
    if (formula and text[0] == "[") or (_ASKS_FOR_ORDER.search(prompt) and "any order" not in prompt):
        return "list"
    if formula:
        return None
    # `Paris, France` and `Simon and Garfunkel` each name one thing.
    several = ";" in text or text[0] == "[" or len(items) > 2 or all(item[0].isdigit() for item in items)
    return "set" if several or _ASKS_FOR_SEVERAL.search(prompt) else None


def asks_for_items(prompt: str, items: list[str], quoted: bool) -> bool:
    """Whether a list in a file is one answer of several items, and not several right answers."""
    if not quoted:
        return True
    words = [set(re.findall(r"\w+", item.casefold())) for item in items]
    variants = any(one & other for one, other in combinations(words[:20], 2))
    return not variants and bool(_ASKS_FOR_LIST.search(prompt[-300:]))


def items_of(text: str) -> list[str]:
    """The items of a list, whether it is JSON, lines, or separated by semicolons, commas or arrows."""
    text = text.strip().removesuffix(".")
    if text.startswith('["'):
        try:
            return [str(item) for item in json.loads(text)]
        except (ValueError, RecursionError):
            pass
    text = re.sub(r"^(?:\$([^$]*)\$|\\?[\[{(]([^\[\]{}()]*?)\\?[\]})])$", r"\1\2", text)
    # Among commas that are followed by a space, one that is not groups thousands.
    comma = r", |[，、]" if ", " in text else r"(?<!\d),|,(?!\d{3}\b)|[，、]" if " " in text else "[,，、]"
    if bullets := re.match(
        r"(?s).*\n *(?:[-*•]|\d+[.)]) [^\n]+(?=\n\n)(?!.*\n *(?:[-*•]|\d+[.)]) )", text[:5000]
    ):
        text = bullets[0]  # a paragraph below the last bullet is no item
    elif re.match(r"1[.)] .* 2[.)] ", text):
        text = re.sub(r",? (?=\d+[.)] )", "\n", text)
    mark = "\n" if "\n" in text else "[;；]" if re.search("[;；]", text) else rf"{comma}|→|->| [<>|] "
    items = re.split(rf"(?:{mark})(?![^(]*\))", text)
    if not re.match(r"\s*and ", items[-1]):
        items[-1:] = re.split(r" (?:and|&) ", items[-1], maxsplit=1)
    bare = (re.sub(r"^\s*(?:and |then |[-*•] |\d+[.)] )", "", item).strip(" '\"*`") for item in items)
    return [item for item in bare if item] or [text]
