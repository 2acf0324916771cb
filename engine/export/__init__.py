"""Writing a run out. A format is one file with a `write(store, run, out)`, and one line here."""

from collections.abc import Collection
from typing import TextIO

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.registry import Entry
from bakeoff.engine.store import Store

FORMATS: dict[str, Entry] = {
    name: Entry(name, summary, f"{__name__}.{module}:write")
    for name, module, summary in (
        ("jsonl", "jsonl", "A line per trial."),
        ("json", "archive", "Everything: plan, cases, trials, events and scores."),
        ("db", "database", "The whole run with its marks, for a colleague to import."),
        ("csv", "spreadsheet", "A row per trial, safe to open in a spreadsheet."),
        ("md", "markdown", "The verdict and its tables, in Markdown."),
        ("html", "page", "One page with the verdict, charts and transcripts."),
        ("metrics", "metrics", "A line per trial, with every score's reasoning."),
        ("atif", "atif", "A line of ATIF per trial, for Harbor's tools and for importing again."),
        ("otlp", "otlp", "OpenTelemetry spans, as lines of OTLP JSON."),
    )
}
"""The formats by name. A writer is imported only when it is used."""


def check_format(format: str, known: Collection[str]) -> None:
    if format not in known:
        raise UserError(f"There is no format '{format}'.{suggest(format, known)} Known: {', '.join(known)}.")


def export(store: Store, run: Run, format: str, out: TextIO) -> None:
    """`out` should encode UTF-8."""
    check_format(format, FORMATS)
    FORMATS[format].load()(store, run, out)
