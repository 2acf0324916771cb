"""Following one turn of an A2A task. Versions 1.0 and 0.3 differ only in their wrapping and their names."""

import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field, JsonValue

from bakeoff.engine.remote.adk import Function
from bakeoff.engine.remote.report import Report
from bakeoff.engine.remote.steps import STEP_KEY, Shape, Step, read

_WRAPPERS = ("task", "message", "statusUpdate", "artifactUpdate")
_OVER = ("completed", "failed", "rejected", "canceled", "input-required", "auth-required")


def _whole_numbers(value: JsonValue) -> JsonValue:
    """Version 1.0 is built on protobuf, which turns 42 into 42.0."""
    if isinstance(value, dict):
        return {key: _whole_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


class _Part(Shape):
    text: str = ""
    data: Annotated[JsonValue, AfterValidator(_whole_numbers)] = None
    metadata: dict[str, JsonValue] = Field(default_factory=dict)

    @property
    def step(self) -> Step | None:
        if isinstance(self.data, dict) and STEP_KEY in self.data:
            return read(Step, self.data[STEP_KEY])
        match self.metadata.get("adk_type"):
            case "function_call":
                return read(Function, self.data).call()
            case "function_response":
                return read(Function, self.data).result()
        return None


class _Parts(Shape):
    """A message or an artifact."""

    message_id: str = ""
    artifact_id: str = ""
    role: str = ""
    parts: tuple[_Part, ...] = ()
    metadata: dict[str, JsonValue] = Field(default_factory=dict)


class _Status(Shape):
    state: str = ""
    message: _Parts | None = None


class _Update(_Parts):
    """A task, a message, or news of a task's status or of an artifact."""

    id: str = ""
    task_id: str = ""
    context_id: str = ""
    status: _Status | None = None
    history: tuple[_Parts, ...] = ()
    artifacts: tuple[_Parts, ...] = ()
    artifact: _Parts | None = None
    append: bool = False
    last_chunk: bool = False


def _text(parts: Sequence[_Part]) -> str:
    return "".join(part.text for part in parts if not part.metadata.get("adk_thought"))


def _text_or_data(parts: Sequence[_Part]) -> str:
    data = (part.data for part in parts if part.data is not None and not part.step)
    return _text(parts) or "\n".join(json.dumps(each, ensure_ascii=False) for each in data)


class Task:
    """Streams and snapshots tell of the same things, so each message and step is taken once."""

    def __init__(self, context: str = "") -> None:
        self.id, self.context = "", context
        self._seen: set[object] = set()
        self._artifacts: dict[str, list[_Part]] = {}
        self._by_adk = False
        self.begin("")

    def begin(self, message_id: str) -> None:
        """A task that asked for input goes on in the next turn. What it gave before is no part of that answer."""
        self._asked = message_id
        self.state = self.last_words = self._latest = ""
        self.outcome: Step | None = None
        self._earlier = {name: list(parts) for name, parts in self._artifacts.items()}

    @property
    def over(self) -> bool:
        return self.state in _OVER

    @property
    def answer(self) -> str:
        fresh = [parts for name, parts in self._artifacts.items() if parts != self._earlier.get(name)]
        texts = [text for parts in fresh if (text := _text(parts)).strip()]
        texts = texts or [text for parts in fresh if (text := _text_or_data(parts)).strip()]
        # ADK makes an artifact of everything that its agents say on the way.
        return "\n\n".join(texts[-1:] if self._by_adk else texts) or self.last_words or self._latest

    def take(self, result: object, report: Report) -> None:
        if isinstance(result, dict):
            result = next((result[key] for key in _WRAPPERS if key in result), result)
        update = read(_Update, result)
        self.id, self.context = update.task_id or update.id or self.id, update.context_id or self.context
        self._notice_adk(update, report)
        ids = [message.message_id for message in update.history]
        for message in update.history[ids.index(self._asked) + 1 if self._asked in ids else 0 :]:
            self._message(message, report)
        for place, artifact in enumerate(update.artifacts):
            self._artifact(artifact.artifact_id or str(place), artifact, False, report)
        if artifact_news := update.artifact:
            self._artifact(artifact_news.artifact_id, artifact_news, update.append, report)
            if not update.last_chunk or update.append:
                report.text(_text(artifact_news.parts))
        if update.status:
            self._status(update.status, report)
        elif update.parts:
            self._status(_Status(state="completed", message=update), report)

    def _status(self, status: _Status, report: Report) -> None:
        state = (
            status.state.lower()
            .removeprefix("task_state_")
            .replace("_", "-")
            .replace("cancelled", "canceled")
        )
        message = status.message or _Parts()
        # The first snapshot of a task that goes on may still show the question that this turn answers.
        if state == "input-required" and ("question", message.message_id) in self._seen:
            return
        self.state = state
        news = self._message(message, report)
        if state == "input-required" and message.message_id:
            self._seen.add(("question", message.message_id))
        if self.over:
            self.last_words = "" if _is_users(message) else _text_or_data(message.parts)
        elif news:
            report.progress(news)

    def _message(self, message: _Parts, report: Report) -> str:
        """Returns its text if that is new."""
        name = message.message_id or message.model_dump_json()
        if _is_users(message) or (name, _text(message.parts)) in self._seen:
            return ""
        self._seen.add((name, text := _text(message.parts)))
        self._steps(name, message, 0, report)
        self._latest = text if text.strip() else self._latest
        return text.strip()

    def _artifact(self, name: str, artifact: _Parts, append: bool, report: Report) -> None:
        parts = self._artifacts.pop(name, [])
        parts = parts if append else []
        self._steps(name, artifact, len(parts), report)
        parts += artifact.parts
        self._artifacts[name] = parts

    def _steps(self, name: str, holder: _Parts, start: int, report: Report) -> None:
        self._notice_adk(holder, report)
        for place, part in enumerate(holder.parts, start):
            if step := part.step:
                key = (None if step.id else (name, place), json.dumps(step.model_dump(), sort_keys=True))
                if key not in self._seen:
                    self._seen.add(key)
                    self.outcome = step if step.type == "outcome" else self.outcome
                    report.take(step)

    def _notice_adk(self, holder: _Parts, report: Report) -> None:
        """ADK's agents report every tool call, so with them no report means no call."""
        if any(key.startswith("adk_") for key in holder.metadata):
            self._by_adk = report.tells_tools = True


def _is_users(message: _Parts) -> bool:
    # ADK gives the user's role to the results of tools.
    return message.role.lower().endswith("user") and not any(part.step for part in message.parts)
