"""Stored runs with chosen results, without running anything."""

from bakeoff.core.case import Case
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import ModelSpec
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import COUNTED, Contender, Trial

MEASURES = (
    Measure(name="correct"),
    Measure(name="quality"),
    Measure(name="waste", unit="tokens", better="lower"),
    Measure(name="steps", unit="count", better=None),
    Measure(name="cause", unit="category", better=None),
    Measure(name="revisions", unit="category", better=None),
)


def case(number, **fields):
    return Case(
        **{"id": f"c{number}", "prompt": f"What is {number} + 1?", "expected": str(number + 1)} | fields
    )


def stage(store, results, *, score="correct", cases=None, spend=None, experiment=None, **fields):
    """`results` has a list for each label, with an attempt for each case, or a tuple of them for repeats.

    An attempt is a score's value, a status, None for one that never began, or a dict of `value`,
    `cause`, `canonical`, `revisions`, further `scores` and any fields of the trial.
    """
    results = {
        label: [each if isinstance(each, tuple) else (each,) for each in own]
        for label, own in results.items()
    }
    cases = cases or [case(number) for number in range(max(map(len, results.values())))]
    repeats = max((len(each) for own in results.values() for each in own), default=1)
    models = {"main": ModelSpec(provider="ollama", name="tiny")}
    defaults = {
        "created": f"2030-01-01T00:00:{len(store.runs.all()):02}",
        "dataset": "sums",
        "state": "done",
        "primary": score,
        "contenders": [Contender(label=label, agent=label, models=models) for label in results],
        "experiment": Experiment(agents=tuple(results), repeats=repeats, **experiment or {}),
    }
    with store.connection.transaction():
        run = store.runs.add(Run(**defaults | fields), cases)
        store.scores.declare(run.id, MEASURES)
        for label, own in results.items():
            for task, attempts in zip(cases, own, strict=False):
                for repeat, attempt in enumerate(attempts):
                    if attempt is not None:
                        place = {"run": run.id, "case": task.id, "contender": label, "repeat": repeat}
                        _add(store, place | (spend or {}).get(label, {}), attempt, score)
    return run


def _add(store, place, attempt, name):
    if not isinstance(attempt, dict):
        attempt = {"status": attempt, "value": 0} if isinstance(attempt, str) else {"value": attempt}
    fields = {"status": "ok", "tokens_in": 60, "tokens_out": 40, "seconds": 1.0} | place | attempt
    value, scores = fields.pop("value"), list(fields.pop("scores", ()))
    details = {"canonical": fields.pop("canonical")} if "canonical" in fields else {}
    state = "unscored" if value is None else "scored"
    scores.append(Score(name=name, state=state, value=value, details=details, scorer="answer", version="1"))
    if cause := fields.pop("cause", None):
        scores.append(Score(name="cause", label=cause))
    if revisions := fields.pop("revisions", None):
        scores.append(Score(name="revisions", label="fixed", details=revisions))
    trial = store.trials.add(Trial(**fields))
    if trial.status in COUNTED:
        store.scores.add(trial.id, scores)


def duel(both=0, only_a=0, only_b=0, neither=0):
    """Results for `a` and `b` with these numbers of cases right."""
    return {
        "a": [1] * (both + only_a) + [0] * (only_b + neither),
        "b": [1] * both + [0] * only_a + [1] * only_b + [0] * neither,
    }
