"""The ids and labels of a table's cases."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from bakeoff.core.text import one_line
from bakeoff.datasets.files.table import Table, cell_text, quoted

_FEW = 50
"""A column with no more values than this is a set of categories."""
_COMMENTARY = re.compile("solution|explanation|rationale|reasoning|answer|response", re.IGNORECASE)


def ids_of(table: Table, column: str | None, starts: Sequence[int]) -> list[str]:
    """For the rows at `starts`. Without a column of ids, the cases are numbered."""
    if column is None:
        return [str(number) for number in range(1, len(starts) + 1)]
    texts = table.texts(column)
    if all(re.fullmatch(r"\d+\.0", text) for text in texts if text):
        texts = [text.removesuffix(".0") for text in texts]  # pandas, for whole numbers with a gap
    if missing := [index for index in starts if not texts[index]]:
        table.remarks.append(f"Without an id, and so named by their place: {table.places(missing)}.")
    first: dict[str, int] = {}
    for index in starts:
        id = texts[index] or f"{table.unit}-{table.rows[index].number}"
        if first.setdefault(id, index) != index:
            raise table.fault(
                table.rows[index],
                f"the id '{one_line(id, 40)}' is already used in {table.places([first[id]])}. "
                f"Give each case its own, or rename the column '{column}' to make it a label.",
            )
    return list(first)


def labels_of(table: Table, columns: Sequence[str]) -> dict[str, list[str]]:
    """A value for each row, by the label's name. Names are in lower case, so that two files share them."""
    short = [re.sub(r"^(?:metadata|meta|labels)\.", "", column.strip().lower()) for column in columns]
    times = Counter(short)
    labels = {}
    for column, name in zip(columns, short, strict=True):
        texts = table.texts(column)
        if any(texts):
            labels[name if times[name] == 1 else column] = _unified(table, column, texts)
    return labels


def _unified(table: Table, column: str, texts: list[str]) -> list[str]:
    """`Hard`, `hard` and `hard.` would be three groups, each too small. The commonest spelling is kept."""
    counts = Counter(texts)
    spellings: dict[str, str] = {}
    kept = {}
    for text, _ in counts.most_common():
        kept[text] = unicodedata.normalize("NFC", text)
        if len(counts) <= _FEW and 2 < len(text) < 40:
            key = unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
            if spellings.setdefault(key, kept[text]) != kept[text]:
                table.remarks.append(f"In '{column}', '{text}' is counted as '{spellings[key]}'.")
            kept[text] = spellings[key]
    return [kept[text] for text in texts]


def running_text(table: Table, columns: Sequence[str], prompt: Sequence[str]) -> list[str]:
    """A remark on labels that read like a part of the task, which the agent would then never see."""
    prose = []
    for column in itertools.filterfalse(_COMMENTARY.search, columns):
        texts = [text for row in table.rows[:200] if (text := cell_text(row.cells.get(column)))]
        sentences = sum(len(re.findall(r"[^\W\d]{2,}", text[:200])) > 4 or "。" in text for text in texts)
        if sentences * 2 > len(texts):
            prose.append(column)
    if not prose:
        return []
    template = " ".join(f"{{{column}}}" for column in (prose[0], *prompt))
    return [
        f"The agent does not see the text in {quoted(prose)}. If it is part of the task, "
        f"say so: --prompt-field '{template}'."
    ]
