"""A line of ATIF per trial. What ATIF has no field for goes under `extra`, so that it reads back equal."""

import json
from datetime import datetime, timedelta
from typing import Any, TextIO

from bakeoff.core import events as ev
from bakeoff.core.experiment import Run
from bakeoff.core.record import fingerprint
from bakeoff.core.trial import Trial
from bakeoff.datasets.logs.atif import BakeoffExtra
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import to_json
from bakeoff.engine.store.filters import Filter

VERSION = "ATIF-v1.7"


def write(store: Store, run: Run, out: TextIO) -> None:
    contenders, measures = {each.label: each for each in run.contenders}, store.scores.measures(run.id)
    for trial_id in list(store.trials.ids(Filter(runs=(run.id,)), "case")):
        trial, scores = store.trials.get(trial_id), store.scores.of(trial_id)
        carried = BakeoffExtra(
            case=store.runs.case(run.id, trial.case),
            contender=contenders[trial.contender],
            trial=trial,
            scores=tuple(scores.values()),
            measures=tuple(measure for name, measure in measures.items() if name in scores),
            primary=run.primary,
        )
        out.write(json.dumps(_trajectory(carried, run.version)) + "\n")  # in ASCII, like jsonl


def _trajectory(carried: BakeoffExtra, version: str) -> dict[str, Any]:
    trial, contender = carried.trial, carried.contender
    steps = _steps(trial) or [{"source": "user", "message": carried.case.text(carried.case)}]
    steps, extra = json.loads(to_json([[{"step_id": n, **step} for n, step in enumerate(steps, 1)], carried]))
    return {
        "schema_version": VERSION,
        "session_id": f"{trial.run}-{trial.id}",
        "agent": _known(name=contender.label, version=version or "unknown", model_name=contender.model),
        "steps": steps,
        "final_metrics": _known(
            total_prompt_tokens=trial.tokens_in,
            total_completion_tokens=trial.tokens_out,
            total_cost_usd=trial.cost_usd,
            total_steps=len(steps),
        ),
        "extra": {"task_id": carried.case.id, "bakeoff": extra, "seal": fingerprint(steps, extra)},
    }


def _steps(trial: Trial) -> list[dict[str, Any]]:
    """A team's steps are in one list, each with its actor. A call joins the step of the reply that made it."""
    steps: list[dict[str, Any]] = []
    turns: dict[tuple[int, str], dict[str, Any]] = {}
    calls: dict[int, tuple[dict[str, Any], str]] = {}
    for event in trial.events:
        turn = turns.get((event.span, event.actor))
        if isinstance(event, ev.ToolReturned) and event.call in calls:
            step, call_id = calls[event.call]
            result = {"source_call_id": call_id, "content": event.text}
            step.setdefault("observation", {"results": []})["results"].append(result)
        elif fields := _fields(event, turn):
            steps.append(turn := _known(timestamp=_timestamp(trial, event), **fields, extra=_parties(event)))
            if fields["source"] == "agent":
                turns[event.span, event.actor] = turn
        if isinstance(event, ev.ToolCalled) and turn:
            call, made = event.call, turn.setdefault("tool_calls", [])
            taken = any(each["tool_call_id"] == call.id for each in made)
            call_id = f"{call.id}_{event.seq}" if taken else call.id
            made.append({"tool_call_id": call_id, "function_name": call.name, "arguments": call.arguments})
            calls[event.seq] = (turn, call_id)
    return steps


def _fields(event: ev.Event, turn: dict[str, Any] | None) -> dict[str, Any] | None:
    """The fields of the step that an event starts, or None. `turn` is the latest step of the event's actor."""
    match event:
        case ev.Said() | ev.SpanStarted() | ev.SpanEnded():
            return {"source": "user" if event.actor == ev.USER else "system", "message": event.text}
        case ev.Prompted(message=message) if message.role in ("system", "user"):
            return {"source": message.role, "message": message.text}
        case ev.ModelReplied(reply=reply, billed=True):
            usage = reply.usage
            metrics = _known(
                prompt_tokens=usage.tokens_in,
                completion_tokens=usage.tokens_out,
                cached_tokens=usage.tokens_cached,
                cost_usd=usage.cost_usd,
            )
            return {
                "source": "agent",
                "message": reply.text,
                "reasoning_content": reply.thinking or None,
                "metrics": metrics or None,
            }
        case ev.ToolCalled() if turn is None:
            return {"source": "agent", "message": "", "llm_call_count": 0}
        case ev.Answered(final=True) if turn is None or turn["message"].strip() != event.text.strip():
            return {"source": "agent", "message": event.text, "llm_call_count": 0}
    return None


def _parties(event: ev.Event) -> dict[str, Any] | None:
    parties = _known(actor=event.actor, recipient=event.recipient)
    return None if set(parties.values()) <= {ev.ROOT, ev.USER} else parties


def _timestamp(trial: Trial, event: ev.Event) -> str | None:
    if trial.started is None or event.time is None:
        return None
    moment = datetime.fromisoformat(trial.started) + timedelta(seconds=event.time)
    return moment.isoformat(timespec="milliseconds")


def _known(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
