"""ATIF, Harbor's Agent Trajectory Interchange Format, with what bakeoff's own exports add to it."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, JsonValue, StrictBool, ValidationError

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.model import ToolCall, Usage
from bakeoff.core.record import Record, fingerprint
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Contender, Trial
from bakeoff.datasets.logs.contents import read_value
from bakeoff.datasets.logs.endings import FINISHED, ended_by
from bakeoff.datasets.logs.log import Log, Place, contender
from bakeoff.datasets.logs.script import Script
from bakeoff.datasets.logs.shapes import Amount, Count, Moment, Shape, Text, dig, dig_text

DEPTH_LIMIT = 20
"""How deeply sub-agents may be nested."""
MAIN_FILE = "trajectory.json"
SIDE_FILE = re.compile(r"trajectory\.(?:cont|summarization)-[\w-]+\.json")
"""Harbor keeps continuations and summaries in files like these, beside the main one."""


class BakeoffExtra(Record):
    """What ATIF has no field for. Exports put it in `extra.bakeoff`, and a hash of it and the steps in `seal`."""

    case: Case
    contender: Contender
    trial: Trial
    scores: tuple[Score, ...]
    measures: tuple[Measure, ...]
    primary: str


class _Call(Shape):
    tool_call_id: str
    function_name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)


class _Reference(Shape):
    trajectory_id: str | None = None
    trajectory_path: str | None = None


class _Result(Shape):
    source_call_id: str | None = None
    content: Text = ""
    subagent_trajectory_ref: list[_Reference] | None = None


class _Observation(Shape):
    results: list[_Result]


class _Metrics(Shape):
    tokens_in: Count | None = Field(None, alias="prompt_tokens")
    tokens_out: Count | None = Field(None, alias="completion_tokens")
    tokens_cached: Count | None = Field(None, alias="cached_tokens")
    cost_usd: Amount | None = None


class _Step(Shape):
    source: Literal["system", "user", "agent"]
    timestamp: Moment | None = None
    model_name: str | None = None
    message: Text = ""
    reasoning_content: Text = ""
    tool_calls: list[_Call] | None = None
    observation: _Observation | None = None
    metrics: _Metrics | None = None
    llm_call_count: Count | None = None
    is_copied_context: StrictBool | None = None


class _Totals(Shape):
    tokens_in: Count | None = Field(None, alias="total_prompt_tokens")
    tokens_out: Count | None = Field(None, alias="total_completion_tokens")
    cost_usd: Amount | None = Field(None, alias="total_cost_usd")


class _Agent(Shape):
    name: str
    version: Any = None
    model_name: str | None = None
    extra: Any = None


class _Trajectory(Shape):
    trajectory_id: str | None = None
    agent: _Agent
    steps: list[_Step] = Field(min_length=1)
    final_metrics: _Totals | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: list["_Trajectory"] | None = None


def detect(value: Any) -> bool:
    return (dig_text(value, "schema_version") or "").startswith("ATIF")


def read(value: Any, place: Place) -> Log:
    if own := _from_export(value):
        return own
    trajectory, reader = _Trajectory.model_validate(value), _Reader(place)
    totals, agent = dict(reader.take(trajectory, 0) or {}), trajectory.agent
    if dig(value, "extra", "bakeoff") is not None:
        reader.remarks.append("it was changed after bakeoff exported it, so only its ATIF steps are read.")
    result = _harbor_result(place.path)
    stated = (dig_text(value, "extra", name) for name in ("task_id", "instance_id", "task_name"))
    task = next((step.message for step in trajectory.steps if step.source == "user"), "")
    case, firm = place.task(task, dig_text(result, "task_name") or next(filter(None, stated), None))
    reward = dig(result, "verifier_result", "rewards", "reward")
    raised = dig_text(result, "exception_info", "exception_type")
    ending = ended_by(raised) if raised else FINISHED
    model = agent.model_name or next((step.model_name for step in trajectory.steps if step.model_name), None)
    return Log(
        fingerprint=fingerprint(value["steps"], value.get("session_id")),
        case=case,
        firm_task=firm,
        contender=contender(agent.name, model, agent.version, dig(agent.extra, "temperature")),
        trial=reader.script.trial(ending, outcome=reward == 1 if reward in (0, 1) else None, **totals),
        remarks=tuple(dict.fromkeys(reader.remarks)),
        config=agent.extra,
    )


def _from_export(value: Any) -> Log | None:
    """The trial exactly as bakeoff exported it, or None if the file is not an unchanged export."""
    extra = dig(value, "extra", "bakeoff")
    if extra is None or dig(value, "extra", "seal") != fingerprint(value.get("steps"), extra):
        return None
    try:
        exported = BakeoffExtra.model_validate(extra)
    except ValidationError:  # from a later release
        return None
    correct = next((score.value for score in exported.scores if score.name == "correct"), None)
    trial = exported.trial
    if correct in (0, 1) and "outcome" not in trial.evidence:
        outcome = {"outcome": correct == 1, "outcome_source": "the exported run"}
        trial = trial.model_copy(update={"evidence": trial.evidence | outcome})
    # Scoring a run again does not make its trials new ones.
    attempt = (exported.case.key, trial.contender, trial.repeat, trial.started, extra["trial"].get("events"))
    own = {"fingerprint": fingerprint(*attempt), "firm_task": True, "trial": trial}
    return Log.model_validate(dict(exported) | own)


def _harbor_result(path: Path) -> Any:
    """Harbor's folder for a trial has `agent/trajectory.json`, and the task and reward in `result.json`."""
    folder = path.absolute().parent
    result = folder.parent / "result.json"
    return read_value(result) if folder.name == "agent" and result.is_file() else None


class _Reader:
    def __init__(self, place: Place) -> None:
        self.script, self.remarks = Script(), list[str]()
        self._place, self._opened = place, {place.path.name}

    def take(self, trajectory: _Trajectory | None, depth: int) -> _Totals | None:
        """Read a trajectory and its continuations. Returns the last one's totals, which include the others'."""
        if depth > DEPTH_LIMIT:
            raise UserError(f"{self._place} nests sub-agents more than {DEPTH_LIMIT} deep. Flatten it.")
        totals = None
        while trajectory:
            embedded = {each.trajectory_id: each for each in trajectory.subagent_trajectories or ()}
            for step in trajectory.steps:
                if not step.is_copied_context:
                    self._step(step, embedded, depth)
            totals, trajectory = trajectory.final_metrics, self._beside(trajectory.continued_trajectory_ref)
        return totals

    def _step(self, step: _Step, embedded: dict[str | None, _Trajectory], depth: int) -> None:
        script, waiting = self.script, {}
        script.at(step.timestamp)
        if step.source == "system":
            script.prompted(step.message)
        elif step.source == "user" and depth:  # a sub-agent's "user" is its parent agent
            script.prompted(step.message, "user")
        elif step.source == "user":
            script.said(step.message)
        else:
            asked, usage = step.llm_call_count != 0, Usage(**dict(step.metrics or {}))
            turn = script.step(step.message, step.reasoning_content, usage) if asked else None
            for each in step.tool_calls or ():
                call = ToolCall(id=each.tool_call_id, name=each.function_name, arguments=each.arguments)
                waiting[call.id] = script.call(call, turn)
        results = step.observation.results if step.observation else []
        # Results need not name their calls. A single result for several calls belongs to the last.
        order = list(waiting)[-len(results) :] if results else []
        for position, result in enumerate(results):
            for reference in result.subagent_trajectory_ref or ():
                self._delegate(embedded.pop(reference.trajectory_id, None), reference, depth)
            call_id = result.source_call_id or next(iter(order[position : position + 1]), "")
            if seq := waiting.pop(call_id, None):
                script.returned(seq, result.content)
            else:
                script.noted(result.content)

    def _delegate(self, embedded: _Trajectory | None, reference: _Reference, depth: int) -> None:
        if trajectory := embedded or self._beside(reference.trajectory_path or reference.trajectory_id):
            script, outer = self.script, self.script.scope
            task = next((step.message for step in trajectory.steps if step.source == "user"), "")
            script.scope = script.delegate(trajectory.agent.name, task)
            self.take(trajectory, depth + 1)
            script.report(script.scope)
            script.scope = outer

    def _beside(self, name: str | None) -> _Trajectory | None:
        """A log can name any path or address, so only Harbor's own files in the same folder are opened."""
        if not name or name in self._opened:
            return None
        self._opened.add(name)
        if not SIDE_FILE.fullmatch(name[:200]) or not (path := self._place.path.with_name(name)).is_file():
            self.remarks.append(
                "it refers to further trajectories that are not beside it. Their steps are missing."
            )
            return None
        return _Trajectory.model_validate(read_value(path))
