"""The prompt of each row, from one column or several."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from bakeoff.datasets.fields import Template, columns_in, filled_in
from bakeoff.datasets.files.table import Row, Table, cell_texts, quoted

SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!")
)


def prompts_of(table: Table, parts: Sequence[Template]) -> list[str]:
    columns = [_texts(table, filled_in(part, table)) for part in parts]
    names = [column for part in parts for column in columns_in(part)]
    # An instruction is a task by itself, but a passage without its question is half of one.
    needed = columns[-1:] if not any("instruction" in name.lower() for name in names[:-1]) else columns
    for row, texts in zip(table.rows, zip(*needed, strict=True), strict=True):
        if not any(texts):
            raise table.fault(
                row, f"the prompt ({quoted(names[-1:])}) is empty. Fill it in, or remove the row."
            )
    if len(columns) == 1:
        return columns[0]
    return [_joined(texts) for texts in zip(*columns, strict=True)]


def _joined(texts: Sequence[str]) -> str:
    prompt = ""
    for text in filter(None, texts):
        # A problem is often split in mid-sentence: "If he had 4 at the start" + "How much is left?"
        flows = "\n" not in prompt + text and len(prompt) < 600 and text.endswith("?")
        prompt = f"{prompt}{' ' if flows else chr(10) * 2}{text}" if prompt else text
    return prompt


def _texts(table: Table, values: list[Any]) -> list[str]:
    if list in set(map(type, values)):
        pairs = zip(values, table.rows, strict=True)
        values = [_from_messages(one, table, row) if isinstance(one, list) else one for one, row in pairs]
    texts = cell_texts(values)
    for text, row in zip(texts, table.rows, strict=True):
        if text[:1] == "#" and text in SPREADSHEET_ERRORS:
            raise table.fault(
                row,
                f"the prompt is the spreadsheet error {text}. Mend the formula, or type ' before the text.",
            )
    return [unicodedata.normalize("NFC", text) for text in texts]


def _from_messages(messages: list[Any], table: Table, row: Row) -> str:
    texts = []
    for message in messages:
        content = message.get("content") if isinstance(message, dict) else message
        if not isinstance(content, str):
            raise table.fault(row, "the prompt is a list, and not all of it is text. Write it as text.")
        if isinstance(message, dict) and message.get("role") not in ("system", "developer", "user", "human"):
            raise table.fault(
                row,
                "the prompt holds messages that are not the user's, which could give the answer away. "
                "Write it as text, or as 'turns', each with a prompt and an answer.",
            )
        texts.append(content.strip())
    return "\n\n".join(texts)
