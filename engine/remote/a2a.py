"""A client for A2A 1.0 and 0.3, which differ only in their wrapping and their names.

It does not use the official SDK, so that evaluating needs no extra, and credentials, redirects and retries
follow the same rules as for every other server.
"""

import asyncio
import contextlib
import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import AfterValidator, Field, JsonValue

from bakeoff.core.errors import GaveUp, LimitReached, ProviderError
from bakeoff.core.retry import Transient
from bakeoff.engine.remote.adk import Function
from bakeoff.engine.remote.conversation import StepRecorder, TurnReply, TurnRequest
from bakeoff.engine.remote.link import Link
from bakeoff.engine.remote.steps import EXTENSION, SEED_KEY, STEP_KEY, LenientModel, Step, read
from bakeoff.engine.trial.outcome import OutputCut

Operation = Literal["send", "stream", "get", "cancel"]

_NAMES: dict[Operation, tuple[str, str, str]] = {
    "send": ("SendMessage", "message/send", "/message:send"),
    "stream": ("SendStreamingMessage", "message/stream", "/message:stream"),
    "get": ("GetTask", "tasks/get", "/tasks/{}"),
    "cancel": ("CancelTask", "tasks/cancel", "/tasks/{}:cancel"),
}
"""Each operation's JSON-RPC method in A2A 1.0 and in 0.3, and its REST path."""
_AGENT_ERROR_CODES = (-32603, -32006, 500)
"""These mean that the agent's own code raised, or returned nothing."""
_WRAPPERS = ("task", "message", "statusUpdate", "artifactUpdate")
_OVER = ("completed", "failed", "rejected", "canceled", "input-required", "auth-required")
_OUTCOMES: dict[str, type[Exception]] = {
    "truncated": OutputCut,
    "limit": LimitReached,
    "error": ProviderError,
}


@dataclass(frozen=True)
class Interface:
    url: str
    version: Literal["1.0", "0.3"]
    rest: bool = False
    tenant: str = ""
    streaming: bool = False
    has_extension: bool = False
    """Whether the agent's card lists our extension for reporting steps."""

    def request(self, operation: Operation, params: dict[str, Any]) -> tuple[str, object, dict[str, str]]:
        """The URL, the body and the headers."""
        new, old, path = _NAMES[operation]
        accept = "text/event-stream" if operation == "stream" else "application/json"
        headers = {"a2a-version": self.version, "accept": accept}
        if self.has_extension:
            headers["a2a-extensions"] = EXTENSION
        if self.rest:
            base = self.url.rstrip("/") + (f"/{quote(self.tenant, safe='')}" if self.tenant else "")
            url = base + path.format(quote(params.get("id", ""), safe=""))
            return url, None if operation == "get" else params, headers
        params = params | ({"tenant": self.tenant} if self.tenant else {})
        method = new if self.version == "1.0" else old
        return (
            self.url,
            {"jsonrpc": "2.0", "id": uuid.uuid4().hex, "method": method, "params": params},
            headers,
        )


class A2aConversation:
    def __init__(self, interface: Interface) -> None:
        self._interface, self._task = interface, Task()
        self.started = False

    @property
    def can_rejoin(self) -> bool:
        return bool(self._task.id)

    def begin(self, request: TurnRequest) -> None:
        if self._task.state != "input-required":
            self._task = Task(self._task.context)
        self._request, self._message_id, self.started = request, uuid.uuid4().hex, False
        self._task.begin(self._message_id)

    async def advance(self, link: Link, report: StepRecorder) -> TurnReply:
        if not self.started:
            await self._send(link, report)
        pause = 0.0
        while not self._task.over:
            if not self.can_rejoin:
                raise Transient(f"The reply of {link.address} broke off.")
            await asyncio.sleep(pause)
            pause = min(max(pause * 1.5, 0.02), 1.0)
            frame = await link.fetch(*self._interface.request("get", {"id": self._task.id}))
            self._task.take(self._result(frame, link, working=False), report)
        return self._reply(link)

    async def abandon(self, link: Link) -> None:
        if self._task.id and not self._task.over:
            await link.fetch(*self._interface.request("cancel", {"id": self._task.id}))

    async def _send(self, link: Link, report: StepRecorder) -> None:
        # If an agent raises at once, the 0.3 SDK just drops the stream. A retry without streaming gets the error.
        operation: Operation = "stream" if self._interface.streaming and not link.streams else "send"
        url, body, headers = self._interface.request(operation, self._params())
        async with contextlib.aclosing(link.frames(url, body, headers | self._request.headers)) as frames:
            async for frame in frames:
                result = self._result(frame, link, working=True)
                self.started = True
                self._task.take(result, report)
                if self._task.over:
                    return

    def _params(self) -> dict[str, Any]:
        text, task = self._request.text, self._task
        message: dict[str, Any] = {
            "messageId": self._message_id,
            "role": "ROLE_USER",
            "parts": [{"text": text}],
        }
        message |= {key: value for key, value in (("contextId", task.context), ("taskId", task.id)) if value}
        if self._interface.has_extension:
            message["metadata"] = {SEED_KEY: self._request.seed}
        if self._interface.version == "1.0":
            return {"message": message}
        message |= {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
        return {"message": message, "configuration": {"blocking": True, "acceptedOutputModes": []}}

    def _result(self, frame: Any, link: Link, *, working: bool) -> object:
        fields = frame if isinstance(frame, dict) else {}
        if error := fields.get("error"):
            if working and isinstance(error, dict) and error.get("code") in _AGENT_ERROR_CODES:
                raise GaveUp(f"The agent raised an error: {link.quote(error)}.")
            raise ProviderError(f"{link.address} refused the request: {link.quote(error)}.")
        return frame if self._interface.rest else fields.get("result")

    def _reply(self, link: Link) -> TurnReply:
        task = self._task
        if task.state == "completed":
            return TurnReply(task.answer)
        if task.state == "input-required":
            return TurnReply(task.final_message or task.answer, asks=True)
        reason = f": {link.quote(task.final_message)}." if task.final_message.strip() else "."
        if task.state == "auth-required":
            raise ProviderError(f"The agent stopped to ask for credentials{reason}")
        if task.state == "canceled":
            raise ProviderError(f"The task was cancelled on the agent's side{reason}")
        kind = _OUTCOMES.get(task.outcome.status, GaveUp) if task.outcome else GaveUp
        raise kind(f"The agent {'rejected the task' if task.state == 'rejected' else 'failed'}{reason}")


def _whole_numbers(value: JsonValue) -> JsonValue:
    """Version 1.0 is built on protobuf, which turns 42 into 42.0."""
    if isinstance(value, dict):
        return {key: _whole_numbers(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53 else value


class _Part(LenientModel):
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


class _Parts(LenientModel):
    """A message or an artifact."""

    message_id: str = ""
    artifact_id: str = ""
    role: str = ""
    parts: tuple[_Part, ...] = ()
    metadata: dict[str, JsonValue] = Field(default_factory=dict)


class _Status(LenientModel):
    state: str = ""
    message: _Parts | None = None


class _Update(_Parts):
    """A task, a message, a status update or an artifact update."""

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
    """The state of one A2A task. Streamed updates and polled snapshots overlap, so duplicates are dropped."""

    def __init__(self, context: str = "") -> None:
        self.id, self.context = "", context
        self._seen: set[object] = set()
        self._artifacts: dict[str, list[_Part]] = {}
        self._by_adk = False
        self.begin("")

    def begin(self, message_id: str) -> None:
        """Starts a turn. If the task continues from the last turn, its earlier artifacts are not in the answer."""
        self._asked = message_id
        self.state = self.final_message = self._latest = ""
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
        return "\n\n".join(texts[-1:] if self._by_adk else texts) or self.final_message or self._latest

    def take(self, result: object, report: StepRecorder) -> None:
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
        if changed := update.artifact:
            self._artifact(changed.artifact_id, changed, update.append, report)
            if not update.last_chunk or update.append:
                report.text(_text(changed.parts))
        if update.status:
            self._status(update.status, report)
        elif update.parts:
            self._status(_Status(state="completed", message=update), report)

    def _status(self, status: _Status, report: StepRecorder) -> None:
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
        new_text = self._message(message, report)
        if state == "input-required" and message.message_id:
            self._seen.add(("question", message.message_id))
        if self.over:
            self.final_message = "" if _is_users(message) else _text_or_data(message.parts)
        elif new_text:
            report.progress(new_text)

    def _message(self, message: _Parts, report: StepRecorder) -> str:
        """Records the message's steps. Returns its text, or nothing if it was seen before."""
        name = message.message_id or message.model_dump_json()
        if _is_users(message) or (name, _text(message.parts)) in self._seen:
            return ""
        self._seen.add((name, text := _text(message.parts)))
        self._steps(name, message, 0, report)
        self._latest = text if text.strip() else self._latest
        return text.strip()

    def _artifact(self, name: str, artifact: _Parts, append: bool, report: StepRecorder) -> None:
        parts = self._artifacts.pop(name, [])
        parts = parts if append else []
        self._steps(name, artifact, len(parts), report)
        parts += artifact.parts
        self._artifacts[name] = parts

    def _steps(self, name: str, holder: _Parts, start: int, report: StepRecorder) -> None:
        self._notice_adk(holder, report)
        for place, part in enumerate(holder.parts, start):
            if step := part.step:
                key = (None if step.id else (name, place), json.dumps(step.model_dump(), sort_keys=True))
                if key not in self._seen:
                    self._seen.add(key)
                    self.outcome = step if step.type == "outcome" else self.outcome
                    report.take(step)

    def _notice_adk(self, holder: _Parts, report: StepRecorder) -> None:
        """ADK's agents report every tool call, so if one reports none, it made none."""
        if any(key.startswith("adk_") for key in holder.metadata):
            self._by_adk = report.reports_tools = True


def _is_users(message: _Parts) -> bool:
    # ADK gives the user's role to the results of tools.
    return message.role.lower().endswith("user") and not any(part.step for part in message.parts)
