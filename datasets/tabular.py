"""Turns a table from any source into a dataset: a case for each row, with its prompt, id and labels."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from bakeoff.core.case import Case, Dataset, ReferenceCall, Turn
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.text import one_line
from bakeoff.datasets.answers import Answers, answers_of
from bakeoff.datasets.calls import calls_of
from bakeoff.datasets.checks import checks_of
from bakeoff.datasets.choices import options_of, shuffled_options, with_options
from bakeoff.datasets.conversations import by_turn, is_adk
from bakeoff.datasets.fields import Template, columns_in, filled_in
from bakeoff.datasets.files.table import SPREADSHEET_ERRORS, Row, Table, cell_texts, quoted
from bakeoff.datasets.json_cells import with_objects_unpacked
from bakeoff.datasets.layout import Layout, layout_of
from bakeoff.datasets.messages import keep_last_message, prompt_in, with_lists_read
from bakeoff.datasets.tools import tools_of
from bakeoff.datasets.unsent import unsent_warnings
from bakeoff.datasets.wording import (
    OPEN_INSTRUCTIONS,
    dataset_of,
    instructions_for,
    instructions_for_all,
    wants_calculator,
    wording_with_checks,
)
from bakeoff.tools.declared import declaring

Calls = tuple[ReferenceCall, ...] | None
_EVERY_FIELD = set(Case.model_fields)
_MAX_CATEGORIES = 50
"""A column with no more values than this is a set of categories."""


def to_dataset(name: str, table: Table, selection: Selection) -> Dataset:
    """Empties the table: to save memory, its rows are freed before the cases are made."""
    if not table.rows:
        raise UserError(f"{table.source} has no cases. Add a row for each.")
    adk = is_adk(table)
    table = by_turn(with_objects_unpacked(table, selection))
    layout = layout_of(table, selection)
    table.remarks += _layout_remarks(table, layout)
    prompts = _prompts(table, layout.prompt)
    table.remarks += unsent_warnings(table, layout, prompts)
    for column in columns_in(layout.answer):
        keep_last_message(table, column)
    options = options_of(table, layout.choices) if layout.choices else []
    if layout.wrong:
        options = shuffled_options(table, columns_in(layout.answer)[0], layout.wrong, prompts)
    answers = answers_of(table, layout, prompts, options)
    calls: list[Calls] = calls_of(table, layout.calls) if layout.calls else [None] * len(prompts)
    checks = checks_of(table, layout.checks) if layout.checks else [()] * len(prompts)
    if options:
        prompts = [with_options(prompt, each.texts) for prompt, each in zip(prompts, options, strict=True)]
    rows = table.rows
    starts = [at for at, row in enumerate(rows) if not at or row.number != rows[at - 1].number]
    given = [
        bool(text or own) or made is not None
        for text, own, made in zip(answers.texts, checks, calls, strict=True)
    ]
    _check_references(table, layout, starts, given)
    ids = _ids(table, layout.id, starts)
    labels, settings = _labels(table, layout.labels), _settings(table, layout, answers)
    rows.clear()
    cases = []
    for id, start, end in zip(ids, starts, [*starts[1:], len(prompts)], strict=True):
        fields: dict[str, Any] = {name: values[start] for name, values in settings.items()}
        fields["id"] = id
        fields["labels"] = {name: values[start] for name, values in labels.items() if values[start]}
        turns = [
            {
                "prompt": prompts[at],
                "expected": answers.texts[at] or None,
                "answer_type": answers.kinds[at],
                "calls": calls[at],
                "checks": checks[at],
                **answers.more.get(at, {}),
            }
            for at in range(start, end)
        ]
        cases.append(_case(turns, fields, verbatim=adk))
    return dataset_of(name, cases, table.remarks, strict_calls=adk)


def _layout_remarks(table: Table, layout: Layout) -> list[str]:
    prompt = [column for part in layout.prompt for column in columns_in(part)]
    uses = {
        "Prompt": prompt,
        "Options": layout.choices,
        "Wrong options": layout.wrong,
        "Answer": columns_in(layout.answer),
        "Reference calls": [layout.calls] if layout.calls else [],
        "Checks": layout.checks,
        "Tools": layout.tools,
        "Id": [layout.id] if layout.id else [],
        "Settings": list(layout.settings.values()),
        "Labels": layout.labels,
    }
    remarks = [" ".join(f"{use}: {quoted(columns)}." for use, columns in uses.items() if columns)]
    if not (layout.answer or layout.calls or layout.checks):
        remarks.append("There are no reference answers, so nothing is scored as right or wrong.")
    return remarks


def _check_references(table: Table, layout: Layout, starts: list[int], given: list[bool]) -> None:
    """`given` says for each row whether it has an answer, reference calls or checks."""
    if all(given) or not (layout.answer or layout.calls or layout.checks):
        return
    ends = [*starts[1:], len(given)]
    missing = [start for start, end in zip(starts, ends, strict=True) if not any(given[start:end])]
    if missing and not (layout.answer or layout.calls):
        table.remarks.append(f"Warning: without a check, and so not scored: {table.places(missing)}.")
    elif missing:
        what = f"answer ({quoted(columns_in(layout.answer))})" if layout.answer else "list of reference calls"
        more = f" So is that of {table.places(missing[1:])}." if missing[1:] else ""
        raise table.fault(
            table.rows[missing[0]], f"the {what} is missing.{more} Fill it in, or remove the row."
        )


def _settings(table: Table, layout: Layout, answers: Answers) -> dict[str, Sequence[Any]]:
    """Further fields of a case, with a value for each row."""
    settings: dict[str, Sequence[Any]] = {"choices": answers.choices, "steps": answers.steps}
    if column := layout.settings.get("steps"):
        pairs = zip(table.texts(column), answers.steps, strict=True)
        settings["steps"] = [int(text) if text else counted for text, counted in pairs]
    if layout.tools:
        settings["environment"] = list(map(declaring, tools_of(table, layout.tools[0])))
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


def _case(turns: list[dict[str, Any]], fields: dict[str, Any], verbatim: bool) -> Case:
    """`verbatim` prompts were recorded with a deployed agent, so nothing is added to them."""
    fields |= turns[0]
    if any(turn["checks"] for turn in turns):
        played = [Turn(**turn) for turn in turns]
        fields["followups"], (instructions, calculator) = played[1:], wording_with_checks(played)
    elif len(turns) == 1:  # a record for its turn would slow a large file by half
        expected, kind = fields["expected"] or "", fields["answer_type"]
        instructions = instructions_for(expected, kind)
        calculator = wants_calculator(expected, kind, fields["calls"])
    else:
        played = [Turn(**turn) for turn in turns]
        fields["followups"], instructions = played[1:], instructions_for_all(played)
        judged = [turn for turn in played if turn.calls is not None] or played
        calculator = any(wants_calculator(one.expected or "", one.answer_type, one.calls) for one in judged)
    fields["instructions"] = "" if verbatim else instructions
    # A case that declares its tools gets only those.
    fields["environment"] = fields.get("environment") or ({"calculator": {}} if calculator else {})
    case = Case.model_validate(fields)
    # Pydantic's set of field names is a third of a case's memory. Cases are frozen, so they can share one.
    object.__setattr__(case, "__pydantic_fields_set__", _EVERY_FIELD)
    return case


def _prompts(table: Table, parts: Sequence[Template]) -> list[str]:
    columns = [_prompt_texts(table, filled_in(part, table)) for part in parts]
    names = [column for part in parts for column in columns_in(part)]
    # An instruction is a whole task, but a passage needs its question.
    needed = columns[-1:] if not any("instruction" in name.lower() for name in names[:-1]) else columns
    for row, texts in zip(table.rows, zip(*needed, strict=True), strict=True):
        if not any(texts):
            raise table.fault(
                row, f"the prompt ({quoted(names[-1:])}) is empty. Fill it in, or remove the row."
            )
    if len(columns) == 1:
        return columns[0]
    return [_join_prompt_parts(texts) for texts in zip(*columns, strict=True)]


def _join_prompt_parts(texts: Sequence[str]) -> str:
    prompt = ""
    for text in filter(None, texts):
        # Some files repeat the passage in the question, or the question in the passage.
        shorter, longer = sorted((prompt, text), key=len)
        if " " in shorter and " ".join(shorter.split()) in " ".join(longer.split()):
            prompt = longer
            continue
        # A problem is often split in mid-sentence: "If he had 4 at the start" + "How much is left?"
        flows = "\n" not in prompt + text and len(prompt) < 600 and text.endswith("?")
        prompt = f"{prompt}{' ' if flows else chr(10) * 2}{text}" if prompt else text
    return prompt


def _prompt_texts(table: Table, values: list[Any]) -> list[str]:
    if list in set(map(type, values := with_lists_read(values))):
        pairs = zip(values, table.rows, strict=True)
        values = [prompt_in(one, table, row) if isinstance(one, list) else one for one, row in pairs]
    texts = cell_texts(values)
    for text, row in zip(texts, table.rows, strict=True):
        if text[:1] == "#" and text in SPREADSHEET_ERRORS:
            raise table.fault(
                row,
                f"the prompt is the spreadsheet error {text}. Fix the formula, or type ' before the text.",
            )
    return [unicodedata.normalize("NFC", text) for text in texts]


def _ids(table: Table, column: str | None, starts: Sequence[int]) -> list[str]:
    """The ids of the cases that begin at the rows `starts`. Without a column of ids, the cases are numbered."""
    if column is None:
        return [str(number) for number in range(1, len(starts) + 1)]
    texts = table.texts(column)
    if all(re.fullmatch(r"\d+\.0", text) for text in texts if text):
        texts = [text.removesuffix(".0") for text in texts]  # pandas writes 1 as 1.0 if any id is missing
    if missing := [index for index in starts if not texts[index]]:
        table.remarks.append(f"Without an id, and so named by their place: {table.places(missing)}.")
    first: dict[str, int] = {}
    for index in starts:
        id = texts[index] or f"{table.unit}-{table.rows[index].number}"
        if first.setdefault(id, index) != index:
            raise table.fault(
                table.rows[index],
                f"the id '{one_line(id, 40)}' is already used in {table.places([first[id]])}. "
                f"Give each case its own, or choose another column than '{column}' with --id-field.",
            )
    return list(first)


def _labels(table: Table, columns: Sequence[str]) -> dict[str, list[str]]:
    """A value for each row, by the label's name. Names are in lower case, so that two files share them."""
    short = [re.sub(r"^(?:metadata|meta|labels)\.", "", column.strip().lower()) for column in columns]
    times = Counter(short)
    labels = {}
    for column, name in zip(columns, short, strict=True):
        texts = table.texts(column)
        if any(texts):
            labels[name if times[name] == 1 else column] = _unify_spellings(table, column, texts)
    return labels


def _unify_spellings(table: Table, column: str, texts: list[str]) -> list[str]:
    """Keeps the commonest spelling of each value, so that `Hard`, `hard` and `hard.` are one group."""
    counts = Counter(texts)
    spellings: dict[str, str] = {}
    kept = {}
    for text, _ in counts.most_common():
        kept[text] = unicodedata.normalize("NFC", text)
        if len(counts) <= _MAX_CATEGORIES and 2 < len(text) < 40:
            key = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
            if spellings.setdefault(key, kept[text]) != kept[text]:
                table.remarks.append(f"In '{column}', '{text}' is counted as '{spellings[key]}'.")
            kept[text] = spellings[key]
    return [kept[text] for text in texts]


def question(prompt: str, expected: str | None) -> Dataset:
    """A dataset of one typed question, always with the calculator. Its answer is read like one in a file."""
    if not prompt.strip():
        raise UserError("The question is empty. Type one.")
    case = Case(id="1", prompt=prompt.strip(), answer_type="text", instructions=OPEN_INSTRUCTIONS)
    if expected and expected.strip():
        table = Table("The question", ["prompt", "answer"], [Row(1, {"prompt": prompt, "answer": expected})])
        (case,) = to_dataset("question", table, Selection()).cases
    return Dataset(name="question", cases=[case.model_copy(update={"environment": {"calculator": {}}})])
