"""A row of CSV per trial, in which no text can pass for a formula."""

import csv
import re
from typing import TextIO

from bakeoff.core.experiment import Run
from bakeoff.core.text import literal
from bakeoff.engine.export.jsonl import FIELDS, records, score_names
from bakeoff.engine.store import Store

_REVIEW = ("mark", "note")
_FORMULA = re.compile(r"\t|[\s\ufeff]*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?")


def write(store: Store, run: Run, out: TextIO) -> None:
    plain = [name for name in FIELDS if name not in ("labels", "scores", "primary", *_REVIEW)]
    labels, scores = store.figures.label_names(run.id), score_names(store, run)
    review = _REVIEW if store.marks.in_run(run.id) else ()
    writer = csv.writer(out, lineterminator="\n")
    header = [*plain, *(f"label:{name}" for name in labels), *(f"score:{name}" for name in scores), *review]
    writer.writerow(map(_cell, header))
    for record in records(store, run):
        own = [
            *map(record["labels"].get, labels),
            *map(record["scores"].get, scores),
            *map(record.get, review),
        ]
        writer.writerow(map(_cell, [*map(record.get, plain), *own]))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = literal(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
