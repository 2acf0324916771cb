"""Inspect AI: an evaluation's log, with a trial for each sample and epoch."""

import math
import re
from collections.abc import Iterator
from typing import Any

from pydantic import Field, StrictInt

from bakeoff.core.case import AnswerType, Case
from bakeoff.core.errors import UserError
from bakeoff.core.record import fingerprint
from bakeoff.core.score import Measure, Score
from bakeoff.core.secrets import is_secret
from bakeoff.core.text import one_line
from bakeoff.datasets.logs.endings import FINISHED, Ending
from bakeoff.datasets.logs.inspect_events import Event, Message, ModelUsage, Reader, attached
from bakeoff.datasets.logs.log import Log, Place, contender, hashed_id, is_swe_bench_id
from bakeoff.datasets.logs.script import Scope
from bakeoff.datasets.logs.shapes import Amount, Count, Shape, dig, dig_text

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_LONGEST_LABEL = 60


class _Score(Shape):
    value: Any
    explanation: str | None = None


class _Limit(Shape):
    type: str


class _Sample(Shape):
    id: str | StrictInt
    epoch: Count = Field(ge=1)
    uuid: str | None = None
    input: str | list[Message]
    target: str | list[str] = ""
    choices: list[str] | None = None
    messages: list[Message]
    events: list[Event] = Field(default_factory=list)
    attachments: dict[str, str] = Field(default_factory=dict)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, ModelUsage] = Field(default_factory=dict)
    total_time: Amount | None = None
    working_time: Amount | None = None
    error: dict[str, Any] | None = None
    limit: _Limit | None = None


class _Eval(Shape):
    task: str
    model: str
    run_id: str | None = None


class _Part(Shape):
    eval: _Eval
    sample: _Sample


def detect(value: Any) -> bool:
    return isinstance(dig(value, "eval"), dict) and "task" in value["eval"] and "version" in value


def split(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    samples = dig(value, "samples")
    if not isinstance(samples, list) or not samples:
        raise UserError(f"{place} holds no samples. Inspect leaves them out with --no-log-samples.")
    for number, sample in enumerate(samples, 1):
        yield value | {"sample": sample}, place if len(samples) == 1 else place.within(f"sample {number}")


def read(value: Any, place: Place) -> Log:
    raw = value["sample"]
    if isinstance(attachments := dig(raw, "attachments"), dict):
        raw = raw | {name: attached(raw[name], attachments) for name in ("input", "messages") if name in raw}
    part = _Part.model_validate(value | {"sample": raw})
    sample, pool = part.sample, dig(raw, "events_data", "messages")
    reader = _events(sample, pool if isinstance(pool, list) else [])
    graded = [score.value for score in (sample.scores or {}).values()]
    verdict = graded[0] if len(graded) == 1 and isinstance(graded[0], str | bool) else None
    outcome = {"C": True, "I": False, True: True, False: False, None: None}.get(verdict)
    worked = sample.total_time if sample.working_time is None else sample.working_time
    trial = reader.script.trial(
        _ending(sample),
        answer=dig_text(raw, "output", "completion"),
        outcome=outcome,
        seconds=worked,
        waited=max(0, round(sample.total_time - worked, 3)) if sample.total_time and worked else None,
        **_spent(sample, reader),
    )
    scores, steps = dict(_scores(sample)), dig(value, "plan", "steps")
    solvers = [dig(step, "solver") for step in steps] if isinstance(steps, list) else None
    setup = (solvers, dig(value, "plan", "config", "temperature"), dig(value, "eval", "task_args"))
    several = "its samples have several scores, so none is the outcome. Compare by one of them with --score."
    return Log(
        # A sample keeps its uuid when the log is scored again, converted or retried.
        fingerprint=fingerprint(sample.uuid or (part.eval.run_id, raw["messages"]), sample.id, sample.epoch),
        case=_case(sample, part.eval.task),
        firm_task=True,
        contender=contender("inspect", part.eval.model, *setup),
        trial=trial.model_copy(update={"repeat": sample.epoch - 1}),
        scores=tuple(scores.values()),
        measures=tuple(scores),
        remarks=(several,) if len(graded) > 1 else (),
        config=[value["eval"], value.get("plan")],
    )


def _events(sample: _Sample, pool: list[Any]) -> Reader:
    reader = Reader(pool, sample.attachments)
    for event in sample.events:
        reader.take(event)
    reader.script.scope = Scope()
    # Messages lack sub-agents' work, times and tokens, so they only fill in what the events leave out.
    has_replies = bool(reader.script.steps)
    for message in sample.messages:
        if message.role == "assistant" and message.source != "input" and not has_replies:
            reader.reply(message)
        elif message.role == "tool" or not has_replies:
            reader.add_input(message)
    return reader


def _spent(sample: _Sample, reader: Reader) -> dict[str, Any]:
    """The sample's totals, less what its scorers spent."""
    totals, usages = {}, [spent.to_usage() for spent in sample.model_usage.values()]
    for name in ("tokens_in", "tokens_out", "cost_usd"):
        parts = [getattr(usage, name) for usage in usages]
        if parts and None not in parts:
            totals[name] = max(0, sum(parts) - sum(getattr(usage, name) or 0 for usage in reader.grading))
    return totals


def _ending(sample: _Sample) -> Ending:
    if sample.error is not None:  # Inspect leaves these out of its figures too
        message = dig_text(sample.error, "message") or "an error"
        return Ending("error", f"The log says: {one_line(message, 300)}")
    if sample.limit:
        status: Any = {"context": "truncated", "operator": "failed"}.get(sample.limit.type, "limit")
        return Ending(status, f"Inspect stopped it at its {one_line(sample.limit.type, 40)} limit.")
    return FINISHED


def _case(sample: _Sample, task: str) -> Case:
    prompt = sample.input
    if not isinstance(prompt, str):
        prompt = "\n\n".join(each.content for each in prompt if each.role == "user")
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    expected = targets[0].strip() or None if len(targets) == 1 else None
    kind: AnswerType = "number" if re.fullmatch(r"-?\d[\d,]*(?:\.\d+)?", expected or "") else "text"
    labels = {
        name: str(label)
        for name, label in (sample.metadata or {}).items()
        if isinstance(label, str | int)
        and len(str(label)) <= _LONGEST_LABEL
        and not is_secret(name, str(label))
    }
    name = str(sample.id)
    return Case(
        id=name,
        # Inspect numbers the samples that have no id, and does so after any shuffling.
        task_id=name if is_swe_bench_id(name) else hashed_id(name, prompt, targets),
        prompt=prompt,
        expected=expected,
        answer_type="choice" if sample.choices else kind,
        choices=tuple(sample.choices or ()),
        labels=labels | {"task": task},
    )


def _scores(sample: _Sample) -> Iterator[tuple[Measure, Score]]:
    for scorer, score in (sample.scores or {}).items():
        values = score.value if isinstance(score.value, dict) else {"": score.value}
        for key, given in values.items():
            number = _GRADES.get(given) if isinstance(given, str) else given
            if isinstance(number, int | float) and abs(number) < 1e18 and math.isfinite(number):
                name = "_".join(re.findall(r"\w+", f"inspect {scorer} {key}"))
                unit: Any = "share" if isinstance(given, str | bool) else "number"
                reason = one_line(score.explanation or "", 500)
                yield (
                    Measure(name=name, unit=unit, summary="As Inspect scored it."),
                    Score(name=name, value=float(number), reason=reason, scorer="inspect"),
                )
