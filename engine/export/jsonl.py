"""A line of JSON per trial. Its fields are a promise: add to them, never change one."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from bakeoff.core.experiment import Run
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

FIELDS = (
    *("run", "case", "prompt", "contender", "agent", "model", "repeat", "status", "answer", "extracted"),
    *("expected", "correct", "cause", "problem", "model_calls", "tool_calls", "tokens_in", "tokens_out"),
    *("cost_usd", "seconds", "first_token", "waited", "retries", "seed", "started", "source", "trial"),
    *("labels", "scores", "primary", "mark", "note"),
)


def score_names(store: Store, run: Run) -> list[str]:
    names = [name for name, measure in store.scores.measures(run.id).items() if measure.unit != "category"]
    return [*names, *(f"{name}@{judge}" for name, judge in _multi_judge_scores(store, run))]


def _multi_judge_scores(store: Store, run: Run) -> list[tuple[str, str]]:
    """Pairs of score name and judge, for the scores that several judges gave or tried to give."""
    given = store.scores.judges(run.id)
    judges = Counter(name for name, _ in given)
    hidden = store.scores.superseded_judges(run.id) if given else []
    return [(name, judge) for name, judge in given if judges[name] > 1 or (name, judge) in hidden]


def records(store: Store, run: Run) -> Iterator[dict[str, Any]]:
    """Each trial's FIELDS, one at a time, in the order of the cases."""
    contenders = {each.label: {"agent": each.agent, "model": each.model} for each in run.contenders}
    unscored = dict.fromkeys(score_names(store, run))
    pairs = _multi_judge_scores(store, run)
    trials = list(store.trials.ids(Filter(runs=(run.id,)))) if pairs else []
    by_judge = {f"{name}@{judge}": store.figures.judged(trials, name, judge) for name, judge in pairs}
    marks = store.marks.in_run(run.id)
    for line in store.figures.export_rows(run.id):
        correct = line["scores"].get("correct")
        judged = {name: own.get(line["trial"]) for name, own in by_judge.items()}
        fields = {
            **line,
            **contenders.get(line["contender"], {}),
            "run": run.id,
            "primary": run.primary,
            **(
                {"mark": mark.word or None, "note": mark.note or None}
                if (mark := marks.get(line["trial"]))
                else {}
            ),
            "correct": None if correct is None else correct == 1,
            "scores": unscored | line["scores"] | judged,
        }
        yield {name: fields.get(name) for name in FIELDS}


def write(store: Store, run: Run, out: TextIO) -> None:
    # Only ASCII, so that no character of a reply can end a line for some reader or drive a terminal.
    out.writelines(json.dumps(record) + "\n" for record in records(store, run))
