"""SWE-agent: a `.traj` file, with the config file that may lie beside it."""

from collections import defaultdict, deque
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, StrictBool

from bakeoff.core.decoding import MEGABYTE, read_text
from bakeoff.core.errors import UserError
from bakeoff.core.model import ToolCall
from bakeoff.core.record import fingerprint
from bakeoff.datasets.files.json_text import parse_json
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED, Ending, ended_by
from bakeoff.datasets.logs.log import Log, Place, contender
from bakeoff.datasets.logs.script import Script
from bakeoff.datasets.logs.shapes import Amount, ChatMessage, Count, Shape, Text, dig, dig_text

CONFIG_SUFFIXES = (".config.yaml", ".config.yaml.gz")
_CONFIG_LIMIT = 16 * MEGABYTE


class _Message(ChatMessage):
    role: Literal["system", "user", "assistant", "tool"]
    action: Text = ""
    thought: Text = ""
    is_demo: StrictBool | None = None
    thinking_blocks: list[Any] | None = None

    @property
    def thinking(self) -> str:
        blocks = (dig_text(block, "thinking") for block in self.thinking_blocks or ())
        return self.reasoning_content or "\n".join(filter(None, blocks))


class _Step(Shape):
    action: Text
    observation: Text = ""
    thought: Text = ""
    response: Text = ""
    execution_time: Amount | None = None
    query: Any = None
    """The whole prompt of this step."""


class _Stats(Shape):
    cost_usd: Amount | None = Field(default=None, alias="instance_cost")
    tokens_in: Count | None = Field(default=None, alias="tokens_sent")
    tokens_out: Count | None = Field(default=None, alias="tokens_received")
    model_calls: Count | None = Field(default=None, alias="api_calls")


class Info(Shape):
    """How the run ended, and its totals. mini-swe-agent writes these too."""

    exit_status: str | None = None
    submission: str | None = None
    model_stats: _Stats = Field(default_factory=_Stats)


class _File(Shape):
    trajectory: list[_Step] | None = None
    history: list[_Message] = Field(default_factory=list)
    info: Info = Field(default_factory=Info)


def detect(value: Any) -> bool:
    if isinstance(dig(value, "trajectory"), list):
        return "history" in value or "info" in value
    history = dig(value, "history")
    return isinstance(history, list) and bool(history) and dig(history[0], "agent") is not None


def read(value: Any, place: Place) -> Log:
    file, script = _File.model_validate(value), Script()
    if file.trajectory is None and not file.history:
        raise UserError(f"{place} is not a SWE-agent log: it has neither a trajectory nor a history.")
    config, remarks = _config(value, place)
    task, rest = _opening(script, file.history)
    if file.trajectory:
        _from_trajectory(script, file.trajectory, rest)
    else:
        _from_history(script, rest)
    problem, agent, info = dig(config, "problem_statement"), dig(config, "agent"), file.info
    case, firm = place.task(dig_text(problem, "text") or task, dig_text(problem, "id"))
    setup = (dig(agent, "templates"), dig(agent, "model", "temperature"))
    steps = value.get("history") or value.get("trajectory")
    return Log(
        fingerprint=fingerprint(steps, dig(value, "info", "model_stats")),
        case=case,
        firm_task=firm,
        contender=contender("swe-agent", dig_text(agent, "model", "name"), *setup),
        trial=script.trial(
            _ending(info.exit_status, script), patch=info.submission, **dict(info.model_stats)
        ),
        remarks=remarks,
        config=config,
    )


def _opening(script: Script, history: list[_Message]) -> tuple[str, list[_Message]]:
    """Record the messages before the first step. Returns the task, and the remaining messages."""
    task = ""
    for position, message in enumerate(history):
        if message.is_demo or message.role == "system":
            script.prompted(message.content, message.role)
        elif message.role == "assistant":
            return task, history[position:]
        else:
            task = message.content
            script.said(task)
    return task, []


def _from_trajectory(script: Script, steps: list[_Step], history: list[_Message]) -> None:
    # Only the history has a call's name and arguments, and it lacks the turns that were refused.
    asked: defaultdict[str, deque[_Message]] = defaultdict(deque)
    for message in history:
        if message.role == "assistant":
            asked[message.action.strip()].append(message)
    for each, following in zip(steps, [*steps[1:], None], strict=False):
        if action := each.action.strip():
            message = asked[action].popleft() if asked[action] else _Message(role="assistant")
            step = script.step(each.thought, message.thinking)
            seq = script.call(message.calls[0] if len(message.calls) == 1 else bash_call(action), step)
            script.returned(seq, each.observation, seconds=each.execution_time)
            continue
        script.step(each.thought or each.response)
        query = following.query if following and isinstance(following.query, list) else None
        if query and dig(query[-1], "role") == "user":
            script.noted(dig_text(query[-1], "content") or "", "violation")


def _from_history(script: Script, history: list[_Message]) -> None:
    waiting = deque[int]()
    for message in history:
        if message.role == "assistant":
            step = script.step(message.thought or message.content, message.thinking)
            calls = message.calls or ([bash_call(message.action.strip())] if message.action.strip() else [])
            waiting = deque(script.call(call, step) for call in calls)
        elif waiting:
            script.returned(waiting.popleft(), message.content)
        else:
            script.noted(message.content)


def bash_call(command: str) -> ToolCall:
    return ToolCall(id="", name="bash", arguments={"command": command})


def _ending(status: str | None, script: Script) -> Ending:
    if status:
        return FINISHED if status == "submitted" else ended_by(status)
    last = script.steps[-1].calls if script.steps else []
    submitted = any("submit" in (call.name, call.arguments.get("command")) for call in last)
    return FINISHED if submitted else UNFINISHED


def _config(value: dict[str, Any], place: Place) -> tuple[Any, tuple[str, ...]]:
    """The agent's config and any remarks, from the file beside the log or else from the copy in newer logs."""
    beside = (place.path.with_name(place.stem + suffix) for suffix in CONFIG_SUFFIXES)
    remarks: tuple[str, ...] = ()
    if not place.part and (path := next(filter(Path.is_file, beside), None)):
        from bakeoff.datasets.files.yaml_text import read_yaml

        try:
            return _unwrapped(read_yaml(read_text(path, _CONFIG_LIMIT), str(path)).value), ()
        except UserError:  # its message could quote a line that holds a key
            remarks = ("its config file cannot be read, so the task is taken from the log.",)
    try:
        return _unwrapped(value.get("replay_config")), remarks
    except UserError:
        return None, remarks


def _unwrapped(config: Any) -> Any:
    return parse_json(config, "The config") if isinstance(config, str) else config
