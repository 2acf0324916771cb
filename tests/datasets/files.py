"""Writing a file into the test's own folder, and loading it."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load


def loaded(content, name="cases", **selection):
    """Text and bytes are written as they are, anything else as JSON. The name gives no hint of the format."""
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(Selection(datasets=(name,), **selection))


def refusal(content, name="cases", **selection):
    with pytest.raises(UserError) as caught:
        loaded(content, name, **selection)
    return str(caught.value)


def pairs(content, name="cases", **selection):
    return [(case.prompt, case.expected) for case in loaded(content, name, **selection).cases]


def remarks(content, name="cases", **selection):
    return " ".join(loaded(content, name, **selection).remarks)


def as_csv(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(content := io.BytesIO())
    return content.getvalue()
