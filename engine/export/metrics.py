"""One JSON object per trial: what it was, and every score with its reasoning."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from bakeoff.core.experiment import Run
from bakeoff.core.score import Score
from bakeoff.engine.export.jsonl import records
from bakeoff.engine.store import Store
from bakeoff.scoring.metrics import IDS

_META = (
    "run",
    "trial",
    "case",
    "contender",
    "agent",
    "model",
    "repeat",
    "status",
    "started",
    "source",
    "labels",
)
_RESOURCES = ("cost_usd", "tokens_in", "tokens_out", "seconds", "model_calls", "tool_calls")


def _objects(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    absent = f"It was not computed. Run: bakeoff score {run.id} --scorer metrics --judge MODEL"
    for record in records(store, run):
        scores = store.scores.of(record["trial"])
        reason = "There is no combined score."
        spent = {name: record[name] for name in _RESOURCES}
        scores["resources"] = Score(name="resources", state="not_applicable", reason=reason, details=spent)
        metrics = {
            name: {"id": id} | _written(scores.pop(name, Score.unscored(name, absent)))
            for id, name in IDS.items()
        }
        yield {
            "meta": {name: record[name] for name in _META},
            "metrics": metrics,
            "other_scores": {name: _written(score) for name, score in scores.items()},
        }


def _written(score: Score) -> dict[str, Any]:
    rest = score.model_dump(mode="json", exclude={"name", "value", "reason"})
    return {"score": score.value, "reasoning": score.reason} | rest


def write(store: Store, run: Run, out: TextIO) -> None:
    out.writelines(json.dumps(each) + "\n" for each in _objects(store, run))


def files(store: Store, run: Run) -> Iterator[tuple[str, str]]:
    """A file name and its text for each trial. The trial's id keeps the simplified names unique."""
    for each in _objects(store, run):
        parts = (re.sub(r"[^A-Za-z0-9_.-]+", "_", each["meta"][name])[:80] for name in ("contender", "case"))
        yield f"{run.id}-{each['meta']['trial']}-{'-'.join(parts)}.json", json.dumps(each, indent=2) + "\n"
