"""Finding where a reply marks its answer: `ANSWER:`, `\\boxed{}`, `####` or "the answer is".

Each search takes time linear in the reply's length.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

Rule = Literal["answer line", "boxed", "####", "answer phrase", "correction", "last number", "whole reply"]

READ_LIMIT = 2000
"""How many characters after a mark are read."""
_LATEST = 20
"""How many marks of one kind are tried, from the last one back."""

_THINKING = re.compile(
    r"<(?P<slash>/?)(?:seed:)?(?:think|thinking|thought|reasoning)>|\[(?P<bracket>/?)THINK\]|◁(?P<arrow>/?)think▷"
    r"|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|>(?:analysis|commentary)|<\|channel>thought"
    r"|(?P<end><\|(?:end_of_thought|end_thinking)\|>|<channel\|>|assistantfinal"
    r"|<\|channel\|>final(?: ?<\|constrain\|>\w+)?(?:<\|message\|>)?)",
    re.IGNORECASE,
)
_CONTROL_TOKEN = re.compile(r"<\|start\|>assistant|<[|｜][\w▁]{1,30}[|｜]>|<end_of_turn>")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"} | {
    0x3010: "[",
    0x3011: "]",
}
_OTHER_LANGUAGES = (
    "antwort|antwoord|réponse|respuesta|resposta|risposta|odpowiedź|svar|cevap|jawaban|jibu|đáp án|ответ|відповідь"
    "|答案|答え|回答|解答|正解|答|정답|답|उत्तर|উত্তর|الإجابة|الجواب|คำตอบ"
)
_WORD = re.compile(
    r"(?=[arsocjđов答回解正정답उউاค])"
    r"(?:answer(?:[*_\"'} ]{0,6}(?P<sign>[:=>]|\]:?|is\b:?|(?:would|should|must) be\b|[-–—] |\r?\n))"
    rf"|(?:{_OTHER_LANGUAGES})(?: finale?| correcta)?[*_ ]{{0,4}}"
    r"(?P<foreign>\]:?|:|(?:ist|lautet|est|es|é|è)\b:?|[是为為は은는]:?)|(?P<chosen>故选|应选):?)",
    re.IGNORECASE,
)
_OPENS_LINE = re.compile(
    r"(?:^|\n|[{,] ?\"|\\text\w*\{)[^\w\n]*_*(?:(?:the|my|correct|corrected) )*$|final[ _]$", re.IGNORECASE
)
_MENTIONED = re.compile(r"\b(?:with|word|format|or)[\s:*`\"']+$", re.IGNORECASE)
_SOMEONE_ELSES = re.compile(
    r"(?:\b(?:this|that|your|its|their|wrong|incorrect|previous|earlier|common)|['’]s) $", re.IGNORECASE
)
_JSON_VALUE = re.compile(r' *(?:"((?:[^"\\]|\\.)*)"|(\[[^\[\]]*\]|[-+\w.]+(?= *(?:[,}]|$))))')
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BETWEEN_BOXES = re.compile(r"(?:[ $\\(){}]|text|quad)*+(?:,? ?(?:or|and)|,)(?:[ $\\(){}]|quad|[a-z] ?=)*+")
_HASHES = re.compile(r"####(?!#) *(?=[-−$€£]*\.?\d)(?!\d+[.):] +\S)")
_PLACEHOLDER = re.compile(
    r"[<\[{(](?:(?:your|the|final|a) )*(?:number|answer|value|result|letter|expression|text)(?: here)?[>\]})]",
    re.IGNORECASE,
)
_BLANK = re.compile(r"(?:[\s*_`$\".…:]|\\[\[\]]|(?<=```)[a-z]+\n)*")
_DECORATION = re.compile(
    r"\\(?:text\w*|math\w+|mbox|boxed|left|right|displaystyle|q?quad)\b|\\[()\[\]]|\\[,;: ](?!\d{3})"
    r"|<<[^<>]*>>|</?[a-z_ ]+>|~~[^~]*~~|[`\"]|__|(?<!\d)\*\*|\*\*(?!\d)|\^\{?\\circ\}?|(?<=\d):00\b"
    r"|\banswer:",
    re.IGNORECASE,
)
_NO_MEANING = re.compile(r"\\! ?|\^\{(?:\\\w+\{)?(?:st|nd|rd|th)\}\}?")
_WORD_IN_BRACES = re.compile(r"\{ *([A-Za-z][A-Za-z ]*)\}")


@dataclass(frozen=True)
class Mark:
    rule: Rule
    text: str
    end: int
    """Where the rest of the reply begins."""
    heading: bool = False
    """The mark may be a heading above the working, as `Answer:` often is, and not the answer itself."""


def without_thinking(reply: str) -> str:
    kept: list[str] = []
    position, thinking = 0, False
    for tag in _THINKING.finditer(reply):
        closes = bool(tag["slash"] or tag["bracket"] or tag["arrow"] or tag["end"])
        if closes and not thinking:
            # Some chat templates open the block themselves, so only its end is in the reply.
            kept.clear()
        elif not thinking:
            kept.append(reply[position : tag.start()])
        position, thinking = tag.end(), not closes
    return _CONTROL_TOKEN.sub("", "\n".join(kept if thinking else [*kept, reply[position:]]))


def narrowed(text: str) -> str:
    """The text with full-width letters, digits and signs as their ordinary forms."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def marks_in(text: str) -> Iterator[Mark]:
    """The marks in a text: the most reliable kind first, and within a kind from the last to the first."""
    words = list(reversed(deque(_WORD.finditer(text), _LATEST)))
    yield from _lines(text, [word for word in words if _is_label(word)], "answer line")
    boxes = deque(_BOX.finditer(text), _LATEST)
    hashes = deque(_HASHES.finditer(text), _LATEST)
    for match in sorted([*boxes, *hashes], key=lambda match: -match.start()):
        if match.re is _HASHES:
            yield from _lines(text, [match], "####")
        elif inside := _braced(text, match.end()):
            yield _box(text, match, inside)
    yield from _lines(text, [word for word in words if _is_phrase(word)], "answer phrase")


def unboxed(line: str) -> str:
    """The content of the line's `\\boxed{}`, or of several in a row, or else the line."""
    boxes = list(_BOX.finditer(line))
    if not boxes or not (inside := _braced(line, boxes[-1].end())):
        return line
    joined = _box(line, boxes[-1], inside).text
    return joined if len(boxes) == 1 or joined != inside else line


def undecorated(text: str) -> str:
    """The text without Markdown, LaTeX wrappers, tags and struck-out parts."""
    return " ".join(_WORD_IN_BRACES.sub(r" \1", _DECORATION.sub(" ", _NO_MEANING.sub("", text))).split())


def _before(match: re.Match[str], reach: int = 40) -> str:
    return match.string[max(0, match.start() - reach) : match.start()]


def _is_phrase(word: re.Match[str]) -> bool:
    if word["sign"] is None:
        return not _is_label(word)
    return not (
        _is_label(word) or word["sign"].strip() in ("", ">", "]") or _SOMEONE_ELSES.search(_before(word))
    )


def _is_label(word: re.Match[str]) -> bool:
    before = _before(word)
    if word["sign"] is None:
        return (word["foreign"] or "x")[0] in ":]"
    if word["sign"][0] == "]":
        return before.lower().endswith(("[", "[final "))
    if word["sign"][0].isalpha() or before.endswith("</"):
        return False
    if word["sign"] == ">":
        return (
            before.endswith("<") and "</answer>" in word.string[word.end() : word.end() + READ_LIMIT].lower()
        )
    if _OPENS_LINE.search(before):
        return not re.search(r"\bor\s+$", before, re.IGNORECASE)
    return word[0].startswith("ANSWER") and word["sign"] in ":：" and not _MENTIONED.search(before)


def _lines(text: str, matches: list[re.Match[str]], rule: Rule) -> Iterator[Mark]:
    for match in matches:
        after = _PLACEHOLDER.sub(
            lambda found: " " * len(found[0]), text[match.end() : match.end() + READ_LIMIT]
        )
        blank = _BLANK.match(after)
        start = blank.end() if blank else 0
        if start == len(after):
            continue
        start = after.rfind("\n", 0, start) + 1
        line = after[start:].partition("\n")[0]
        end = match.end() + start + len(line)
        below = start > 0 or match[0].endswith("\n")
        line = line.partition("</")[0]
        if '":' in match[0] and (value := _JSON_VALUE.match(line)):
            line = value[2] or value[1].replace("\\\\", "\\")
        line = line.partition("[/")[0]
        line = re.sub(r"(?i)^\W*the (?:\w+ )?answer is\b:?", "", line)
        if below:
            # On a line below the mark, a dash and a space is a bullet. On the mark's own line it is a minus sign.
            line = re.sub(r"^[\s*]*- +", "", line)
        yield Mark(rule, line.strip(), end, heading=below or not match[0].startswith(("ANSWER", "####")))


def _box(text: str, match: re.Match[str], inside: str) -> Mark:
    end = match.end() + len(inside) + 1
    boxes, start = [inside], match.start()
    for earlier in reversed(deque(_BOX.finditer(text, max(0, start - READ_LIMIT), start), _LATEST)):
        content = _braced(text, earlier.end())
        gap = _BETWEEN_BOXES.fullmatch(text[earlier.end() + len(content) + 1 : start])
        if not content or gap is None:
            break
        boxes[:0], start = [content, " or " if "or" in gap[0] else ", "], earlier.start()
    return Mark("boxed", "".join(boxes), end)


def _braced(text: str, start: int) -> str:
    depth = 1
    for brace in re.finditer("[{}]", text[start : start + READ_LIMIT]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return text[start : start + brace.start()]
    return ""
