"""tau-bench: a list of episodes, each a conversation with a simulated user."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, JsonValue

from bakeoff.core.case import Case, ReferenceCall
from bakeoff.core.errors import UserError
from bakeoff.core.record import fingerprint
from bakeoff.datasets.logs.endings import FINISHED, Ending, ended_by
from bakeoff.datasets.logs.log import Log, Place, contender, hashed_id
from bakeoff.datasets.logs.script import Script
from bakeoff.datasets.logs.shapes import Amount, ChatMessage, Count, Shape, dig


class _Message(ChatMessage):
    role: Literal["system", "user", "assistant", "tool"]
    tool_call_id: str | None = None


class _Action(Shape):
    name: str
    kwargs: dict[str, JsonValue]


class _Task(Shape):
    instruction: str
    actions: list[_Action]


class _Info(Shape):
    task: _Task | None = None
    error: str | None = None
    reward_info: Any = True
    """None when the turns ran out before the conversation was over."""


class _Episode(Shape):
    task_id: Count
    trial: Count = 0
    reward: Amount
    traj: list[_Message]
    info: _Info = Field(default_factory=_Info)


def detect(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and "traj" in first and "reward" in first


def split(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    if not detect(value):
        raise UserError(
            f"{place} is not a tau-bench log: it does not begin with an episode's traj and reward."
        )
    episodes = value if isinstance(value, list) else [value]
    # An episode that crashed does not say what its task was, but another attempt at that task does.
    tasks = {str(dig(each, "task_id")): task for each in episodes if (task := dig(each, "info", "task"))}
    for number, each in enumerate(episodes, 1):
        if dig(each, "info", "error"):
            each = each | {"info": {"task": tasks.get(str(each.get("task_id"))), **each["info"]}}
        yield each, place.within(f"episode {number}")


def read(value: Any, place: Place) -> Log:
    episode, script = _Episode.model_validate(value), Script()
    for message in episode.traj:
        if message.role == "assistant":
            step = script.step(message.content, message.reasoning_content)
            for call in message.calls:
                script.call(call, step)
        elif message.role == "system":
            script.prompted(message.content)
        elif message.role == "user":
            script.said(message.content)
        elif seq := script.unanswered.get(message.tool_call_id or ""):
            script.returned(seq, message.content, message.content.startswith(("Error", "Unknown action")))
        else:
            script.noted(message.content)
    ending, task = _ending(episode.info), episode.info.task
    # A crash is given a reward of 0, though the checker never saw the episode.
    trial = script.trial(ending, outcome=None if ending.status == "error" else abs(episode.reward - 1) < 1e-6)
    unknown = {} if episode.traj else {"model_calls": None, "tool_calls": None}
    prompt = task.instruction if task else ""
    actions = task.actions if task else []
    calls = tuple(ReferenceCall(name=each.name, arguments=each.kwargs) for each in actions) if task else None
    case = Case(
        id=str(episode.task_id), task_id=hashed_id(episode.task_id, prompt), prompt=prompt, calls=calls
    )
    return Log(
        fingerprint=fingerprint(value),
        case=case,
        firm_task=True,
        # Only the file's name tells which agent and model these results are of.
        contender=contender("tau-bench", None, place.stem).model_copy(update={"label": place.stem}),
        trial=trial.model_copy(update={"repeat": episode.trial, **unknown}),
    )


def _ending(info: _Info) -> Ending:
    if info.error is not None:
        return ended_by(info.error or "an error")
    return Ending("limit", "The turns ran out.") if info.reward_info is None else FINISHED
