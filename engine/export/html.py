"""Drawing report blocks as HTML. All text is escaped; `templates/report.css` styles the classes."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import assert_never

from bakeoff.core import report
from bakeoff.core.report import Block, Span, Table, toned
from bakeoff.core.text import literal


def render(blocks: Iterable[Block], level: int = 2) -> str:
    """`level` is that of the outermost headings."""
    return "\n".join(_html(block, level) for block in blocks)


def _html(block: Block, level: int) -> str:
    match block:
        case report.Line(spans, lead):
            return _tag("p", _spans([*lead, *spans]), "line")
        case report.Caveat(text):
            return _tag("p", _text(text), "caveat")
        case Table(title, header, rows):
            wide = len(header) > 5 or not rows
            return _tag("section", _heading(title, level) + _table(block), "wide" if wide else "")
        case report.Fold(title, text):
            return _tag("details", _tag("summary", _spans(title)) + _tag("pre", _text(text)))
        case report.Drawing(draw):
            return _tag("pre", "\n".join(map(_spans, draw(report.DOCUMENT_WIDTH))), "drawing")
        case report.Code(text):
            return _tag("pre", _text(text), "code")
        case report.Passage(kind, heading, text, _, marked):
            outer, title = ("details", "summary") if block.secondary else ("div", "h4")
            inner = _tag(title, _text(heading)) + _tag("pre", _text(text))
            return _tag(outer, inner, f"passage {kind}" + (" marked" if marked else ""))
        case report.Section(title, blocks):
            return _tag("section", _heading(title, level) + render(blocks, level + bool(title)), "wide")
        case _:
            assert_never(block)


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[Span]) -> str:
        classes = ("words" if table.holds_words(column) else "" for column in range(len(cells)))
        return _tag("tr", "".join(_tag(tag, _spans([cell]), next(classes)) for cell in cells)) + "\n"

    notes = "".join(_tag("p", _text(note), "faint" if table.rows else "") for note in table.notes)
    if not table.rows:
        return notes
    grid = _tag("thead", row("th", table.header)) + _tag("tbody", "".join(row("td", r) for r in table.rows))
    return _tag("div", _tag("table", grid), "scroll") + notes


def _heading(title: str, level: int) -> str:
    return _tag(f"h{min(level, 6)}", _text(title)) if title else ""


def _spans(spans: Iterable[Span]) -> str:
    return "".join(
        _text(text) if tone == "plain" else _tag("span", _text(text), f"tone-{tone}")
        for text, tone in map(toned, spans)
    )


def _tag(name: str, html: str, classes: str = "") -> str:
    return f'<{name} class="{classes}">{html}</{name}>' if classes else f"<{name}>{html}</{name}>"


def _text(text: str) -> str:
    return escape(literal(text))
