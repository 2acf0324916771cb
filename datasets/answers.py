"""Reads a table's reference answers. Where one cell is ambiguous, such as 1,234, the rest of its column decides."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from bakeoff.core.case import AnswerType
from bakeoff.core.text import one_line
from bakeoff.datasets.choices import Options, letters_of, listed_in
from bakeoff.datasets.fields import columns_in, filled_in
from bakeoff.datasets.files.table import SPREADSHEET_ERRORS, Row, Table, cell_text, cell_texts
from bakeoff.datasets.layout import Layout
from bakeoff.datasets.references import final_result, kind_of, normalised

_MISSING = re.compile(r"nan|n/?a|<na>|null|tbd|todo|\\n|[-–—?]+|#+|-?inf(?:inity)?", re.IGNORECASE)
_ACCOUNTING_NEGATIVE = re.compile(r"\([$€£]?[\d.,]+\)|[\d.,]+-")
_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta)
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_DIGITS = re.compile(r"[^\d.,]{0,4}(\d[\d \xa0\u202f'’]*[.,][\d.,]*\d)[^\d.,]*\.?")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_UNAMBIGUOUS = {
    ".": re.compile(r"[^.,]+\.\d+|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?"),
    ",": re.compile(r"[^.,]+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"),
}


@dataclass
class Answers:
    """The reference answers of a table. Each list has one value per row."""

    texts: list[str]
    """Empty for a row without an answer."""
    kinds: list[AnswerType]
    steps: list[int | None]
    choices: list[tuple[str, ...]]


def answers_of(table: Table, layout: Layout, prompts: Sequence[str], options: Sequence[Options]) -> Answers:
    values = filled_in(layout.answer, table) if layout.answer else [None] * len(prompts)
    if list in set(map(type, values)):
        values = [
            _single_answer(value, table, row, layout) for value, row in zip(values, table.rows, strict=True)
        ]
    texts = cell_texts(values)
    if errors := SPREADSHEET_ERRORS.intersection(texts):
        index = min(map(texts.index, errors))
        raise table.fault(
            table.rows[index], f"the answer is the spreadsheet error {texts[index]}. Fix the formula."
        )
    column = layout.settings.get("answertype")
    stated = [text.lower() for text in table.texts(column)] if column else [""] * len(texts)
    steps: list[int | None] = [None] * len(texts)
    worked = 0
    for index, text in enumerate(texts):
        if len(text) > 6 and stated[index] != "text":
            texts[index], steps[index] = final_result(text)
            worked += texts[index] != text
    kinds = [
        cast(AnswerType, kind) or kind_of(text, prompt)
        for kind, text, prompt in zip(stated, texts, prompts, strict=True)
    ]
    answers = Answers(texts, kinds, steps, [each.texts for each in options] or [()] * len(texts))
    if worked:
        table.remarks.append(f"{worked:,} of the answers are worked solutions. The result at the end counts.")
    _read_choices(table, answers, prompts, options, stated)
    _read_numbers(table, answers, values, prompts, stated)
    answers.texts = [normalised(text, kind) for text, kind in zip(answers.texts, answers.kinds, strict=True)]
    _describe(table, answers)
    return answers


def _single_answer(value: Any, table: Table, row: Row, layout: Layout) -> Any:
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


def _read_choices(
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


def _read_numbers(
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
        guessed = numeric and not stated[index] and kind != "choice"
        if guessed and (cause := _why_suspect(text, values[index])):
            raise table.fault(
                table.rows[index],
                f"{cause}, or add a column answer_type with 'text' if it is meant as it stands.",
            )
        if formulas and not stated[index] and kind == "number" and re.fullmatch(r"-?[1-9]\d*,\d\d?", text):
            kinds[index] = "symbolic"  # among formulas, 1,2 is a list of solutions
        elif kind == "number" and isinstance(values[index], str):
            written[index] = text
    for index, text in _with_decimal_points(table, written, prompts).items():
        texts[index] = text


def _why_suspect(text: str, value: Any) -> str:
    """Why a cell among numbers is unlikely to be the answer that was meant."""
    if isinstance(value, _DATE_TYPES):
        return (
            f"the answer {text} is a date or time, as a spreadsheet makes of 3/4 or 1:2. Retype it after a '"
        )
    if _MISSING.fullmatch(text):
        return f"the answer '{text}' looks like a missing number. Fill it in"
    if _ACCOUNTING_NEGATIVE.fullmatch(text):
        return f"the answer '{text}' may be a negative number. Write it with a minus in front"
    return ""


def _describe(table: Table, answers: Answers) -> None:
    kinds = {index: kind for index, kind in enumerate(answers.kinds) if answers.texts[index]}
    parts = [
        f"{count:,} {kind}"
        + (f" ({table.places([at for at in kinds if kinds[at] == kind])})" if rank else "")
        for rank, (kind, count) in enumerate(Counter(kinds.values()).most_common())
    ]
    if parts:
        table.remarks.append(f"Answer types: {'; '.join(parts)}.")


def _with_decimal_points(table: Table, numbers: Mapping[int, str], prompts: Sequence[str]) -> dict[int, str]:
    """Rewrites the numbers that have separators, by row index, with a decimal point and no thousands marks."""
    marked = ((index, text) for index, text in numbers.items() if "." in text or "," in text)
    digits = {index: match[1] for index, text in marked if (match := _DIGITS.fullmatch(text))}
    undecided = [index for index, text in digits.items() if _AMBIGUOUS.fullmatch(text)]
    shown: dict[str, int] = {}
    for index in sorted(digits.keys() - set(undecided)):
        for mark, pattern in _UNAMBIGUOUS.items():
            if pattern.fullmatch(digits[index]):
                shown.setdefault(mark, index)
                break
        else:
            del digits[index]
    if len(shown) > 1:
        point, comma = shown["."], shown[","]
        raise table.fault(
            table.rows[comma],
            f"the answer '{numbers[comma]}' has a decimal comma, but '{numbers[point]}' in {table.places([point])} "
            "does not. Write all numbers one way. In a list, put a space after each comma.",
        )
    unclear = {at: digits[at] for at in undecided}
    mark = next(iter(shown), "") or _guess_decimal_mark(table, unclear, numbers, prompts)
    marks = {ord(mark): ".", ord("," if mark == "." else "."): None}
    changed = {
        at: numbers[at].replace(text, text.translate(marks))
        for at, text in digits.items()
        if mark == "," or "," in text
    }
    examples = [*undecided, *shown.values()] if mark == "," else [at for at in undecided if "," in digits[at]]
    if examples:
        at = examples[0]
        role = "mark decimals" if mark == "," else "group thousands"
        table.remarks.append(
            f"Commas in answers {role}: '{numbers[at]}' ({table.places([at])}) is {changed[at]}."
        )
    return changed


def _guess_decimal_mark(
    table: Table, undecided: dict[int, str], numbers: Mapping[int, str], prompts: Sequence[str]
) -> str:
    """Assumes a decimal point, unless semicolons or the prompts suggest decimal commas."""
    if not undecided or (table.delimiter != ";" and not _use_decimal_commas(prompts)):
        return "."
    # Nobody writes 5,600 for 5.6 beside a plain 18.
    round_marks = {text[-4] for text in undecided.values() if text.endswith("00")}
    if len(round_marks) == 1 and any(text.isdigit() for text in numbers.values()):
        return "," if round_marks == {"."} else "."
    index, text = next(iter(undecided.items()))
    raise table.fault(
        table.rows[index],
        f"the answer '{text}' could be {text[:-4]}{text[-3:]} or {text[:-4]} and {text[-3:]} thousandths. "
        f"Write {text[:-4]}{text[-3:]} for the first, or {text}0 for the second.",
    )


def _use_decimal_commas(prompts: Sequence[str]) -> bool:
    marks = re.findall(r"(?<!\S)\d+([.,])\d\d?(?!\S)", " ".join(prompts[:2000]))
    return marks.count(",") > marks.count(".")
