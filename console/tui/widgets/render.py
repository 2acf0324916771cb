"""Drawing report blocks in the full-screen console."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import assert_never

from textual.content import Content

from bakeoff.console.layout import code_lines, table_rows
from bakeoff.console.tui.styling import BAD, FAINT, MUTED, STYLES, WARN, named, styled
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Fold, Heading, Text
from bakeoff.core import report
from bakeoff.core.names import shortened, with_short_names
from bakeoff.core.text import plural

_MOST_LINES = 2000
_LONGEST_LINE = 2000


def render(blocks: Iterable[report.Block], colours: Mapping[str, str] | None = None) -> list[Block]:
    """The blocks for a Document. In tables, the contenders' names get their `colours`."""
    drawn = [each for block in blocks for each in _blocks(block, colours or {})]
    if drawn and isinstance(drawn[0], Heading):
        drawn[0].gap = False
    return drawn


def content(spans: Iterable[report.Span], colours: Mapping[str, str] | None = None) -> Content:
    parts = ((text, STYLES[tone]) for text, tone in map(report.toned, spans))
    if colours:
        return styled(*(named(text, colours).stylize_before(style) for text, style in parts))
    return styled(*parts)


def _blocks(block: report.Block, colours: Mapping[str, str]) -> Iterator[Block]:
    match block:
        case report.Line(spans, lead):
            yield Text(content(spans), lead=content(lead))
        case report.Caveat(text):
            yield Text((shortened(text, colours), WARN), lead=("! ", WARN))
        case report.Table(title, _, rows, notes):
            table = with_short_names(block, colours)
            if title:
                yield Heading(table.title)
            if rows:
                yield Drawn(lambda width: (content(r, colours) for r in table_rows(table, width, "muted")))
            yield from (Text(content([(note, "muted")], colours)) for note in notes)
        case report.Fold(title, text):
            yield Fold(lambda: content(title), lambda: [Text(text.rstrip())])
        case report.Drawing(draw):
            yield Drawn(lambda width: map(content, draw(width)))
        case report.Code():
            yield from _code(block)
        case report.Passage(_, heading, text, _, marked):
            name = (heading, f"bold {BAD if marked else MUTED}")
            yield Fold(lambda: name, lambda: [Text(text.strip())], opened=not block.secondary)
        case report.Section(title, blocks):
            if title:
                yield Heading(title)
            yield from (each for inner in blocks for each in _blocks(inner, colours))
        case _:
            assert_never(block)


def _code(code: report.Code) -> Iterator[Block]:
    lines = code_lines(code.text, code.language)
    for line, tone in islice(lines, _MOST_LINES):
        shown = line[:_LONGEST_LINE].expandtabs(4) + "…" * (len(line) > _LONGEST_LINE)
        # A long line of a diff wraps to the right of its + or - sign.
        sign = int(tone in ("good", "bad", "muted"))
        yield Text((shown[sign:], STYLES[tone]), lead=(shown[:sign], STYLES[tone]))
    if left := sum(1 for _ in lines):
        yield Text((f"{plural(left, 'more line')}. The json export has them all.", FAINT))
