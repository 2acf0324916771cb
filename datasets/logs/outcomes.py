"""Files that say which tasks were solved: SWE-bench reports, and tables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.datasets.files.read import as_table, read_file
from bakeoff.datasets.files.table import Document, Table, cell_text, quoted
from bakeoff.datasets.names import plain

_LISTS = {"resolved_ids": True, "unresolved_ids": False, "error_ids": False, "empty_patch_ids": False}
_SOLVED = "1 1.0 true yes y resolved solved success succeeded pass passed correct c"
_UNSOLVED = "0 0.0 false no n unresolved unsolved failure fail failed incorrect wrong i error"
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(_SOLVED.split(), True),
    **dict.fromkeys(_UNSOLVED.split(), False),
    **dict.fromkeys(["", "-", "?", "na", "n/a", "nan", "none", "null", "unknown"]),
}
# The column names for each role, in groups. A name in an earlier group is preferred.
_COLUMNS = {
    "task": ("taskid instanceid", "task instance case caseid taskname sampleid", "id"),
    "outcome": ("resolved outcome success correct solved passed pass", "reward result status"),
    "contender": ("contender", "agent agentname system"),
    "file": ("file filename path log source",),
    "repeat": ("repeat",),
}
_OUTCOME_WITHIN = re.compile(r"(?:^|[\W_])(?:success|resolved)(?:$|[\W_])", re.IGNORECASE)


class Outcome(NamedTuple):
    """Whether a task was solved. It applies to the logs that match all of its non-empty fields."""

    solved: bool
    task: str = ""
    contender: str = ""
    file: str = ""
    repeat: str = ""


def read_outcomes(path: Path) -> list[Outcome]:
    content = read_file(path, _is_known)
    value = content.value if isinstance(content, Document) else None
    if isinstance(value, dict):
        if "resolved_ids" in value:
            return list(_from_report(value, path))
        if not any(map(_is_known, value)) and not {dict, list} & set(map(type, value.values())):
            return list(_from_mapping(value, path))
    return list(_from_table(as_table(content, _is_known)))


def _from_report(report: dict[str, Any], path: Path) -> Iterator[Outcome]:
    if "unresolved_ids" not in report:
        raise UserError(
            f"{path} has no unresolved_ids, so only successes would be known. Give the whole report."
        )
    for name, solved in _LISTS.items():
        tasks = report.get(name, [])
        if not isinstance(tasks, list) or not all(isinstance(task, str) and task for task in tasks):
            raise UserError(
                f"{path}: {name} is not a list of task ids. Give the report as SWE-bench wrote it."
            )
        yield from (Outcome(solved, task) for task in tasks)


def _from_mapping(mapping: dict[str, Any], path: Path) -> Iterator[Outcome]:
    for task, value in mapping.items():
        if (word := cell_text(value).lower()) not in _WORDS:
            raise UserError(f"{path}, '{one_line(task, 60)}': {_no_outcome(word)}")
        if (solved := _WORDS[word]) is not None and task:
            yield Outcome(solved, task)


def _from_table(table: Table) -> Iterator[Outcome]:
    columns = {role: _column(table, role) for role in _COLUMNS}
    outcome = columns.pop("outcome")
    if outcome is None or not (columns["task"] or columns["file"]):
        raise UserError(
            f"{table.source} needs a column 'task_id' (or 'file') and a column 'resolved'. "
            f"It has: {quoted(table.columns)}."
        )
    for row in table.rows:
        if (word := cell_text(row.cells.get(outcome)).lower()) not in _WORDS:
            raise table.fault(row, _no_outcome(word))
        if (solved := _WORDS[word]) is None:
            continue
        about = {role: cell_text(row.cells.get(column)) for role, column in columns.items() if column}
        if not (about.get("task") or about.get("file")):
            raise table.fault(row, "it has an outcome, but no task. Fill that in.")
        yield Outcome(solved, **about)


def _column(table: Table, role: str) -> str | None:
    ranked = [
        [column for column in table.columns if plain(column) in group.split()] for group in _COLUMNS[role]
    ]
    if role == "outcome":
        ranked.insert(1, [column for column in table.columns if _OUTCOME_WITHIN.search(column)])
    best = next(filter(None, ranked), [])
    if len(best) > 1:
        raise UserError(
            f"{table.source}: each of {quoted(best)} could be the {role}. Keep one, or rename the others."
        )
    return best[0] if best else None


def _is_known(column: str) -> bool:
    named = any(plain(column) in group.split() for groups in _COLUMNS.values() for group in groups)
    return named or _OUTCOME_WITHIN.search(column) is not None


def _no_outcome(word: str) -> str:
    return f"'{one_line(word, 40)}' is not an outcome. Write true or false, or nothing where it is unknown."
