"""Whether a column writes 1,234.5 or 1.234,5. One value may not tell, so the whole column decides."""

import re
from collections.abc import Mapping, Sequence

from bakeoff.datasets.files.table import Table

_DIGITS = re.compile(r"[^\d.,]{0,4}(\d[\d \xa0\u202f'’]*[.,][\d.,]*\d)[^\d.,]*\.?")
_OPEN = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TELLING = {
    ".": re.compile(r"[^.,]+\.\d+|[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?"),
    ",": re.compile(r"[^.,]+,\d+|[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?"),
}


def with_points(table: Table, numbers: Mapping[int, str], prompts: Sequence[str]) -> dict[int, str]:
    """By row index, those numbers that have separators, with a decimal point and no others."""
    marked = ((index, text) for index, text in numbers.items() if "." in text or "," in text)
    digits = {index: match[1] for index, text in marked if (match := _DIGITS.fullmatch(text))}
    undecided = [index for index, text in digits.items() if _OPEN.fullmatch(text)]
    shown: dict[str, int] = {}
    for index in sorted(digits.keys() - set(undecided)):
        for mark, pattern in _TELLING.items():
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
    mark = (
        next(iter(shown))
        if shown
        else _guessed(table, {at: digits[at] for at in undecided}, numbers, prompts)
    )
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


def _guessed(
    table: Table, undecided: dict[int, str], numbers: Mapping[int, str], prompts: Sequence[str]
) -> str:
    """The point, unless the file gives a reason for doubt."""
    if not undecided or (table.delimiter != ";" and not _write_commas(prompts)):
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


def _write_commas(prompts: Sequence[str]) -> bool:
    marks = re.findall(r"(?<!\S)\d+([.,])\d\d?(?!\S)", " ".join(prompts[:2000]))
    return marks.count(",") > marks.count(".")
