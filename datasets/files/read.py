"""Reading a file of any supported format. Its content tells the format; its name only breaks ties."""

import re
from pathlib import Path

from bakeoff.core.decoding import decode, read_bytes
from bakeoff.core.errors import UserError
from bakeoff.datasets.files import header, records
from bakeoff.datasets.files.delimited import read_delimited
from bakeoff.datasets.files.json_text import looks_like_json, read_json
from bakeoff.datasets.files.table import Document, Grid, Known, Table

_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "is an old or password-protected Office file. Save it as plain xlsx or CSV.",
    b"PAR1\x15": "is a Parquet file. Put hf: before its name, or save it as JSON Lines.",
    b"%PDF-": "is a PDF. Save the table as CSV or xlsx.",
    b"<?xml": "is XML. Save the table as CSV or xlsx.",
    b"<!DOCTYPE": "is a web page. Download the raw file instead.",
    b"<!doctype": "is a web page. Download the raw file instead.",
    b"version https://git-lfs": "is only a Git LFS pointer. Fetch the file with: git lfs pull",
}
_YAML_START = re.compile(r"(?:\s*+#.*\n)*+\s*+(?:%YAML|---\s|-\s|[^\n,;\t]+:\s)")
_YAML_STRUCTURE = re.compile(r"""^(?:---$| *+- +\S| ++[\w"' -]+:\s)""", re.MULTILINE)
_FENCE = re.compile(r"\s*+```[\w ]*\n(.*\n)```\s*", re.DOTALL)


def read_table(path: Path, known: Known, sheet: str | None = None) -> Table:
    """The rows of a file with their numbers. `known` tells the column names that the caller expects."""
    return as_table(read_file(path, known, sheet), known)


def as_table(content: Grid | Document, known: Known, headerless: bool = False) -> Table:
    """`headerless` says that the first row is data, where the content leaves that open."""
    if isinstance(content, Grid):
        return header.to_table(content, known, headerless)
    return records.to_table(content, known, headerless)


def read_file(
    path: Path, known: Known, sheet: str | None = None, encoding: str | None = None
) -> Grid | Document:
    source = str(path)
    data = read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        from bakeoff.datasets.files.workbook import read_workbook

        return read_workbook(data, source, known, sheet)
    if sheet is not None:
        raise UserError(f"{source} is no workbook, so it has no sheet '{sheet}'. Leave out '#{sheet}'.")
    for start, complaint in _UNSUPPORTED.items():
        if data.startswith(start):
            raise UserError(f"{source} {complaint}")
    decoded = decode(data, source, encoding)
    del data  # a large file should not be in memory three times
    if not decoded.text or decoded.text.isspace():
        raise UserError(f"{source} is empty.")
    # Text copied from a chat keeps its fence. An empty line in its place keeps the numbers of the rest.
    fenced = _FENCE.fullmatch(decoded.text)
    text = f"\n{fenced[1]}" if fenced else decoded.text
    content = _parse(text, source, known, {suffix.lower() for suffix in path.suffixes})
    content.remarks[0] += f" {decoded.remark()}"
    return content


def _parse(text: str, source: str, known: Known, suffixes: set[str]) -> Grid | Document:
    named_yaml = bool(suffixes & {".yaml", ".yml"})
    named_json = bool(suffixes & {".json", ".jsonl", ".ndjson"})
    if looks_like_json(text) or (named_json and re.match(r"\s*+[\[{]", text)):
        try:
            return read_json(text, source)
        except UserError:
            if not named_yaml:
                raise
    elif not (named_yaml or (_YAML_START.match(text) and _YAML_STRUCTURE.search(text[:20_000]))):
        return read_delimited(text, source, known)
    from bakeoff.datasets.files.yaml_text import read_yaml

    try:
        document = read_yaml(text, source)
    except UserError:
        # A title such as "Exported: Monday" above a table looks like YAML at first.
        grid = read_delimited(text, source, known) if not named_yaml else None
        if grid is None or not any(sum(map(known, cells)) > 1 for _, cells in grid.rows[:50]):
            raise
        return grid
    return document if isinstance(document.value, dict | list) else read_delimited(text, source, known)
