"""Reads the checks of each row. promptfoo's names for them are accepted beside our own."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from bakeoff.core.checks import CaseCheck
from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.files.table import Table, cell_text
from bakeoff.datasets.names import is_for, plain

_KINDS: dict[str, dict[str, Any]] = {
    **{plain(kind): {"kind": kind} for kind in ("equals", "starts_with", "regex", "number", "contains_json")},
    **{key: {"kind": "json"} for key in ("json", "isjson", "jsonschema")},
    **{key: {"kind": "rubric"} for key in ("rubric", "llmrubric", "grade")},
    "called": {"kind": "called"},
    "referencecalls": {"kind": "reference_calls"},
    **{
        f"{case}contains{which}": {"kind": "contains", "ignore_case": bool(case), "any_of": which == "any"}
        for case in ("", "i")
        for which in ("", "any", "all")
    },
}
_KNOWN = (
    "equals, contains, icontains, contains-any, contains-all, starts-with, regex, number, json, "
    "contains-json, called, reference-calls and rubric, each also with 'not'"
)
_NAMED = re.compile(r"([A-Za-z][\w -]{0,40}?)(?:\([\d.]+\))? *(?::(.*))?", re.DOTALL)
_NUMBER = re.compile(r"(\S+?)(?: *(?:±|\+/?-|within) *(\S+?) *(%)?)?")
_MEMBERS = {"type", "value", "tolerance", "metric", "weight", "provider", "description"}


def check_columns(table: Table, free: Sequence[str]) -> list[str]:
    """The columns of checks. One of that name which holds, say, `done` or a count is a label."""
    named = [column for column in free if is_for(column.partition(".")[0], "checks")]
    return [
        column
        for column in named
        if (_kind(column.split(".")[1]) if "." in column else any(map(_is_check, table.values(column))))
        or column.partition(".")[2] in _MEMBERS
    ]


def _is_check(value: Any) -> bool:
    if isinstance(value, list):
        return True
    text = cell_text(value)
    return text.startswith(("[", "{")) or ":" in text or _kind(text) is not None


def checks_of(table: Table, columns: Sequence[str]) -> list[tuple[CaseCheck, ...]]:
    found = []
    for row in table.rows:
        try:
            items = [item for name in columns if "." not in name for item in _items(row.cells.get(name))]
            # An object in place of a list has become a column for each of its members.
            members = {name.partition(".")[2]: row.cells.get(name) for name in columns if "." in name}
            if members := {name: value for name, value in members.items() if cell_text(value)}:
                if any("." in name for name in members):
                    raise ValueError("checks that hold an object must be in a list. Put them in [ ].")
                items.append(members)
            found.append(tuple(check for item in items for check in _checks(item)))
        except ValueError as error:
            raise table.fault(row, str(error)) from None
    return found


def _items(cell: Any) -> list[Any]:
    value = unpacked(cell)
    if isinstance(value, list | dict):
        return value if isinstance(value, list) else [value]
    # A line that does not start with a name and a colon continues the rubric or schema above it.
    items: list[str] = []
    for line in filter(str.strip, cell_text(value).split("\n")):
        named = _NAMED.fullmatch(line.rstrip())
        continues = items and not (named and (named[2] is not None or _kind(named[1])))
        if continues and (_kind(items[-1].partition(":")[0]) or {}).get("kind") in ("rubric", "json"):
            items[-1] += f"\n{line}"
        else:
            items.append(line.strip())
    return items


def _checks(item: Any) -> Iterator[CaseCheck]:
    if not isinstance(item, dict):
        named = _NAMED.fullmatch(cell_text(item))
        if not named:
            raise ValueError(
                f"'{one_line(cell_text(item), 40)}' is not a check. Write one as 'contains: Lima'."
            )
        yield _check(named[1], (named[2] or "").strip())
    elif "kind" in item:
        yield _validated(cell_text(item["kind"]), item)
    elif "type" in item:
        check = _check(cell_text(item["type"]), item.get("value"), item.get("tolerance"))
        if others := sorted(item.keys() - _MEMBERS):
            raise ValueError(f"the check '{item['type']}' has '{others[0]}', which bakeoff lacks. Remove it.")
        yield check
    else:
        yield from (_check(name, value) for name, value in item.items())


def _kind(name: str) -> dict[str, Any] | None:
    word = plain(name[:50])
    kind = _KINDS.get(word.removeprefix("not"))
    return kind and kind | {"negated": word.startswith("not")}


def _check(name: str, value: Any, tolerance: Any = None) -> CaseCheck:
    if plain(name).removeprefix("not") in ("javascript", "python", "ruby", "fn", "eval"):
        raise ValueError(f"the check '{name}' is code, which is never run. Remove it, or write a --scorer.")
    if (fields := _kind(name)) is None:
        raise ValueError(f"bakeoff has no check '{one_line(name, 40)}'. Remove it, or use one of {_KNOWN}.")
    if fields["kind"] in ("json", "contains_json"):
        value = None if value in ("", None) or value is True else _schema(value)
    elif fields["kind"] == "number":
        value, tolerance = _number(cell_text(value), tolerance)
    elif isinstance(value, list) and fields["kind"] == "contains":
        value = [*map(cell_text, value)]
    elif plain(name).endswith(("any", "all")):
        items = next(csv.reader([cell_text(value).replace("\n", " ")], skipinitialspace=True))
        value = [item.strip() for item in items if item.strip()]
    elif not isinstance(value, str | list | dict):
        value = cell_text(value)
    return _validated(name, fields | {"value": value, "tolerance": tolerance or 0})


def _validated(name: str, fields: dict[str, Any]) -> CaseCheck:
    try:
        return CaseCheck.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"].removeprefix("Value error, ")])
        raise ValueError(f"the check '{one_line(name, 40)}' cannot be used: {cause}.") from None


def _schema(value: Any) -> Any:
    if not isinstance(value := unpacked(value), str):
        return value
    from bakeoff.datasets.files.yaml_text import read_yaml

    try:
        return read_yaml(value, "").value
    except UserError:
        return value


def _number(text: str, tolerance: Any) -> tuple[float | None, Any]:
    if not (match := _NUMBER.fullmatch(text.replace("−", "-"))):
        return None, tolerance
    try:
        number = int(match[1]) if match[1].isdigit() else float(match[1])
        if match[2]:
            tolerance = float(match[2]) * (abs(number) / 100 if match[3] else 1)
    except (ValueError, OverflowError):
        return None, tolerance
    return number, tolerance
