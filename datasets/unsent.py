"""Warnings on columns that look like a part of the task, but are labels and so never reach the agent."""

import re
from collections.abc import Iterator, Sequence

from bakeoff.datasets.fields import columns_in
from bakeoff.datasets.files.table import Table, cell_text, quoted
from bakeoff.datasets.layout import Layout
from bakeoff.datasets.names import is_for, plain

_SAMPLE = 200
# Advice to send one of these would put the answer into the prompt.
_GIVES_AWAY = re.compile(
    "solution|explanation|rationale|reasoning|answer|response|output|expected|reference|completion|truth|"
    "correct|target|gold|supporting|evidence|annotator|feedback|toolscalled"
)
_ATTACHMENT = re.compile(
    r"(?:input|attached)?(?:file|attachment|image|img|picture|figure|audio|video|pdf)s?(?:name|path|url)?s?\d?"
)
_INPUT = re.compile(r"(?:inputs?|vars|context)\.", re.IGNORECASE)


def unsent_warnings(table: Table, layout: Layout, prompts: Sequence[str]) -> Iterator[str]:
    asked = [*zip(table.rows[:_SAMPLE], prompts, strict=False)]
    parts, files = [], []
    for column in layout.labels:
        name = plain(column)
        if _GIVES_AWAY.search(name) or is_for(column, "answer") or column.startswith("labels."):
            continue
        cells = [(text, prompt) for row, prompt in asked if (text := cell_text(row.cells.get(column)))]
        texts = [text for text, prompt in cells if text not in prompt]
        if _ATTACHMENT.fullmatch(name):
            files += [column] * (not table.is_empty(column))
        elif texts and (
            column in table.variables
            or _INPUT.match(column)
            or sum(map(_is_prose, texts)) * 2 > len(cells)
            or any(_has_placeholder(prompt, name) for _, prompt in cells)
        ):
            parts.append(column)
    if parts:
        sent = [column for part in layout.prompt for column in columns_in(part)]
        template = " ".join(f"{{{column}}}" for column in (parts[0], *sent))
        yield (
            f"Warning: the agent does not see the text in {quoted(parts)}. If it is part of the task, "
            f"say so: --prompt-field '{template}'."
        )
    if files:
        rows = [at for at, text in enumerate(table.texts(files[0])) if text]
        yield (
            f"Warning: {quoted(files)} names a file in {table.places(rows)}, and no file is sent. If the task "
            "needs it, put its text in the prompt, or offer a --tool that reads it."
        )


def _is_prose(text: str) -> bool:
    # An address or a path has many words too, but no space.
    return (" " in text and len(re.findall(r"[^\W\d]{2,}", text[:200])) > 4) or "。" in text


def _has_placeholder(prompt: str, name: str) -> bool:
    """Whether the prompt has `{city}` for a column `City`, or `number0` for a column `Numbers`."""
    stem = re.escape(name.removesuffix("s"))
    return len(name) > 2 and bool(
        re.search(rf"\b{stem}0\b|\{{ *{stem}s? *\}}", prompt.replace("_", ""), re.I)
    )
