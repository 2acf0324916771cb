"""Finding the answer in a reply. It never sees the reference, so agents can use it as scorers do."""

import re
from dataclasses import dataclass

from bakeoff.core.answers.marks import (
    READ_LIMIT,
    Mark,
    Rule,
    marks_in,
    narrowed,
    unboxed,
    undecorated,
    without_thinking,
)
from bakeoff.core.answers.numbers import Number, number_words_in
from bakeoff.core.answers.statements import (
    first_stated,
    last_stated,
    letters_concluded,
    letters_stated,
    opens_with_value,
)
from bakeoff.core.case import NUMERIC, AnswerType

_I = re.IGNORECASE
_SECOND_THOUGHT = re.compile(
    r"\b(?:wait(?=[,.!…—:])|actually|sorry|oops|correction|i meant?|or rather|no(?=[,!])|(?:make|scratch) that"
    r"|(?:i made|that was|that is|that['’]s|my) (?:an? )?(?:mistake|error|wrong|incorrect))\b",
    _I,
)
# Only a lone value overrules a marked answer: "wait, 18 / 2 = 9" is a check, and changes nothing.
_CORRECTION = re.compile(
    _SECOND_THOUGHT.pattern + r"(?:[\s,.:;!…—*]|\b(?:(?:it|that)(?:['’]s)?|no|is|the|correct|right|final"
    r"|answer|total|result|should|must|be)\b){1,30}+"
    r"(?=[-−$\\(]*\d[\d,./]*+[%$*\\)]*(?: [a-z]+)?(?:, not .*|[.!*]*(?:\n|$)|[.!] )|[-−$]*\d+\. )",
    _I,
)
_ALTERNATIVE_FOLLOWS = re.compile(r"[\s$]*(?:or|alternatively)\b\s*[^=\n]{,40}(?:\n|$)", _I)
_NONE = re.compile(r"\W*(?:none|nothing)(?: (?:are|is|were) \w+)?\W*", _I)
_TOOL_CALL = re.compile(r'"(?:arguments|parameters|expression)" ?:')
_AFTERWORD = re.compile(r"check|verif|expla|note|confiden|reason|assum|let me know", _I)
_LAST_DIGIT = re.compile(r"(?s:.*)[\d¼-¾⅐-⅞]")
_OPTION = re.compile(r"^[^\w\n]*[A-Z][.):]", re.MULTILINE)
_ITEM_LINE = re.compile(r"\n *(?:[-*•]|\d+[.)]) ")
_OPENS_WITH_CHOICE = re.compile(r"\W*(?:(?i:option) )?[A-Z](?:[.):]|\W*$)|.*\b(?:correct|best|right)\b")
_ENDS_IN_RESULT = re.compile(r"= [^=$\n]*= ((?:(?!\\[)\]])[^=$\n])+)\Z")
_CHECKING = re.compile(r"\n\W*(?:verification|verify|(?:double[- ])?check(?:ing)?)\W*:", _I)
_CONCLUDES = re.compile(r"\b(?:so|therefore|thus|hence|wait)\b|\nA:", _I)
_MATH = re.compile(r"(?<![\\$])\$++((?:\\\$|[^$])++)\$|\\[(\[](.+?)\\[)\]]", re.DOTALL)


@dataclass(frozen=True)
class Extracted:
    text: str
    """The number as written, the letter of a choice, or else the text that was given as the answer."""
    rule: Rule
    number: Number | None = None
    """None if the text hedges or states no number. Its positions are not those in the reply."""
    hedged: bool = False
    line: str = ""
    """The line that a number or a letter was taken from."""


def extract(reply: str, answer_type: AnswerType = "number", question: str = "") -> Extracted | None:
    """The answer that a reply gives outside its thinking, or None if nothing in it could be one.

    The question only helps to pick from a sentence that holds several numbers.
    """
    text = narrowed(without_thinking(reply)).strip()
    if not text:
        return None
    if answer_type in NUMERIC:
        return _number(text, question)
    if answer_type == "choice":
        return _choice(text)
    if mark := next(marks_in(text), None):
        line = unboxed(mark.text).strip(" *`")
        if answer_type in ("list", "set") and _ITEM_LINE.match(text, mark.end):
            line += re.split(r"\n\s*\n", text[mark.end : mark.end + READ_LIMIT])[0]
        elif answer_type == "symbolic" and mark.heading and mark.rule == "answer line":
            # Below an `Answer` heading comes the working, and the box at its end is the result.
            later = next(marks_in(text[mark.end :]), None)
            mark, line = (later, later.text) if later and later.rule == "boxed" else (mark, line)
        return Extracted(_only_formula(line) if answer_type == "symbolic" else line, mark.rule)
    if answer_type == "symbolic" and (result := _ENDS_IN_RESULT.search(text[-200:])):
        return Extracted(result[1], "whole reply")
    if answer_type == "symbolic" and (formulas := _MATH.findall(text[-READ_LIMIT:])):
        return Extracted("".join(formulas[-1]).strip(), "whole reply")
    return Extracted(_last_line(text) if answer_type == "symbolic" else text, "whole reply")


def _only_formula(line: str) -> str:
    """The line's one formula, as in `The side is $2x$ cm.` A line such as `$2x$ or 3` is returned whole."""
    formulas = _MATH.findall(line)
    alone = len(formulas) == 1 and not re.search(r"\d|\b(?:or|not)\b", _MATH.sub("", line))
    return "".join(formulas[0]).strip() if alone else line


def _number(text: str, question: str) -> Extracted | None:
    for mark in marks_in(text):
        rest = text[mark.end : mark.end + READ_LIMIT]
        more = _ALTERNATIVE_FOLLOWS.match(rest)
        line = f"{mark.text} {more[0]}" if more else mark.text
        line = "0" if _NONE.fullmatch(line) and re.search(r"(?i)how m", question) else line
        stated = first_stated(line if more else unboxed(line), question)
        if _is_not_the_answer(mark, stated, rest):
            continue
        return _corrected(f"{line}\n{rest}") or _extracted(stated, line, mark.rule)
    return _last_number(text, question)


def _is_not_the_answer(mark: Mark, stated: list[Number], rest: str) -> bool:
    """Whether the mark is only a heading above the working, or a passing use of "the answer is"."""
    if mark.rule == "answer phrase":
        lead = re.split(r"\d", undecorated(mark.text), maxsplit=1)[0]
        if not stated or (len(lead.split()) > 2 and stated[0].text[-1].isdigit()):
            return True
    if not mark.heading or not _LAST_DIGIT.match(rest):
        return False
    if not stated:
        return True
    line = undecorated(mark.text)
    direct = len(line.split()) <= 3 or (opens_with_value(line) and not re.match(r"\d+[.)] ", line))
    return not direct and not _AFTERWORD.search(rest[:60])


def _corrected(text: str) -> Extracted | None:
    if not (cue_found := _SECOND_THOUGHT.search(text)):
        return None
    later = next(marks_in(text[cue_found.end() :]), None)
    lines = [text[cue.end() :].partition("\n")[0] for cue in _CORRECTION.finditer(text)][-3:]
    for line in reversed([*lines, unboxed(later.text)] if later else lines):
        if stated := first_stated(line):
            return _extracted(stated, line, "correction")
    return None


def _last_number(text: str, question: str) -> Extracted | None:
    # What follows `Check:` only puts the result back into the problem.
    checking = _CHECKING.search(text, max(0, len(text) - 400))
    if (
        checking
        and _LAST_DIGIT.match(text, 0, checking.start())
        and not _CONCLUDES.search(text, checking.end())
    ):
        text = text[: checking.start()]
    digit = _LAST_DIGIT.match(text)
    if digit is None:
        line = _last_line(text)
        # Among other words, "one" is as likely to be "no one" or "this one".
        spelled = [number for number in number_words_in(line) if number.text.lower() != "one"]
        if not spelled and line.lower().strip(" .*") != "one":
            return None
    else:
        before = text[max(0, digit.end() - READ_LIMIT) : digit.end()].rpartition("\n")[2]
        line = before + text[digit.end() : digit.end() + 80].partition("\n")[0]
    stated = [] if _TOOL_CALL.search(line) else last_stated(line, question)
    return _extracted(stated, line, "last number") if stated else None


def _extracted(stated: list[Number], line: str, rule: Rule) -> Extracted:
    if len(stated) == 1:
        return Extracted(stated[0].text, rule, stated[0], line=line)
    if stated:
        return Extracted(" or ".join(number.text for number in stated), rule, hedged=True, line=line)
    return Extracted(_only_formula(unboxed(line).strip(" *`")), rule, line=line)


def _choice(text: str) -> Extracted:
    """The letter chosen. If there is none, the words given as the answer, which may be those of an option."""
    marks = list(marks_in(text))
    lines: list[tuple[str, Rule]] = []
    for mark in marks:
        lines.append((unboxed(mark.text), mark.rule))
        if not mark.heading:
            break
    else:
        # Where several lines start with a letter, those are options being listed, not the one chosen.
        listing = len(_OPTION.findall(text[-READ_LIMIT:])) > 1
        first = text[:READ_LIMIT].partition("\n")[0]
        # A letter in the middle of the first line is more often being examined than chosen.
        ends = [_last_line(text), *([first] if _OPENS_WITH_CHOICE.match(first) else [])]
        if all(mark.rule == "answer phrase" for mark in marks):
            lines += [(line, "whole reply") for line in ends if not (listing and _OPTION.match(line))]
    for line, rule in lines:
        if letters := letters_concluded(line) if rule == "whole reply" else letters_stated(line):
            return Extracted(" or ".join(letters), rule, hedged=len(letters) > 1, line=line)
    line, rule = lines[0] if lines else (text[:READ_LIMIT], "whole reply")
    return Extracted(undecorated(line), rule)


def _last_line(text: str) -> str:
    return text[-READ_LIMIT:].rpartition("\n")[2]
