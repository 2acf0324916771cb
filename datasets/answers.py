"""The reference answers of a table. What one cell leaves open, the rest of its column settles."""

import datetime
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from bakeoff.core.case import AnswerType
from bakeoff.core.text import one_line
from bakeoff.datasets.choices import Options, letters_of, listed_in
from bakeoff.datasets.fields import columns_in, filled_in
from bakeoff.datasets.files.table import Row, Table, cell_text, cell_texts
from bakeoff.datasets.layout import Layout
from bakeoff.datasets.prompts import SPREADSHEET_ERRORS
from bakeoff.datasets.references import from_working, kind_of, tidied
from bakeoff.datasets.separators import with_points

_GAP = re.compile(r"nan|n/?a|<na>|null|tbd|todo|\\n|[-–—?]+|#+|-?inf(?:inity)?", re.IGNORECASE)
_BOOKKEEPING = re.compile(r"\([$€£]?[\d.,]+\)|[\d.,]+-")
_CLOCK = (datetime.date, datetime.time, datetime.timedelta)
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")


@dataclass
class Answers:
    """A value for each row."""

    texts: list[str]
    """Empty where the row has none."""
    kinds: list[AnswerType]
    steps: list[int | None]
    choices: list[tuple[str, ...]]


def answers_of(table: Table, layout: Layout, prompts: Sequence[str], options: Sequence[Options]) -> Answers:
    values = filled_in(layout.answer, table) if layout.answer else [None] * len(prompts)
    if list in set(map(type, values)):
        values = [_single(value, table, row, layout) for value, row in zip(values, table.rows, strict=True)]
    texts = cell_texts(values)
    if errors := SPREADSHEET_ERRORS.intersection(texts):
        index = min(map(texts.index, errors))
        raise table.fault(
            table.rows[index], f"the answer is the spreadsheet error {texts[index]}. Mend the formula."
        )
    column = layout.settings.get("answertype")
    stated = [text.lower() for text in table.texts(column)] if column else [""] * len(texts)
    steps: list[int | None] = [None] * len(texts)
    worked = 0
    for index, text in enumerate(texts):
        if len(text) > 6 and stated[index] != "text":
            texts[index], steps[index] = from_working(text)
            worked += texts[index] != text
    kinds = [
        cast(AnswerType, kind) or kind_of(text, prompt)
        for kind, text, prompt in zip(stated, texts, prompts, strict=True)
    ]
    answers = Answers(texts, kinds, steps, [each.texts for each in options] or [()] * len(texts))
    if worked:
        table.remarks.append(f"{worked:,} of the answers are worked solutions. The result at the end counts.")
    _settle_choices(table, answers, prompts, options, stated)
    _settle_numbers(table, answers, values, prompts, stated)
    answers.texts = [tidied(text, kind) for text, kind in zip(answers.texts, answers.kinds, strict=True)]
    _describe(table, answers)
    return answers


def _single(value: Any, table: Table, row: Row, layout: Layout) -> Any:
    if not isinstance(value, list):
        return value
    distinct = {cell_text(item).casefold(): item for item in reversed(value) if cell_text(item)}
    if len(distinct) > 1:
        raise table.fault(
            row,
            f"the answer is a list, {one_line(cell_text(value), 60)}, and a case has one answer. Write it "
            f"as one text, or take each first item: --answer-field '{columns_in(layout.answer)[0]}.0'.",
        )
    return next(iter(distinct.values()), None)


def _settle_choices(
    table: Table, answers: Answers, prompts: Sequence[str], options: Sequence[Options], stated: list[str]
) -> None:
    offered = [index for index, each in enumerate(options) if each.texts and answers.texts[index]]
    cases = [(table.rows[index], answers.texts[index], options[index]) for index in offered]
    for index, letter in zip(offered, letters_of(table, cases) if cases else (), strict=True):
        answers.texts[index] = letter
    for index, text in enumerate(answers.texts):
        if answers.choices[index]:
            answers.kinds[index] = "choice"
        elif answers.kinds[index] != "number" and stated[index] in ("", "choice") and text:
            match = _LETTER.fullmatch(text)
            listed = listed_in(prompts[index]) if match else ()
            if match and (stated[index] or ord(match[1].upper()) - ord("A") < len(listed)):
                answers.texts[index], answers.kinds[index] = match[1].upper(), "choice"
                answers.choices[index] = listed
            elif stated[index]:
                raise table.fault(
                    table.rows[index], f"'{one_line(text, 40)}' is no option's letter. Give one."
                )


def _settle_numbers(
    table: Table, answers: Answers, values: list[Any], prompts: Sequence[str], stated: list[str]
) -> None:
    texts, kinds = answers.texts, answers.kinds
    numeric = kinds.count("number") * 2 >= len(kinds)
    formulas = "symbolic" in kinds
    written = {}
    for index, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
        if kind == "number" and text.isdigit():
            written[index] = text
            continue
        if stated[index] == "number" and text and kind_of(text, prompts[index]) != "number":
            raise table.fault(
                table.rows[index], f"'{one_line(text, 40)}' is no number. Change its answer_type."
            )
        if numeric and not stated[index] and kind != "choice" and (cause := _suspicion(text, values[index])):
            raise table.fault(
                table.rows[index],
                f"{cause}, or add a column answer_type with 'text' if it is meant as it stands.",
            )
        if formulas and not stated[index] and kind == "number" and re.fullmatch(r"-?[1-9]\d*,\d\d?", text):
            kinds[index] = "symbolic"  # among formulas, 1,2 is a list of solutions
        elif kind == "number" and isinstance(values[index], str):
            written[index] = text
    for index, text in with_points(table, written, prompts).items():
        texts[index] = text


def _suspicion(text: str, value: Any) -> str:
    """Why a cell among numbers is unlikely to be the answer that was meant."""
    if isinstance(value, _CLOCK):
        return (
            f"the answer {text} is a date or time, as a spreadsheet makes of 3/4 or 1:2. Retype it after a '"
        )
    if _GAP.fullmatch(text):
        return f"the answer '{text}' looks like a missing number. Fill it in"
    if _BOOKKEEPING.fullmatch(text):
        return f"the answer '{text}' may be a negative number. Write it with a minus in front"
    return ""


def _describe(table: Table, answers: Answers) -> None:
    by_kind = defaultdict(list)
    for index, (text, kind) in enumerate(zip(answers.texts, answers.kinds, strict=True)):
        if text:
            by_kind[kind].append(index)
    ranked = sorted(by_kind.items(), key=lambda pair: -len(pair[1]))
    parts = [
        f"{len(rows):,} {kind}" + (f" ({table.places(rows)})" if place else "")
        for place, (kind, rows) in enumerate(ranked)
    ]
    if parts:
        table.remarks.append(f"Answer types: {'; '.join(parts)}.")
