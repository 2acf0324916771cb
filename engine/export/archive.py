"""All that is stored about a run, as one JSON object that is written piece by piece."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from bakeoff.core.experiment import Run
from bakeoff.engine.export.jsonl import records
from bakeoff.engine.export.reproduction import reproduction
from bakeoff.engine.goals import goal_tables_of
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import to_json

_CASES_AT_ONCE = 200


def write(store: Store, run: Run, out: TextIO) -> None:
    out.write(f'{{"run": {_dumped(run)},\n"reproduce": {_dumped(reproduction(run)._asdict())}')
    _write_list(out, "measures", store.scores.measures(run.id).values())
    tables = goal_tables_of(store, [run])
    _write_list(
        out,
        "goal_report",
        (dict(zip(("title", "header", "rows", "notes"), each, strict=False)) for each in tables),
    )
    starts = range(0, run.cases, _CASES_AT_ONCE)
    _write_list(
        out, "cases", (case for at in starts for case in store.runs.cases(run.id, at, _CASES_AT_ONCE))
    )
    _write_list(out, "trials", _trials(store, run))
    out.write("}\n")


def _trials(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    for record in records(store, run):
        trial = store.trials.get(record["trial"])
        yield record | {
            "actors": trial.actors,
            "evidence": trial.evidence,
            "score_details": store.scores.of(trial.id),
            "events": trial.events,
        }


def _write_list(out: TextIO, name: str, items: Iterable[object]) -> None:
    out.write(f',\n"{name}": [')
    for place, item in enumerate(items):
        out.write(("," if place else "") + "\n" + _dumped(item))
    out.write("\n]")


def _dumped(value: object) -> str:
    """In ASCII, like jsonl."""
    return json.dumps(json.loads(to_json(value)))
