"""The verdict and its tables in Markdown, for a pull request or a notebook."""

import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from bakeoff.core.experiment import Run
from bakeoff.core.report import Table
from bakeoff.core.text import literal
from bakeoff.engine.export.report import report
from bakeoff.engine.store import Store

# Inline markup, an underscore that is not inside a word, and what turns an address into a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_LIST_ITEM = re.compile(r"^(?=[-+] )|^\d+(?=[.)] )")


def write(store: Store, run: Run, out: TextIO) -> None:
    found = report(store, run)
    blocks = [f"# {escaped(found.title)}", escaped(found.about), f"**{escaped(found.comparison.verdict)}**"]
    blocks += table_blocks(found.summary)
    blocks += [f"> Note: {escaped(warning)}" for warning in found.comparison.warnings]
    for table in found.details:
        blocks += [f"## {escaped(table.title)}", *table_blocks(table)]
    blocks += ["## Reproduce it", _code(found.reproduction.command, "sh")]
    for name, content in found.reproduction.files.items():
        blocks += [f"{escaped(name)}:", _code(content, "toml")]
    blocks += map(escaped, found.reproduction.notes)
    out.write("\n\n".join(blocks) + "\n")


def escaped(text: str) -> str:
    return _LIST_ITEM.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", literal(" ".join(text.split()))))


def table_blocks(table: Table) -> Iterator[str]:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    if table.rows:
        rule = ["---" if column < table.words else "--:" for column in range(len(table.header))]
        header, *rows = (row([escaped(cell) for cell in cells]) for cells in (table.header, *table.rows))
        yield "\n".join([header, row(rule), *rows])
    yield from map(escaped, table.notes)


def _code(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{literal(text).rstrip()}\n{fence}"
