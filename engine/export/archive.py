"""All that is stored about a run, as one JSON object that is written piece by piece."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from bakeoff.core.experiment import Run
from bakeoff.core.family import families
from bakeoff.core.report import Block, Table, toned
from bakeoff.engine.analysis.family_reports import family_report
from bakeoff.engine.export import markdown
from bakeoff.engine.export.jsonl import records
from bakeoff.engine.export.report import reproduction
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import to_json
from bakeoff.engine.store.marks import PERSON

_CASES_AT_ONCE = 200


def write(store: Store, run: Run, out: TextIO) -> None:
    out.write(f'{{"run": {_dumped(run)},\n"reproduce": {_dumped(reproduction(run)._asdict())}')
    _write_list(out, "measures", store.scores.measures(run.id).values())
    for family in (family for family in families() if family.report):
        _write_list(out, f"{family.name}_report", map(_as_table, family_report(store, family, [run])))
    starts = range(0, run.cases, _CASES_AT_ONCE)
    _write_list(
        out, "cases", (case for at in starts for case in store.runs.cases(run.id, at, _CASES_AT_ONCE))
    )
    _write_list(out, "trials", _trials(store, run))
    out.write("}\n")


def _as_table(block: Block) -> dict[str, Any]:
    """Every entry of a report has a table's fields. Any other block becomes a note, in Markdown."""
    table = block if isinstance(block, Table) else Table("", (), (), [markdown.render([block]).strip()])
    rows = [[toned(cell)[0] for cell in row] for row in table.rows]
    return {"title": table.title, "header": table.header, "rows": rows, "notes": table.notes}


def _trials(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    for record in records(store, run):
        trial = store.trials.get(record["trial"])
        scores = store.scores.of(trial.id)
        outranked = {name for name, score in scores.items() if score.scorer == PERSON}
        unmarked = store.scores.unmarked(trial.id) if outranked else {}
        yield record | {
            "retry_seconds": trial.retry_seconds,
            "actors": trial.actors,
            "evidence": trial.evidence,
            "score_details": scores,
            "marks": store.marks.history(trial.id),
            "outranked_scores": {name: score for name, score in unmarked.items() if name in outranked},
            "events": trial.events,
        }


def _write_list(out: TextIO, name: str, items: Iterable[object]) -> None:
    out.write(f",\n{json.dumps(name)}: [")
    for place, item in enumerate(items):
        out.write(("," if place else "") + "\n" + _dumped(item))
    out.write("\n]")


def _dumped(value: object) -> str:
    """JSON in ASCII only, as in the jsonl export."""
    return json.dumps(json.loads(to_json(value)))
