"""Reads a table's reference answers. Where one cell is ambiguous, such as 1,234, the rest of its column decides."""

import datetime
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase as LETTERS
from typing import Any, cast

from bakeoff.core.answers.dates import DATE, order_shown
from bakeoff.core.answers.kinds import asks_for_items, kind_of
from bakeoff.core.case import NUMERIC, AnswerType
from bakeoff.core.text import one_line
from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.choices import Options, letters_of, listed_in, place_named
from bakeoff.datasets.fields import filled_in
from bakeoff.datasets.files.cell_formats import Formatted
from bakeoff.datasets.files.table import SPREADSHEET_ERRORS, Table, cell_text, cell_texts
from bakeoff.datasets.layout import Layout
from bakeoff.datasets.references import final_result, normalised

_MISSING = re.compile(r"nan|n/?a|<na>|null|tbd|todo|\\n|[-–—?]+|#+|-?inf(?:inity)?", re.IGNORECASE)
_ACCOUNTING_NEGATIVE = re.compile(r"\([$€£]?[\d.,]+\)|[\d.,]+-")
_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta)
_FEW_LABELS, _MOST_LABELS = 12, 200
_YES_NO_QUESTION = re.compile(
    r"(?:^|[.?!:\n] *)(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have)\b[^.?]*\?"
    r"|\b(?:yes or no|true or false|y/n|t/f)\b",
    re.IGNORECASE,
)
_ASKS_FOR_AMOUNT = re.compile(r"\b(?:how (?:many|much)|total|price|cost|sum|population)\b", re.IGNORECASE)
_ASKS_FOR_DATE = re.compile(
    r"(?:^|[.?!] )when (?:is|was|are|were|did|does|do|will)\b|\b(?:what|which)(?: \w+){,3} date\b",
    re.IGNORECASE,
)
_LETTER = re.compile(r"\(?([A-Za-z])[).]?")
_LETTERED = re.compile(r"(?i:option )?\(?[A-Za-z][).:] |Option [A-Z]$|[A-Z](?:(?:[,;&]| and)? ?[A-Z]){1,5}$")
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
    more: dict[int, dict[str, Any]] = field(default_factory=dict)
    """Further fields of the turn, by row index, for the rows that have any."""

    def add(self, index: int, **fields: Any) -> None:
        self.more.setdefault(index, {}).update(fields)


def answers_of(table: Table, layout: Layout, prompts: Sequence[str], options: Sequence[Options]) -> Answers:
    values = filled_in(layout.answer, table) if layout.answer else [None] * len(prompts)
    texts = cell_texts(values)
    column = layout.settings.get("answertype")
    stated = [text.lower() for text in table.texts(column)] if column else [""] * len(texts)
    alternatives: dict[int, list[str]] = {}
    for index, value in enumerate(values):
        if isinstance(value, Formatted) or texts[index][:1] == "[":
            texts[index], *alternatives[index] = _right_answers(value, prompts[index], stated[index])
    if errors := SPREADSHEET_ERRORS.intersection(texts):
        index = min(map(texts.index, errors))
        raise table.fault(
            table.rows[index], f"the answer is the spreadsheet error {texts[index]}. Fix the formula."
        )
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
    _read_truth_values(answers, prompts, stated)
    _read_codes(answers, prompts, stated)
    _warn_of_day_counts(table, answers, prompts)
    _warn_of_either_or(table, answers)
    _read_dates(answers, values)
    _read_labels(answers)
    _add_alternatives(table, answers, alternatives)
    answers.texts = [normalised(text, kind) for text, kind in zip(answers.texts, answers.kinds, strict=True)]
    _describe(table, answers)
    return answers


def _right_answers(value: Any, prompt: str, stated: str) -> list[str]:
    """The right answers in one cell. A list holds several, unless the prompt asks for a list."""
    if isinstance(value, Formatted):
        # A number is right as it is shown, and also as it is stored.
        numbers = [value.shown] if isinstance(value, _DATE_TYPES) else [value.shown, cell_text(value)]
        form = "{unit}{number}" if value.unit in ("$", "€", "£", "¥", "₹") else "{number} {unit}"
        measures = [form.format(number=number, unit=value.unit) for number in numbers]
        return measures if value.unit and not stated and kind_of(measures[0], "") == "quantity" else numbers
    items = unpacked(value)
    if not isinstance(items, list) or any(isinstance(item, list | dict) for item in items):
        return [cell_text(value)]
    texts = [text for item in items if (text := cell_text(item))]
    quoted = all(isinstance(item, str) for item in items)
    if not quoted and isinstance(value, str):
        return [cell_text(value)]  # `[1, 3]` may be an interval
    if stated in ("list", "set") or (len(texts) > 1 and not stated and asks_for_items(prompt, texts, quoted)):
        plain = not any(re.search("[,;]| and ", text) for text in texts)
        return [
            json.dumps(items, ensure_ascii=False)
            if not (quoted and plain and len(texts) > 2)
            else ", ".join(texts)
        ]
    return texts or [""]


def _add_alternatives(table: Table, answers: Answers, alternatives: Mapping[int, list[str]]) -> None:
    several = []
    for index, texts in alternatives.items():
        distinct = {text.casefold(): text for text in texts}
        distinct.pop(answers.texts[index].casefold(), None)
        if distinct:
            answers.add(index, alternatives=tuple(distinct.values()))
            several.append(index)
    if several:
        table.remarks.append(
            f"Several answers are right in {table.places(several)}, and any one of them passes. "
            "If all of them are needed, add a column answer_type with 'set' or 'list'."
        )


def _read_truth_values(answers: Answers, prompts: Sequence[str], stated: list[str]) -> None:
    """`Y`, `F` and `1` are truth values where the rest of the column or the question says so."""
    column = {text.upper() for text in answers.texts if text} - {"YES", "NO", "TRUE", "FALSE"}
    lettered = column <= {"Y", "N"} or column <= {"T", "F"}
    binary = column <= {"0", "1"} and all(map(_YES_NO_QUESTION.search, prompts))
    for index, text in enumerate(answers.texts):
        if len(text) == 1 and not stated[index] and answers.kinds[index] != "choice":
            asked = text in "YNTFyntf" and _YES_NO_QUESTION.search(prompts[index])
            if lettered or binary or asked:
                answers.kinds[index] = "boolean"


def _read_codes(answers: Answers, prompts: Sequence[str], stated: list[str]) -> None:
    """Beside the code `02134`, `10001` is a code too, unless it answers "How many?"."""
    if "code" not in answers.kinds:
        return
    digits = [index for index, text in enumerate(answers.texts) if text.isdigit() and not stated[index]]
    if len({len(answers.texts[index]) for index in digits}) == 1:
        # Where some padded answers are known to be numbers, all are.
        padded = {answers.kinds[index] for index in digits if answers.texts[index].startswith("0")}
        for index in digits if padded - {"choice"} else ():
            counted = answers.kinds[index] == "number" and _ASKS_FOR_AMOUNT.search(prompts[index])
            if answers.kinds[index] != "choice" and not counted:
                answers.kinds[index] = "number" if "number" in padded else "code"


def _warn_of_day_counts(table: Table, answers: Answers, prompts: Sequence[str]) -> None:
    """A spreadsheet keeps a date as a count of days, and shows that count once the cell loses its format."""
    rows = [
        index
        for index, text in enumerate(answers.texts)
        if len(text) == 5
        and "30000" < text < "55000"
        and text.isdigit()
        and _ASKS_FOR_DATE.search(prompts[index])
    ]
    if rows:
        table.remarks.append(
            f"Warning: a date is asked for in {table.places(rows)}, but the answer is a number such as "
            f"{answers.texts[rows[0]]}. If a spreadsheet made that of a date, format the cell as a date."
        )


def _warn_of_either_or(table: Table, answers: Answers) -> None:
    """`NYC or New York` may be two right answers, and `Trick or Treat` is one."""
    rows = [
        index
        for index, (text, kind) in enumerate(zip(answers.texts, answers.kinds, strict=True))
        if kind == "text" and len(text) < 60 and re.search(r" (?:or|OR|/) |\|", text)
    ]
    if rows:
        table.remarks.append(
            f"Warning: an answer such as '{answers.texts[rows[0]]}' ({table.places(rows)}) counts as one text. "
            'If each part is right alone, write a list: ["one", "other"].'
        )


def _read_dates(answers: Answers, values: list[Any]) -> None:
    """A cell's format, or a date such as 13/5/2024 anywhere in the column, says whether the day comes first."""
    if "date" not in answers.kinds:
        return
    dates = {at: DATE.search(answers.texts[at]) for at, kind in enumerate(answers.kinds) if kind == "date"}
    shown = {order_shown(written) for written in dates.values() if written} - {None}
    common = shown.pop() if len(shown) == 1 else None
    for index in dates:
        if order := getattr(values[index], "date_order", None) or common:
            answers.add(index, date_order=order)


def _read_labels(answers: Answers) -> None:
    """In a column of a few labels that come again and again, another label is wrong however close it is.

    Among many labels, each case keeps only those that resemble its own.
    """
    rows = [index for index, kind in enumerate(answers.kinds) if kind == "text" and answers.texts[index]]
    labels = {answers.texts[index] for index in rows}
    if not 1 < len(labels) <= min(len(rows) // 2, _MOST_LABELS):
        return
    words = {label: {word[:4] for word in re.findall(r"[^\W_]+", label.casefold())} for label in labels}
    few = len(labels) <= _FEW_LABELS
    close = {
        one: tuple(sorted(other for other in labels - {one} if few or words[one] & words[other]))
        for one in labels
    }
    for index in rows:
        if others := close[answers.texts[index]]:
            answers.add(index, wrong_answers=others)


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
        elif answers.kinds[index] not in NUMERIC and stated[index] in ("", "choice") and text:
            match = _LETTER.fullmatch(text)
            listed = listed_in(prompts[index]) if match or _LETTERED.match(text) else ()
            if listed and not match:
                if (place := place_named(text, Options(listed))) is not None:
                    match = _LETTER.fullmatch(LETTERS[place])
                elif not stated[index] and {*(picked := re.sub(r"[,;& ]|and", "", text))} <= {
                    *LETTERS[: len(listed)]
                }:
                    ordered = answers.kinds[index] == "list"
                    answers.texts[index], answers.kinds[index] = (
                        ", ".join(picked),
                        "list" if ordered else "set",
                    )
            bracketed = text[0] == "(" and "(A)" in prompts[index] and text in prompts[index]
            if match and (stated[index] or bracketed or ord(match[1].upper()) - ord("A") < len(listed)):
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
    numeric = sum(map(kinds.count, NUMERIC)) * 2 >= len(kinds)
    formulas = "symbolic" in kinds
    written = {}
    for index, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
        if kind == "number" and text.isdigit():
            written[index] = text
            continue
        if (
            stated[index] in NUMERIC
            and text
            and kind_of(text.lstrip("0") or "0", prompts[index]) not in NUMERIC
        ):
            raise table.fault(
                table.rows[index], f"'{one_line(text, 40)}' is no number. Change its answer_type."
            )
        guessed = numeric and not stated[index] and kind != "choice" and not _is_point(text, prompts[index])
        if guessed and (cause := _why_suspect(text, values[index])):
            raise table.fault(
                table.rows[index],
                f"{cause}, or add a column answer_type with 'text' if it is meant as it stands.",
            )
        if formulas and not stated[index] and kind == "number" and re.fullmatch(r"-?[1-9]\d*,\d\d?", text):
            kinds[index] = "symbolic"  # among formulas, 1,2 is a list of solutions
        elif kind in NUMERIC and type(values[index]) is str:
            written[index] = text
    for index, text in _with_decimal_points(table, written, prompts).items():
        texts[index] = text


def _is_point(text: str, prompt: str) -> bool:
    """Whether `(2,3)` is a pair of numbers. `(1,250)` may be how accountants write a loss."""
    if not re.fullmatch(r"\([\d.]+(?:,[\d.]+)+\)", text):
        return False
    like_money = re.fullmatch(r"\([\d.]+(?:,\d{3})*,(?:\d{3}(?:\.\d+)?|\d\d)\)", text)
    return not like_money or bool(
        re.search(r"(?i)\$.*\$|point|pair|coordinate|interval|vertex|triple", prompt)
    )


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
