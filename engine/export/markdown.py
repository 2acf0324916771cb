"""Drawing report blocks as Markdown, and the `md` export. Markup in the text is escaped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO, assert_never

from bakeoff.core import report
from bakeoff.core.experiment import Run
from bakeoff.core.report import Block, Line, Section, Span, Table, text_of, toned
from bakeoff.core.text import literal
from bakeoff.engine.analysis.comparison.tables import verdict_blocks
from bakeoff.engine.analysis.trial_report import TrialDetails, trial_report
from bakeoff.engine.export.report import run_report
from bakeoff.engine.store import Store

# Inline markup, an underscore that is not inside a word, and what turns an address into a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^(?=[-+] |-[- ]*$)|^\d+(?=[.)] )")


def write(store: Store, run: Run, out: TextIO) -> None:
    found = run_report(store, run)
    blocks = [Line([found.about]), *verdict_blocks(found.comparison), *found.details]
    out.write(render([Section(found.title, blocks)], level=1))


def trial_markdown(store: Store, trial: int) -> str:
    details = TrialDetails.read(store, trial)
    title = (
        f"{details.trial.contender} on case {details.case.id} of {details.run.dataset} (run {details.run.id})"
    )
    return render([Section(title, trial_report(details).blocks)])


def render(blocks: Iterable[Block], level: int = 2) -> str:
    """`level` is that of the outermost headings."""
    return "\n\n".join(filter(None, (part for block in blocks for part in _paragraphs(block, level)))) + "\n"


def _paragraphs(block: Block, level: int) -> Iterator[str]:
    match block:
        case Line([(text, "strong")], ()):
            yield f"**{_escaped(text)}**" if text.strip() else ""
        case Line(spans, lead):
            yield _escaped(text_of([*lead, *spans]))
        case report.Caveat(text):
            yield f"> Note: {_escaped(text)}"
        case Table(title, _, rows, notes):
            yield from _paragraphs(Section(title, ()), level)
            yield _table(block) if rows else ""
            yield from map(_escaped, notes)
        case report.Fold(title, text):
            yield from (_escaped(text_of(title)), _code(text))
        case report.Drawing(draw):
            yield _code("\n".join(map(text_of, draw(report.DOCUMENT_WIDTH))))
        case report.Code(text, language):
            yield _code(text, language)
        case report.Passage(_, heading, text, _, marked):
            yield f"**{'▲ ' if marked else ''}{_escaped(heading)}**" if heading else ""
            yield _code(text) if text.strip() else ""
        case Section(title, blocks):
            yield f"{'#' * min(level, 6)} {_escaped(title)}" if title else ""
            yield from (part for inner in blocks for part in _paragraphs(inner, level + bool(title)))
        case _:
            assert_never(block)


def _escaped(text: str) -> str:
    return _LIST_ITEM.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", literal(" ".join(text.split()))))


def _table(table: Table) -> str:
    def row(cells: Sequence[Span]) -> list[str]:
        return [_escaped(toned(cell)[0]) for cell in cells]

    rule = ["---" if table.holds_words(column) else "--:" for column in range(len(table.header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (row(table.header), rule, *map(row, table.rows)))


def _code(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{literal(text).rstrip()}\n{fence}"
