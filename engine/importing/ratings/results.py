"""Reading the result files of mas-evaluation, one for each trial, as a table of scores."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bakeoff.core.errors import UserError
from bakeoff.core.text import encodable, listed
from bakeoff.datasets.files.read import read_file
from bakeoff.datasets.files.table import Document, Row, Table
from bakeoff.datasets.logs.shapes import dig, dig_text

_METRIC = re.compile(r"metric_(\d)_(\d)_")
_VALUES = ("score", "overall_score", "success_rate", "success", "loop_detected")
"""Where a metric keeps its value. M1.2 and M3.3 have none of these, and are not scores on our scales."""


class Results(NamedTuple):
    table: Table
    folder: str
    judges: list[str]

    def judge(self) -> str:
        if len(self.judges) > 1:
            raise UserError(
                f"These results are of different judges: {listed(self.judges)}. Import each judge's by themselves."
            )
        return next(iter(self.judges), self.folder)


def read_results(paths: Sequence[Path]) -> Results | None:
    """The results in these files, folders or patterns. None for a single file of another kind."""
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    rows, judges = [], dict[str | None, None]()
    for number, file in enumerate(files, 1):
        if (result := _result(file)) is None:
            if files == list(paths) and len(files) == 1:
                return None
            raise UserError(f"{file} is no result file of mas-evaluation. Import other tables one at a time.")
        rows.append(Row(number, _cells(result), f" ({file.name})"))
        judges[dig_text(result, "meta", "llm_judge_model")] = None
    folder = Path(os.path.commonpath([file.absolute().parent for file in files]))
    columns = list(dict.fromkeys(column for row in rows for column in row.cells))
    table = Table(str(folder), columns, rows, unit="file")
    return Results(table, encodable(folder.name), [each for each in judges if each])


def _files(path: Path) -> list[Path]:
    if os.path.isdir(path):
        return sorted(path.glob("eval_*.json")) or [path]
    return [path] if os.path.exists(path) else sorted(map(Path, glob.glob(str(path)))) or [path]


def _result(file: Path) -> dict[str, Any] | None:
    # A pipe can be read only once, and that is left to the reader of tables.
    if ".json" not in file.suffixes and os.path.exists(file) and not os.path.isdir(file):
        return None
    content = read_file(file, lambda _: False)
    value = content.value if isinstance(content, Document) else None
    return value if isinstance(value, dict) and "meta" in value and any(map(_METRIC.match, value)) else None


def _cells(result: dict[str, Any]) -> dict[str, Any]:
    cells = {"task_id": dig(result, "meta", "task"), "agent": dig(result, "meta", "agent")}
    for name, metric in result.items():
        # A metric that does not apply is a remark, and a strategy without a plan has nothing to rate.
        if (found := _METRIC.match(name)) and isinstance(metric, dict) and metric.get("plan_found", True):
            for value in [metric[key] for key in _VALUES if key in metric][:1]:
                cells[f"M{found[1]}.{found[2]}"] = int(value) if isinstance(value, bool) else value
    return cells
