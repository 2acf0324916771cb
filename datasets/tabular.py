"""From a table, whatever its source, to a dataset."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bakeoff.core.case import Case, Dataset, ReferenceCall, Turn
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.text import one_line
from bakeoff.datasets.answers import Answers, answers_of
from bakeoff.datasets.calls import calls_of
from bakeoff.datasets.choices import options_of, with_options
from bakeoff.datasets.conversations import by_turn, is_adk
from bakeoff.datasets.fields import columns_in
from bakeoff.datasets.files.table import Table, quoted
from bakeoff.datasets.labels import ids_of, labels_of, running_text
from bakeoff.datasets.layout import Layout, layout_of
from bakeoff.datasets.prompts import prompts_of
from bakeoff.datasets.wording import dataset_of, instructions_for, instructions_for_all, wants_calculator

Calls = tuple[ReferenceCall, ...] | None


@dataclass
class _Columns:
    """What was read from a table, with a value for each row."""

    prompts: list[str]
    answers: Answers
    calls: list[Calls]
    labels: dict[str, list[str]]
    settings: dict[str, Sequence[Any]]

    def turn(self, index: int) -> dict[str, Any]:
        return {
            "prompt": self.prompts[index],
            "expected": self.answers.texts[index] or None,
            "answer_type": self.answers.kinds[index],
            "calls": self.calls[index],
        }


def to_dataset(name: str, table: Table, selection: Selection) -> Dataset:
    """Uses the table up: its rows are freed before the cases are made."""
    if not table.rows:
        raise UserError(f"{table.source} has no cases. Add a row for each.")
    adk = is_adk(table)
    table = by_turn(table)
    layout = layout_of(table, selection)
    table.remarks += _described(table, layout)
    prompts = prompts_of(table, layout.prompt)
    options = options_of(table, layout.choices) if layout.choices else []
    answers = answers_of(table, layout, prompts, options)
    calls: list[Calls] = calls_of(table, layout.calls) if layout.calls else [None] * len(prompts)
    if options:
        prompts = [with_options(prompt, each.texts) for prompt, each in zip(prompts, options, strict=True)]
    rows = table.rows
    starts = [at for at, row in enumerate(rows) if not at or row.number != rows[at - 1].number]
    _check_references(table, layout, starts, answers.texts, calls)
    _note_repeats(table, starts, prompts)
    ids = ids_of(table, layout.id, starts)
    columns = _Columns(
        prompts, answers, calls, labels_of(table, layout.labels), _settings(table, layout, answers)
    )
    rows.clear()
    cases = list(_cases(columns, ids, starts, verbatim=adk))
    return dataset_of(name, cases, table.remarks, strict_calls=adk)


def _described(table: Table, layout: Layout) -> list[str]:
    prompt = [column for part in layout.prompt for column in columns_in(part)]
    uses = {
        "Prompt": prompt,
        "Options": layout.choices,
        "Answer": columns_in(layout.answer),
        "Reference calls": [layout.calls] if layout.calls else [],
        "Id": [layout.id] if layout.id else [],
        "Settings": list(layout.settings.values()),
        "Labels": layout.labels,
    }
    remarks = [" ".join(f"{use}: {quoted(columns)}." for use, columns in uses.items() if columns)]
    if not layout.answer and not layout.calls:
        remarks.append("There are no reference answers, so nothing is scored as right or wrong.")
    return remarks + running_text(table, layout.labels, prompt)


def _check_references(
    table: Table, layout: Layout, starts: list[int], answers: list[str], calls: list[Calls]
) -> None:
    if all(answers) or (not layout.answer and not layout.calls):
        return
    missing = [
        start
        for start, end in zip(starts, [*starts[1:], len(answers)], strict=True)
        if not any(answers[start:end]) and all(each is None for each in calls[start:end])
    ]
    if missing:
        what = f"answer ({quoted(columns_in(layout.answer))})" if layout.answer else "list of reference calls"
        more = f" So is that of {table.places(missing[1:])}." if missing[1:] else ""
        raise table.fault(
            table.rows[missing[0]], f"the {what} is missing.{more} Fill it in, or remove the row."
        )


def _note_repeats(table: Table, starts: list[int], prompts: list[str]) -> None:
    if len(starts) < len(prompts) or len(set(prompts)) == len(prompts):
        return
    first: dict[str, int] = {}
    again = [index for index, prompt in enumerate(prompts) if first.setdefault(prompt, index) != index]
    table.remarks.append(
        f"The prompt of an earlier case comes again in {table.places(again)}. Each is kept, though "
        "repeated cases make a verdict look surer than it is."
    )


def _settings(table: Table, layout: Layout, answers: Answers) -> dict[str, Sequence[Any]]:
    """Further fields of a case, with a value for each row."""
    settings: dict[str, Sequence[Any]] = {"choices": answers.choices, "steps": answers.steps}
    if column := layout.settings.get("steps"):
        pairs = zip(table.texts(column), answers.steps, strict=True)
        settings["steps"] = [int(text) if text else counted for text, counted in pairs]
    if column := layout.settings.get("tolerance"):
        settings["tolerance"] = [_tolerance(table, at, text) for at, text in enumerate(table.texts(column))]
    return {name: values for name, values in settings.items() if any(values) or 0 in values}


def _tolerance(table: Table, index: int, text: str) -> float | None:
    try:
        tolerance = float(text.removeprefix("±").replace(",", ".")) if text else None
    except ValueError:
        tolerance = math.nan
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise table.fault(
            table.rows[index], f"the tolerance '{one_line(text, 40)}' is not a plain number, such as 0.05."
        )
    return tolerance


def _case(columns: _Columns, id: str, start: int, end: int, verbatim: bool) -> Case:
    """`verbatim` prompts were recorded with a deployed agent, so nothing is added to them."""
    answers, calls = columns.answers, columns.calls
    expected, kind = answers.texts[start], answers.kinds[start]
    fields = columns.turn(start)
    if end - start == 1:
        instructions = instructions_for(expected, kind)
        calculator = wants_calculator(expected, kind, calls[start])
    else:
        turns = [Turn(**columns.turn(index)) for index in range(start, end)]
        fields["followups"] = turns[1:]
        instructions = instructions_for_all(turns)
        judged = [turn for turn in turns if turn.calls is not None] or turns
        calculator = any(
            wants_calculator(turn.expected or "", turn.answer_type, turn.calls) for turn in judged
        )
    fields["id"] = id
    fields["instructions"] = "" if verbatim else instructions
    fields["environment"] = {"calculator": {}} if calculator else {}
    fields["labels"] = {name: values[start] for name, values in columns.labels.items() if values[start]}
    for name, values in columns.settings.items():
        fields[name] = values[start]
    return Case.model_validate(fields)


def _cases(columns: _Columns, ids: list[str], starts: list[int], verbatim: bool) -> Iterator[Case]:
    every_field = set(Case.model_fields)
    for id, start, end in zip(ids, starts, [*starts[1:], len(columns.prompts)], strict=True):
        case = _case(columns, id, start, end, verbatim)
        # Its own set of field names is a third of a case's memory, and a frozen record never changes it.
        object.__setattr__(case, "__pydantic_fields_set__", every_field)
        yield case
