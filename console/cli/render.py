"""Printing report blocks on the command line."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from typing import assert_never

from rich.console import Console
from rich.text import Text

from bakeoff.console.layout import code_lines, table_rows
from bakeoff.core import report
from bakeoff.core.report import Block, Line, Section, Span, Tone, toned
from bakeoff.core.text import literal

_INDENT = "    "
_STYLES: dict[Tone, str] = {
    "strong": "bold",
    "muted": "dim",
    "faint": "dim",
    "good": "green",
    "bad": "red",
    "warning": "yellow",
    "accent": "cyan",
}


def render(console: Console, blocks: Iterable[Block]) -> None:
    """Paragraphs and tables fit the width. Transcripts and code are not wrapped, so they can be searched.

    A fold shows only its title.
    """
    lines = dropwhile(lambda line: not line, (line for block in blocks for line in _lines(block, console)))
    while batch := list(islice(lines, 1000)):
        for line in batch:
            line.rstrip()
        console.print(Text("\n").join(batch), soft_wrap=True)


def _lines(block: Block, console: Console) -> Iterator[Text]:
    match block:
        case Line(spans, lead):
            first = _text(lead)
            for number, line in enumerate(_text(spans).wrap(console, max(4, console.width - first.cell_len))):
                yield (Text(" " * first.cell_len) if number else first) + line
        case report.Caveat(text):
            yield from _lines(Line([(text, "warning")], [("! ", "warning")]), console)
        case report.Table(title, _, rows, notes):
            yield from _lines(Section(title, ()), console)
            if rows:
                yield from map(_text, table_rows(block, console.width, "strong", ruled=bool(title or notes)))
            for note in notes:
                yield from _lines(Line([(note, "muted" if rows else "plain")]), console)
        case report.Fold(title):
            yield _text(title)
        case report.Drawing(draw):
            yield from map(_text, draw(console.width))
        case report.Code(text, language):
            yield from (_text([_INDENT, line]) for line in code_lines(text, language))
        case report.Passage(_, heading, text, seq, marked):
            yield _text([(f"[{seq}] " if seq else "", "faint"), (heading, "bad" if marked else "strong")])
            if text.strip():
                yield Text(textwrap.indent(literal(text.strip()), _INDENT))
        case Section(title, blocks):
            yield Text()
            for inner in (Line([(title, "strong")]), *blocks) if title else blocks:
                yield from _lines(inner, console)
        case _:
            assert_never(block)


def _text(spans: Iterable[Span]) -> Text:
    return Text.assemble(*((literal(text), _STYLES.get(tone, "")) for text, tone in map(toned, spans)))
