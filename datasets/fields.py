"""Deciding which columns of a table hold the prompt and the answer, and filling templates from them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Selection
from bakeoff.datasets.files.table import Known, Table, cell_text, quoted
from bakeoff.datasets.names import Role, plain, role_of

NO_ANSWER = "none"
"""As the answer field: the cases have no reference answers. As the id field: they are numbered."""

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]+)\}")


@dataclass(frozen=True)
class Field:
    """A placeholder in a template: a column, or one item of the list in that column."""

    column: str
    item: int | None = None

    def values(self, table: Table) -> list[Any]:
        values = table.values(self.column)
        if self.item is None:
            return values
        return [one[self.item] if isinstance(one, list) and self.item < len(one) else None for one in values]


Template = tuple[str | Field, ...]


def known_names(selection: Selection) -> Known:
    """A test for column names that accepts the usual ones and those that the user gave."""
    given = {plain(name) for name in given_names(selection) if not name.isdigit()} - {"", NO_ANSWER}
    return lambda name: role_of(name) is not None or plain(name[:200]) in given


def by_position(selection: Selection) -> bool:
    """Whether the user counts columns instead of naming them, as for a file without a header row."""
    names = [name for name in given_names(selection) if name != NO_ANSWER]
    return bool(names) and all(name.isdigit() for name in names)


def given_names(selection: Selection) -> list[str]:
    fields = [
        field for field in (selection.prompt_field, selection.answer_field, selection.id_field) if field
    ]
    return [name for field in fields for name in _PLACEHOLDER.findall(field) or [field] if name]


def template_of(given: str, flag: str, table: Table) -> Template:
    """Parses a flag's value, which is a column's name or text with column names in braces."""
    if given in table.columns or "{" not in given:
        return (_field(given, flag, table),)
    parts: list[str | Field] = []
    end = 0
    # A shell leaves \n as two characters. LaTeX's \neq and \nu stay, though.
    given = re.sub(r"\\n(?![a-z])", "\n", given)
    for match in _PLACEHOLDER.finditer(given):
        parts += [given[end : match.start()], _field(match[1], flag, table) if match[1] else match[0][0]]
        end = match.end()
    if not any(isinstance(part, Field) for part in parts):
        raise UserError(f"{flag} names no column. Write a column's name in braces, as in '{{question}}'.")
    return tuple(part for part in (*parts, given[end:]) if part)


def _field(name: str, flag: str, table: Table) -> Field:
    same = [column for column in table.columns if plain(column) == plain(name) != ""]
    if name in table.columns or len(same) == 1:
        return Field(name if name in table.columns else same[0])
    if re.fullmatch("[0-9]{1,6}", name) and 0 < int(name) <= len(table.columns):
        return Field(table.columns[int(name) - 1])
    if listed := re.fullmatch(r"(.+)\.([0-9]{1,6})", name):
        return Field(_field(listed[1], flag, table).column, int(listed[2]))
    raise UserError(
        f"{table.source} has no column '{name}', which {flag} names.{suggest(name, table.columns)} "
        f"It has {quoted(table.columns)}."
    )


def columns_in(template: Template) -> list[str]:
    return [part.column for part in template if isinstance(part, Field)]


def filled_in(template: Template, table: Table) -> list[Any]:
    """Fills the template in for each row, or gives None if its fields are empty. A lone field keeps its type."""
    if len(template) == 1 and isinstance(template[0], Field):
        return template[0].values(table)
    fields = {part: [*map(cell_text, part.values(table))] for part in template if isinstance(part, Field)}
    return [
        "".join(part if isinstance(part, str) else fields[part][index] for part in template)
        if any(texts[index] for texts in fields.values())
        else None
        for index in range(len(table.rows))
    ]


def with_role(table: Table, role: Role, free: Sequence[str]) -> list[str]:
    """The columns in `free` whose names best fit the role. A column that duplicates the first is left out."""
    ranks = {column: found[1] for column in free if (found := role_of(column)) and found[0] == role}
    # An empty column is chosen only if there is no other, so that the error message names a row.
    ranked = {name: (table.is_empty(name), rank) for name, rank in ranks.items()}
    best = [column for column, rank in ranked.items() if rank == min(ranked.values())]
    return best[:1] + [other for other in best[1:] if table.texts(other) != table.texts(best[0])]
