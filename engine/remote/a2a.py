"""A client for A2A 1.0 and 0.3.

Not the official SDK's, so that evaluating needs no extra, and credentials, redirects and retries follow
the same rules as for every other server.
"""

import asyncio
import contextlib
import uuid
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from bakeoff.core.errors import GaveUp, LimitReached, ProviderError
from bakeoff.core.retry import Transient
from bakeoff.engine.remote.a2a_task import Task
from bakeoff.engine.remote.conversation import Ask, Said
from bakeoff.engine.remote.link import Link
from bakeoff.engine.remote.report import Report
from bakeoff.engine.remote.steps import EXTENSION, SEED_KEY
from bakeoff.engine.trial.outcome import OutputCut

Operation = Literal["send", "stream", "get", "cancel"]

_NAMES: dict[Operation, tuple[str, str, str]] = {
    "send": ("SendMessage", "message/send", "/message:send"),
    "stream": ("SendStreamingMessage", "message/stream", "/message:stream"),
    "get": ("GetTask", "tasks/get", "/tasks/{}"),
    "cancel": ("CancelTask", "tasks/cancel", "/tasks/{}:cancel"),
}
"""In JSON-RPC 1.0, in JSON-RPC 0.3, and as a path."""
_ITS_OWN_FAULT = (-32603, -32006, 500)
"""The codes for an agent whose code raised, or gave nothing."""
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
    ours: bool = False
    """Its card names our extension."""

    def request(self, operation: Operation, params: dict[str, Any]) -> tuple[str, object, dict[str, str]]:
        """The URL, the body and the headers."""
        new, old, path = _NAMES[operation]
        accept = "text/event-stream" if operation == "stream" else "application/json"
        headers = {"a2a-version": self.version, "accept": accept}
        if self.ours:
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
        self.heard = False

    @property
    def can_rejoin(self) -> bool:
        return bool(self._task.id)

    def begin(self, ask: Ask) -> None:
        if self._task.state != "input-required":
            self._task = Task(self._task.context)
        self._ask, self._message_id, self.heard = ask, uuid.uuid4().hex, False
        self._task.begin(self._message_id)

    async def advance(self, link: Link, report: Report) -> Said:
        if not self.heard:
            await self._send(link, report)
        pause = 0.0
        while not self._task.over:
            if not self.can_rejoin:
                raise Transient(f"The reply of {link.address} broke off.")
            await asyncio.sleep(pause)
            pause = min(max(pause * 1.5, 0.02), 1.0)
            frame = await link.fetch(*self._interface.request("get", {"id": self._task.id}))
            self._task.take(self._result(frame, link, working=False), report)
        return self._conclusion(link)

    async def abandon(self, link: Link) -> None:
        if self._task.id and not self._task.over:
            await link.fetch(*self._interface.request("cancel", {"id": self._task.id}))

    async def _send(self, link: Link, report: Report) -> None:
        # When an agent raises at once, the SDK of 0.3 drops the stream as a network would. Asked plainly, it says so.
        operation: Operation = "stream" if self._interface.streaming and not link.streams else "send"
        url, body, headers = self._interface.request(operation, self._params())
        async with contextlib.aclosing(link.frames(url, body, headers | self._ask.headers)) as frames:
            async for frame in frames:
                result = self._result(frame, link, working=True)
                self.heard = True
                self._task.take(result, report)
                if self._task.over:
                    return

    def _params(self) -> dict[str, Any]:
        text, task = self._ask.text, self._task
        message: dict[str, Any] = {
            "messageId": self._message_id,
            "role": "ROLE_USER",
            "parts": [{"text": text}],
        }
        message |= {key: value for key, value in (("contextId", task.context), ("taskId", task.id)) if value}
        if self._interface.ours:
            message["metadata"] = {SEED_KEY: self._ask.seed}
        if self._interface.version == "1.0":
            return {"message": message}
        message |= {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
        return {"message": message, "configuration": {"blocking": True, "acceptedOutputModes": []}}

    def _result(self, frame: Any, link: Link, *, working: bool) -> object:
        fields = frame if isinstance(frame, dict) else {}
        if error := fields.get("error"):
            if working and isinstance(error, dict) and error.get("code") in _ITS_OWN_FAULT:
                raise GaveUp(f"The agent raised an error: {link.quote(error)}.")
            raise ProviderError(f"{link.address} refused the request: {link.quote(error)}.")
        return frame if self._interface.rest else fields.get("result")

    def _conclusion(self, link: Link) -> Said:
        task = self._task
        if task.state == "completed":
            return Said(task.answer)
        if task.state == "input-required":
            return Said(task.last_words or task.answer, asks=True)
        reason = f": {link.quote(task.last_words)}." if task.last_words.strip() else "."
        if task.state == "auth-required":
            raise ProviderError(f"The agent stopped to ask for credentials{reason}")
        if task.state == "canceled":
            raise ProviderError(f"The task was cancelled on the agent's side{reason}")
        kind = _OUTCOMES.get(task.outcome.status, GaveUp) if task.outcome else GaveUp
        raise kind(f"The agent {'rejected the task' if task.state == 'rejected' else 'failed'}{reason}")
