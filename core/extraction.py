"""Finding the answer in a reply. It never looks at the reference, so agents and scorers read alike."""

import re
from dataclasses import dataclass

from bakeoff.core.answer_marks import REACH, Mark, Rule, marks_in, unboxed, undecorated, without_thinking
from bakeoff.core.case import AnswerType
from bakeoff.core.numbers import Number, number_words_in
from bakeoff.core.stated_number import first_stated, last_stated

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
_GOES_ON = re.compile(r"[\s$]*(?:or|alternatively)\b\s*[^=\n]{,40}(?:\n|$)", _I)
_TOOL_CALL = re.compile(r'"(?:arguments|parameters|expression)" ?:')
_WORKING = re.compile(r"=|\\boxed|####|answer is")
_LAST_DIGIT = re.compile(r"(?s:.*)[\d¼-¾⅐-⅞]")
_LETTER = re.compile(
    r"(?:^[\W_]*|\b(?i:option|choice|letter|is) +\(?|\()"
    r"(?!(?:A|I) (?!or\b|and\b|is\b)[a-z]|I['’])([A-Z])(?![\w'’+#]|[-.]\w)"
    r"|^\W*([a-z])(?:\W*$|\))"
)
_OTHER_LETTER = re.compile(r"(?:\b(?:or|and|maybe)|^\W*[,/&]) *(?i:option )?\(?([A-Z])(?!\w| [a-z])")
_MATH = re.compile(r"\$+([^$]+)\$|\\[(\[](.+?)\\[)\]]", re.DOTALL)


@dataclass(frozen=True)
class Extracted:
    text: str
    """The number as written, the letter of a choice, or else the text that was given as the answer."""
    rule: Rule
    number: Number | None = None
    """None if the text hedges or states no number. Its positions are not those in the reply."""
    hedged: bool = False


def extract(reply: str, answer_type: AnswerType = "number") -> Extracted | None:
    """The answer that a reply gives outside its thinking, or None if nothing in it could be one."""
    text = without_thinking(reply).strip()
    if not text:
        return None
    if answer_type == "number":
        return _number(text)
    mark = next(marks_in(text), None)
    if answer_type == "choice":
        return _choice(mark, text)
    if mark is not None:
        return Extracted(unboxed(mark.text).strip(" *`"), mark.rule)
    if answer_type == "symbolic" and (formulas := _MATH.findall(text[-REACH:])):
        return Extracted("".join(formulas[-1]).strip(), "whole reply")
    return Extracted(text[-REACH:].rpartition("\n")[2] if answer_type == "symbolic" else text, "whole reply")


def _number(text: str) -> Extracted | None:
    for mark in marks_in(text):
        rest = text[mark.end : mark.end + REACH]
        more = _GOES_ON.match(rest)
        line = f"{mark.text} {more[0]}" if more else mark.text
        stated = first_stated(line if more else unboxed(line))
        if (mark.heading and _introduces(line, stated, rest)) or (
            mark.rule == "answer phrase" and not stated
        ):
            continue
        return _corrected(f"{line}\n{rest}") or _taken(stated, line, mark.rule)
    return _last_number(text)


def _introduces(line: str, stated: list[Number], rest: str) -> bool:
    """Whether the line is only where the working begins."""
    if not stated:
        return bool(_LAST_DIGIT.match(rest))
    words = undecorated(line).split()
    working = len(words) > 3 and (
        "=" in line or not re.match(r"\W*\d[\d,.]*(?<!\.)\b(?![.)] )", words[0] + " ")
    )
    return (
        working and bool(_WORKING.search(rest)) and not re.search(r"(?i)check|verif|explanation", rest[:60])
    )


def _corrected(text: str) -> Extracted | None:
    if not (doubt := _SECOND_THOUGHT.search(text)):
        return None
    later = next(marks_in(text[doubt.end() :]), None)
    lines = [text[cue.end() :].partition("\n")[0] for cue in _CORRECTION.finditer(text)][-3:]
    for line in reversed([*lines, unboxed(later.text)] if later else lines):
        if stated := first_stated(line):
            return _taken(stated, line, "correction")
    return None


def _last_number(text: str) -> Extracted | None:
    digit = _LAST_DIGIT.match(text)
    if digit is None:
        line = text[-REACH:].rpartition("\n")[2]
        # Among other words, "one" is as likely to be "no one" or "this one".
        spelled = [number for number in number_words_in(line) if number.text.lower() != "one"]
        if not spelled and line.lower().strip(" .*") != "one":
            return None
    else:
        before = text[max(0, digit.end() - REACH) : digit.end()].rpartition("\n")[2]
        line = before + text[digit.end() : digit.end() + 80].partition("\n")[0]
    stated = [] if _TOOL_CALL.search(line) else last_stated(line)
    return _taken(stated, line, "last number") if stated else None


def _taken(stated: list[Number], line: str, rule: Rule) -> Extracted:
    if len(stated) == 1:
        return Extracted(stated[0].text, rule, stated[0])
    if stated:
        return Extracted(" or ".join(number.text for number in stated), rule, hedged=True)
    return Extracted(line.strip(" *`"), rule)


def _choice(mark: Mark | None, text: str) -> Extracted:
    rule: Rule = mark.rule if mark else "whole reply"
    lines = (
        [unboxed(mark.text)] if mark else [text[-REACH:].rpartition("\n")[2], text[:REACH].partition("\n")[0]]
    )
    # The last of several lines that start with a letter is an option being listed, not the one chosen.
    if not mark and len(re.findall(r"(?m)^\W*[A-Z][.):]", text[-REACH:])) > 1:
        lines = [line for line in lines if not re.match(r"\W*[A-Z][.):]", line)]
    for line in map(undecorated, lines):
        if chosen := _LETTER.search(line):
            letter = (chosen[1] or chosen[2]).upper()
            other = _OTHER_LETTER.search(line[chosen.end() :].partition(". ")[0])
            if other and other[1] != letter and other.start() < 4 + 40 * other[0].startswith("or"):
                return Extracted(f"{letter} or {other[1]}", rule, hedged=True)
            return Extracted(letter, rule)
    return Extracted(undecorated(lines[0] if lines else text[:REACH]), rule)
