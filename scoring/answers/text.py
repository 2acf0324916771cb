"""Comparing short texts by their words, without regard to case, accents, punctuation or a leading article."""

import functools
import re
import unicodedata
from difflib import SequenceMatcher
from fractions import Fraction

from bakeoff.core.answers.marks import READ_LIMIT, without_thinking
from bakeoff.core.answers.numbers import numbers_in, parse_number
from bakeoff.core.case import Turn
from bakeoff.scoring.answers.given import Compared, Given, Undecided

# Signs that change a meaning stay: -5, 3.5, C++, C#, 50%, A-, $5, x < 3.
_NOISE = re.compile(
    r"(?!(?<!\w)-\d|(?<=\d)[./:]\d|(?<=[\w+])[+#%]|(?:(?<=\b\w)|(?<=\b\w\w))-(?!\S)"
    r"|[$€£¥₹]\d|(?<=\w )[<>=≤≥≠]+ )[^\w\s]|_"
)
_FRAME = re.compile(
    "an?|the|in|on|at|of|to|by|from|for|as|with|and|it|its|he|she|they|his|her|their|this|that|is|was|are|were|be"
    "|been|has|had|i|your|our|think|believe|would|answer|called|named|name|known|located|so|therefore|thus|final|correct"
)
"""Words that make a sentence of an answer, and add nothing to it."""
_CLASS = re.compile(
    "river|mount|mt|mountains?|lake|city|town|village|island|ocean|sea|desert|planet|mr|mrs|ms|dr|sir|president"
    "|king|queen|inc|ltd|language|colou?r|team|category|label|class"
)
"""Words that say what kind of thing a name belongs to."""
_DENIAL = (
    r"(?:\b(?:not|non|never|no|neither|nor|isnt|wasnt|than|except|anything but|instead of|unlike|doubt|dont think)"
    r"(?: (?:it is|its|it))?(?: (?:an?|the|in|be))?)"
)
_HEDGE = r"\b(?:or|maybe|perhaps|possibly|and no)\b"
_ABSTAINS = re.compile(
    r"unknown|unanswerable|(?:i )?(?:dont|do not) know|(?:cannot|cant) be (?:determined|answered)"
    r"|not (?:known|stated|given|mentioned|specified|provided)|(?:not enough|insufficient) information"
)
_ORDINAL_WORDS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ORDINAL_WORDS += " thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
ORDINALS = {word: str(number) for number, word in enumerate(_ORDINAL_WORDS.split(), 1)}
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def normalised(text: str) -> str:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold().replace("−", "-")
    text = re.sub(r"\\text\w*|['’]|(?<=\d),(?=\d{3})|(?<=\b[a-z])\.", "", text)
    # Many scripts write vowels as marks, which \w leaves out.
    words = _NOISE.sub(lambda sign: sign[0] if unicodedata.category(sign[0])[0] == "M" else " ", text).split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        del words[0]
    return " ".join(words) or text.strip()


def abstains(text: str) -> bool:
    return _ABSTAINS.fullmatch(normalised(without_remark(text))) is not None


def values_in(text: str) -> list[Fraction]:
    """The values that a text states, in order, whether as `3`, `three`, `third` or the 3 of `Q3`."""
    spelled = re.sub(r"[A-Za-z]+", lambda word: _in_digits(word[0].lower()), text)
    return [abs(number.value) for number in numbers_in(re.sub(r"(?<=[a-z])(?=\d)", " ", spelled))]


def without_remark(text: str) -> str:
    """`Paris (the capital)` is Paris, and `Yes, it is` is yes. `Paris (or Lyon)` is not Paris."""
    if reply := re.match(
        r"(?is)\W*(yes|no|true|false)\**[,.:;] (?!.*\b(?:yes|no|true|false|or|but)\b)", text
    ):
        return reply[1]
    text = re.sub(r"^\(?[A-Z]\) +", "", text)
    text = re.split(r",? (?:because|rather than)\b|, (?:and )?not\b", text)[0]
    return re.sub(r"(?<=\S) \((?!or\b|maybe\b)[^()]*\)\W*$", "", text)


async def same_text(given: Given, expected: str) -> Compared:
    # Nothing much longer than the reference can equal it, so a huge reply need not be normalised.
    found, limit = given.found, READ_LIMIT + 2 * len(expected)
    text, wanted = found.text[:limit], normalised(expected)
    forms = [without_remark(text), text, without_thinking(given.reply)[:limit]]
    if found.rule == "whole reply":
        forms.append(found.text[-limit:].rpartition("\n")[2])
    if any(normalised(form) == wanted for form in forms):
        return True, wanted
    canonical = normalised(forms[0])
    if canonical in map(normalised, given.turn.wrong_answers):
        return False, canonical
    if abstains(expected) and abstains(text):
        return True, wanted
    same = same_words(text if "(" in expected else forms[0], expected, given.turn.prompt)
    if same is None or (not same and f"({expected.casefold()})" in text.casefold()):
        raise Undecided("it is close to the reference, and may or may not mean the same")
    return same, wanted if same else canonical


def may_be_synonym(answer: str, expected: str, turn: Turn) -> bool:
    """For a wrong answer: false if it denies or hedges the reference, or is another label of the column."""
    said = normalised(without_remark(answer[:READ_LIMIT]))
    return f" {normalised(expected)} " not in f" {said} " and said not in map(normalised, turn.wrong_answers)


def same_words(answer: str, expected: str, prompt: str = "") -> bool | None:
    """Whether the answer names what the reference names. None for a near miss, such as `York` and `New York`."""
    said, wanted = _plain(answer), _plain(expected)
    if said == wanted:
        return True
    phrase = re.escape(wanted) if _UNSPACED.search(wanted) else rf"(?<!\S){re.escape(wanted)}(?!\S)"
    question = _plain(re.split(r"[.?!]\s+(?=[A-Z])|\n", prompt[-READ_LIMIT:].strip())[-1])
    if not re.search(phrase, said):
        if _is_short_for(said.split(), wanted.split(), question.split(), expected.islower()):
            return True
        # In a sentence, the words that repeat the question are no part of the answer.
        repeated = {*question.split()} - {*wanted.split()} if len(said.split()) > 5 else set()
        same = _without_the_phrase([word for word in said.split() if word not in repeated], wanted.split())
        # Where only a sign differs, as in `-5` and `5`, nothing was reworded.
        other_words = re.sub(r"\W", "", said) != re.sub(r"\W", "", wanted)
        values = values_in(expected) if other_words and re.search(r"\d", expected) else []
        reworded = (values and values == values_in(answer)) or _overlaps(said, expected, question)
        return None if same is False and reworded else same
    rest = re.sub(phrase, " ", said)
    hedged = len(said.split()) < len(wanted.split()) + 8 and re.search(_HEDGE, rest)
    if (
        hedged
        or re.search(f"不是{phrase}", said)
        or len(re.findall(rf"{_DENIAL} {phrase}", said)) == len(re.findall(phrase, said))
    ):
        return False
    # An answer may repeat the question's words, unless the question offers the reference beside others.
    asked = set() if re.search(phrase, question) else {word[:5] for word in question.split()}
    extra = [word for word in _content(rest.split()) if word[:5] not in asked or re.fullmatch(_DENIAL, word)]
    if re.search(f"{phrase} (?:city|town|village|island|king|queen)", said):
        return None  # `Kansas City` is not `Kansas`
    if all(map(_CLASS.fullmatch, extra)) and len(extra) < 2:
        return True
    return True if asked and _is_the_only_name(answer, expected, asked) else None


def _is_short_for(said: list[str], wanted: list[str], question: list[str], common_noun: bool) -> bool:
    """Whether only a plural differs, or a last word that the question gave: `Pacific` for "Which ocean?"."""
    if common_noun and said[:-1] == wanted[:-1] and not {"plural", "singular", *said[-1:]} & {*question}:
        short, long = sorted(("".join(said[-1:]), wanted[-1]), key=len)
        if len(short) > 2 and long in (f"{short}s", f"{short}es"):
            return True
    return bool(said) and said == wanted[:-1] and wanted[-1] in question and not {*said} & {*question}


def _overlaps(said: str, expected: str, question: str) -> bool:
    """Whether the answer has enough of the reference's own words to be another wording of it.

    `Direct manager` may be `line manager`. `Albert Camus` is not `Albert Einstein`: a name took a name's place.
    """
    words, own = _plain(expected).split(), _content(said.split())
    wanted = _content(words[:-1]) + words[-1:]  # the A of `vitamin A` counts
    telling = [word for word in wanted if word not in [*question.split(), ">"] and not _CLASS.fullmatch(word)]
    missing = [word for word in telling if not any(_alike(word, other) for other in own)]
    if len(missing) * 2 > len(telling) or not telling:
        return False
    if any(len(word) < 3 or not word.isalpha() or re.fullmatch(_DENIAL, word) for word in missing):
        return False
    if re.search(rf"{_DENIAL}\b", said) and len(own) <= len(wanted) + 2:
        return False
    is_name = "," not in expected and re.search(r"[ (][A-Z]", expected)
    return not (is_name and missing and len(own) <= len(wanted))


def _is_the_only_name(answer: str, expected: str, asked: set[str]) -> bool:
    """Whether the reference is a name, and the first sentence gives it whole, with no rival and no denial."""
    sentence = re.split(r"(?<=[a-z\d)\"]{2})[.!] (?=[A-Z])|\n", answer.strip())[0]
    before, name, after = sentence.partition(expected)
    if not (name and expected[0].isupper()) or re.search(rf"{_DENIAL}\b|{_HEDGE}|\bbut\b", _plain(sentence)):
        return False
    if re.fullmatch(r"(?:The|An?) \w+ (?:of|near) ", before) and not after.strip(" ."):
        return False  # `The son of John Adams`
    if re.search(r"(?:\w-?|\band |[A-Z][\w.]* )$", before.removeprefix("The ")) or re.match(
        r"[\w'’-]| and\b| [A-Z\d]", after
    ):
        return False
    names = _content(_plain(" ".join(re.findall(r"\b[A-Z][\w'’]+", f"{before} {after}"))).split())
    return len(sentence.split()) > len(expected.split()) + 2 and all(word[:5] in asked for word in names)


def _without_the_phrase(said: list[str], wanted: list[str]) -> bool | None:
    if any(re.fullmatch(_DENIAL, word) for word in {*wanted} - {*said}):
        return False
    own, needed = _content(said), _content(wanted) or wanted
    if any(len(words) > 1 and words[-1] in ("a", "i") for words in (said, wanted)):
        # The A of `vitamin A` is no article, and the I of `Charles I` is no pronoun.
        own, needed = said, wanted
    names = [[word for word in words if not _CLASS.fullmatch(word)] for words in (own, needed)]
    if names[0] and names[0] == names[1]:
        # `Lake Victoria` is not `Victoria Island`, and `Mexico` is not `Mexico City`.
        return (
            True if sorted(own) == sorted(needed) or (own == needed[1:] and len(own) < len(needed)) else None
        )
    if not own:
        return False
    joined = "".join(own), "".join(needed)
    if joined[0] == joined[1] and not re.search(r"\d \d", f"{' '.join(own)}|{' '.join(needed)}"):
        return True
    if _abbreviates(own, needed) or _abbreviates(needed, own):
        return None
    if (
        len(needed) > 1 < len(own)
        and own[-1] == needed[-1]
        and own[0][0] == needed[0][0]
        and min(len(own[0]), len(needed[0])) < 3
        and "".join(own + needed).isalpha()
    ):
        return None  # an initial and a first name
    covered = any(
        all(any(_alike(a, b) for b in other) for a in one) for one, other in ((own, needed), (needed, own))
    )
    shared = sum(any(_alike(word, other) for other in own) for word in needed)
    # `Richard Armitage, the actor` may be `Richard C. Armitage`, but `John Smith` is not `John Doe`.
    return None if covered or (shared * 2 > len(needed) and len(own) > len(needed)) else False


def _abbreviates(short: list[str], long: list[str]) -> bool:
    """`USA` may be the United States, `CO2` carbon dioxide, and `TX` Texas."""
    letters = re.sub(r"\d", "", "".join(short))
    if not (letters.isalpha() and "".join(long).isalpha() and len("".join(long)) > 3):
        return False
    if letters == "".join(word[0] for word in long):
        return True
    fits = len(short) == 1 and len(long) < 6 and len(letters) <= len(long) + 1
    return fits and re.match(".*?".join(letters), "".join(long)[:100]) is not None


def _alike(one: str, other: str) -> bool:
    """Whether two words may be one: the same, an inflection, a short form or another spelling."""
    if re.fullmatch(r"[ivx]+ \d+|\d+ [ivx]+", f"{one} {other}"):
        return True
    if re.fullmatch("[ivx]+", one + other) or one == other or not (one.isalpha() and other.isalpha()):
        return one == other
    short, long = sorted((one, other), key=len)
    if long.endswith(short) and long.removesuffix(short) in (
        "un",
        "in",
        "im",
        "non",
        "dis",
        "ir",
        "il",
        "ab",
    ):
        return False
    if long.startswith(short) and (len(short) > 2 or _UNSPACED.search(short)):
        return True
    # Words that start differently are often opposites, as `increase` and `decrease` are.
    least = 0.75 if one[0] == other[0] else 0.85
    return (
        len(short) > 3 and len(long) < 2 * len(short) and SequenceMatcher(None, one, other).ratio() >= least
    )


def _content(words: list[str]) -> list[str]:
    return [word for word in words if not _FRAME.fullmatch(word)]


def _plain(text: str) -> str:
    """The normalised text, with small numbers in digits and without possessives."""
    words = normalised(re.sub(r"['’]s\b", "", text.replace("&", " and "))).split()
    return " ".join(_in_digits(word) for word in words)


@functools.lru_cache(maxsize=4096)
def _in_digits(word: str) -> str:
    if word in ORDINALS or word == "bce":
        return ORDINALS.get(word, "bc")
    if re.fullmatch(r"\d+(?:st|nd|rd|th)", word):
        return word[:-2]
    number = parse_number(word) if word.isalpha() else None
    return number.plain if number and number.value.denominator == 1 else word
