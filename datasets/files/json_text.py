"""JSON and JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

import jiter

from bakeoff.core.errors import UserError
from bakeoff.datasets.files.table import Document, check_size, places

DEPTH_LIMIT = 200
"""jiter's limit on nesting, which the YAML reader applies too."""

_START = re.compile(r"""(?:\s*+(?:#|//).*\n)*+\s*+(?:\{\s*+["'}/]|\[\s*+(?:[\[{"/]|\]\s*+$))""")
_RECORD_LINES = re.compile(r"\s*+\{.+\n\{.+\}$", re.MULTILINE)
_COMMENT = ("#", "//")
_HANDWRITTEN = re.compile(
    r"""("(?:[^"\\\n]++|\\.)*+"?)|(?:(?<!\S)|(?<=[,\[{]))//.*|^[ \t]*+#.*|,(?=(?:\s++|//.*+)*+[\]}])""",
    re.MULTILINE,
)
_PLACE = re.compile(r"(.*) at line (\d+) column (\d+)", re.DOTALL)


def looks_like_json(text: str) -> bool:
    return _START.match(text) is not None


def parse_json(text: str, source: str, first_line: int = 1, *, cleaned: bool = False) -> Any:
    """One JSON value. A repeated key is refused, because either of its values could be the one meant."""
    try:
        return jiter.from_json(text.encode(), cache_mode="keys", catch_duplicate_keys=True)
    except ValueError as error:
        # Files edited by hand have comments and trailing commas. Blanks in their place keep the positions.
        strict = _HANDWRITTEN.sub(lambda match: match[1] or " " * len(match[0]), text)
        if strict != text and not cleaned:
            return parse_json(strict, source, first_line, cleaned=True)
        found = _PLACE.fullmatch(str(error))
        cause, line, column = found.groups() if found else (str(error), "1", "1")
        where = f"{source}, line {first_line + int(line) - 1}"
        if "recursion" in cause:
            raise UserError(f"{where}: nested more than {DEPTH_LIMIT} levels deep. Flatten it.") from None
        fix = "Complete it: it seems cut off." if "EOF" in cause else "Correct it there."
        raise UserError(f"{where}: not valid JSON at column {column}: {cause}. {fix}") from None


def read_json(text: str, source: str) -> Document:
    """A JSON document, JSON Lines, or indented objects one after another, as jq prints them."""
    first = next(
        (line for line in map(str.strip, lines_of(text)) if line and not line.startswith(_COMMENT)), ""
    )
    if _is_whole(first.removesuffix(",")) or _RECORD_LINES.match(text):
        return _read_lines(text, source)
    pieces = re.split(r"(?<=\n\})(?=\s*\n\{)", text) if text.startswith("{") else [text]
    if len(pieces) == 1:
        return Document(source, parse_json(text, source), ["Format: JSON."])
    values, lines, line = [], [], 1
    for piece in pieces:
        values.append(parse_json(piece, source, line))
        lines.append(line + piece[: piece.index("{")].count("\n"))
        line += piece.count("\n")
    return Document(source, values, ["Format: JSON objects, one after another."], lines)


def lines_of(text: str) -> Iterator[str]:
    """The lines with their line ends. `str.splitlines` would also split at U+2028 inside a value."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


def _read_lines(text: str, source: str) -> Document:
    check_size(source, text.count("\n"))
    values, lines, comments = [], [], []
    for number, line in enumerate(lines_of(text), 1):
        line = line.strip()
        if line.startswith(_COMMENT):
            comments.append(number)
        elif line:
            values.append(parse_json(line.removesuffix(","), source, number))
            lines.append(number)
    remarks = [f"Passed over as comments: {places('line', comments)}."] if comments else []
    if len(values) == 1:
        return Document(source, values[0], ["Format: JSON.", *remarks])
    return Document(source, values, ["Format: JSON Lines.", *remarks], lines)


def _is_whole(line: str) -> bool:
    try:
        jiter.from_json(line.encode())
    except ValueError:
        return False
    return True
