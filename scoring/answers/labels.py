"""Comparing answers that are one token: a truth value, a code, or the letter of an option."""

import re
import string
import unicodedata

from bakeoff.core.answers.marks import READ_LIMIT
from bakeoff.core.answers.numbers import parse_number
from bakeoff.scoring.answers.given import Compared, Given, Undecided
from bakeoff.scoring.answers.text import normalised, same_words, values_in, without_remark

_YES = "yes|true|yeah|yep|ja|oui|sí|sì|sim|да|wahr|vrai|verdadero"
_NO = "no|false|nope|nein|non|não|нет|falsch|faux|falso"
_ALONE = {
    True: re.compile(
        rf"{_YES}|y|t|1|si|correct|absolutely|definitely|certainly|indeed|of course|是|是的|对|正确|はい|예|네"
    ),
    False: re.compile(
        rf"{_NO}|n|f|0|incorrect|(?:absolutely|definitely|certainly|of course) not|not (?:at all|really)|never|no way"
        "|否|不是|不|错|错误|いいえ|아니요"
    ),
}
# In `no doubt` and `no one`, the word is no answer.
_TRUTH_WORD = re.compile(
    r"(\bnot |n['’]t )?\b(?:(yes|true)|false|no(?! +(?!(?:or|and|because|it|he|she|they|you|we)\b)\w))\b"
)
_REFUSAL = re.compile(
    r"know|unknown|sure|unclear|determine|maybe|depends|tell|unable|enough|no idea|no answer|n/a"
)
_NOT_SAID = re.compile(
    r"(?:not|n['’]t|whether|if) (?:say|answer|tell|sure|know)\w*(?: \w+){,4}? (?:yes|no|true|false)\b"
)


def truth_of(text: str) -> bool | None:
    """The truth value, if the whole text is one."""
    bare = text.casefold().strip(" .!。*`\"'")
    return next((value for value, words in _ALONE.items() if words.fullmatch(bare)), None)


async def same_truth(given: Given, expected: str) -> Compared:
    whole = re.sub(r"\\text\w*|[{}*$]", "", given.found.text.casefold()[:READ_LIMIT]).strip()
    opening = truth_of(re.split(r"[,.:](?!\d)|[;!\n(，。]| [-–—] ", whole)[0])
    last = re.split(r"\n|[.!] ", given.found.text.casefold()[-READ_LIMIT:].strip())[-1]
    unmarked = given.found.rule == "whole reply"
    values = {bool(word[2]) != bool(word[1]) for word in _TRUTH_WORD.finditer(last if unmarked else whole)}
    if unmarked and len(last.split()) > 25:
        values = set()  # working, in which the words come and go
    if unmarked and (ending := truth_of(last)) is not None:
        values = {ending}
    if opening is not None and not re.search(r"\b(?:or|but|wait|actually)\b", whole):
        values = {opening}  # `No, that is not true` and `No, it is true that...` both say no
    elif opening is not None:
        values.add(opening)
    if opening is None and _NOT_SAID.search(last):
        return False, None
    if len(values) == 1:
        return (value := values.pop()) == truth_of(expected), "yes" if value else "no"
    if (
        _REFUSAL.search(last)
        or parse_number(whole[:40])
        or re.search(r"(?:yes|no|true|false)\W+(?:(?:or|and) )?(?:yes|no|true|false)\b", last)
    ):
        return False, None
    raise Undecided("it does not plainly say yes or no")


async def same_code(given: Given, expected: str) -> Compared:
    text = given.found.text[-READ_LIMIT:]
    if given.found.rule == "whole reply":
        text = text.rpartition("\n")[2]
    if re.search(r"\d ?[x×] ?\d", expected):
        text, expected = (re.sub(r"(?<=\d) ?(?:[x×]|by) ?(?=\d)", "x", each) for each in (text, expected))
    bare, wanted = (_bare_code(each) for each in (text, expected))
    if bare.removeprefix("0x") == wanted.removeprefix("0x"):
        return True, wanted
    groups, wanted_groups = (
        re.findall(r"[^\W_]+", each.casefold().replace(" to ", ":")) for each in (text, expected)
    )
    if not wanted_groups:
        return False, bare
    if re.search("@|://", expected):
        return _same_address(text, expected)
    if (ends := re.fullmatch(r"(?i)(?:between|from) (\d+) (?:and|to) (\d+)\.?", text)) and "-" in expected:
        groups = [*ends.groups()]
    if groups == wanted_groups and not bare.startswith("-"):
        return True, wanted
    ratios = re.fullmatch(r"(\d{1,9}):(\d{1,9}) ([1-9]\d{0,8}):(\d{1,9})", f"{wanted} {bare}")
    if ratios and int(ratios[1]) * int(ratios[4]) == int(ratios[2]) * int(ratios[3]):
        raise Undecided("it is the same ratio in other numbers")
    if re.fullmatch(r"\+?[\d ().-]{9,}", expected) and len(digits := "".join(wanted_groups)) >= 9:
        said = "".join(re.findall(r"\d", text))
        if said == digits and not re.search(r"\b(?:or|not|maybe)\b", text):
            return True, wanted  # a telephone number, however it is grouped
        if abs(len(said) - len(digits)) <= 4 and said[-9:] == digits[-9:]:
            raise Undecided("it may differ only in a dialling code")
    if "".join(groups) == "".join(wanted_groups) and 1 in (len(groups), len(wanted_groups)):
        raise Undecided("it differs from the reference in punctuation")
    # A code with a space in it is one token, and so is a code before a remark in brackets.
    text = re.sub(re.escape(expected), wanted.replace("\\", ""), without_remark(text), flags=re.IGNORECASE)
    tokens = [_bare_code(word.strip("(),;:")) for word in text.split()]
    codes = {token.removeprefix("v") for token in tokens if re.search(r"\d", token)}
    if re.search(r"\b(?:or|not|maybe)\b", text):
        return False, bare
    if wanted.removeprefix("v") not in codes:
        if f" {' '.join(wanted_groups)} " in f" {' '.join(groups)} " and not bare.startswith("-"):
            raise Undecided("it holds the reference, and more")
        if re.search(rf"(?i)\b{re.escape(wanted[0])}[a-z]{{3}}", text) and values_in(text) == values_in(
            expected
        ):
            raise Undecided("it may be the reference in words")
        return False, bare
    if (
        codes
        - {wanted.removeprefix("v")}
        - {_bare_code(word.strip("(),;:?")) for word in given.turn.prompt.split()}
    ):
        raise Undecided("it names several codes")
    return True, wanted


def _same_address(text: str, expected: str) -> Compared:
    """An email or web address, without the scheme, a closing slash and the words around it."""
    said, wanted = (
        {
            re.sub(r"^(?:https?://|mailto:)|[/.]+$", "", word)
            for word in re.split(r"""[\s<>()\[\]`*"',]+""", each.casefold())
            if re.search(r"\w[.@]\w\w|://", word)
        }
        for each in (text, expected)
    )
    return said == wanted and not re.search(r" not |^not ", text.casefold()), " ".join(sorted(said)) or None


def _bare_code(text: str) -> str:
    if "_" in text and re.search(r"[$\\]", text):
        text = re.sub(r"[_{}]", "", re.sub(r"\\(?:text|math)\w*", "", text))  # subscripts, as in `$H_2O$`
    bare = (
        re.sub(r"\s|\\text\w*", "", unicodedata.normalize("NFKC", text))
        .casefold()
        .replace("–", "-")
        .replace("‑", "-")
    )
    bare = bare.removesuffix(".").removesuffix("。").strip("*`\"'") or bare
    return bare.strip("{}$#") if re.search(r"\w", bare) else bare


async def same_choice(given: Given, expected: str) -> Compared:
    found, choices = given.found, given.choices
    letter = _letter(found.text, choices)
    if letter is None:
        letter = _option_named(given, expected)
    right = letter is not None and letter == _letter(expected, choices)
    worded = re.fullmatch(r"\W*[A-Z][.):]\**\s+(..+)", found.line)
    if right and worded and _letter(worded[1], choices) not in (None, letter):
        raise Undecided("its letter and its words name different options")
    opens = re.match(r"\W*([A-Z])[.):] +(\w+ \w+ \w.*)", found.line) if found.rule == "whole reply" else None
    if right and opens and choices and opens[1] == letter:
        option = normalised(choices[string.ascii_uppercase.index(opens[1])])
        if option[:20] not in normalised(opens[2]) and not re.match(r"is\b|because", opens[2]):
            raise Undecided("that letter may only number a paragraph")
    return right, letter


def _option_named(given: Given, expected: str) -> str | None:
    """The letter of the one option whose words the answer uses."""
    fits = {
        letter: same_words(given.found.text[:READ_LIMIT], choice, given.turn.prompt)
        for letter, choice in zip(string.ascii_uppercase, given.choices, strict=False)
    }
    if named := [letter for letter, fit in fits.items() if fit]:
        return named[0] if len(named) == 1 else None
    near = [letter for letter, fit in fits.items() if fit is None]
    working = given.found.rule == "whole reply" and len(given.found.text) > 300
    if near == [_letter(expected, given.choices)] and not working:
        raise Undecided("it gives no letter, and its words are only close to the right option")
    return None


def _letter(text: str, choices: tuple[str, ...]) -> str | None:
    """The option's letter, if the text is a letter or the wording of exactly one option."""
    bare = text.strip(" ().").upper()
    letters = string.ascii_uppercase[: len(choices) or None]
    if len(bare) == 1 and bare in letters:
        return bare
    options = list(zip(letters, choices, strict=False))
    named = [letter for letter, choice in options if normalised(choice) == normalised(text)]
    if not named and len(text) < 40 and (number := parse_number(text)):
        values = ((letter, parse_number(choice)) for letter, choice in options)
        named = [letter for letter, value in values if value and value.value == number.value]
    return named[0] if len(named) == 1 else None
