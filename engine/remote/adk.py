"""The API server of Google's Agent Development Kit: a session for each trial, and its events as steps."""

import contextlib
import json
from collections.abc import Iterator
from urllib.parse import quote

from pydantic import Field, JsonValue

from bakeoff.core.errors import GaveUp, ProviderError
from bakeoff.core.retry import Transient
from bakeoff.engine.remote.conversation import StepRecorder, TurnReply, TurnRequest
from bakeoff.engine.remote.link import Link
from bakeoff.engine.remote.steps import Count, LenientModel, Step, read

_USER = "bakeoff"


class Function(LenientModel):
    """A call or its response. ADK's agents send these over A2A too."""

    id: str = ""
    name: str = ""
    args: JsonValue = None
    response: JsonValue = None

    def call(self, actor: str = "") -> Step:
        return Step(type="tool_call", id=self.id, actor=actor, name=self.name, arguments=self.args)

    def result(self) -> Step:
        value = self.response
        failed = isinstance(value, dict) and bool(value.get("error"))
        if isinstance(value, dict) and list(value) == ["result"]:  # ADK's wrapping of a plain value
            value = value["result"]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return Step(type="tool_result", id=self.id, name=self.name, text=text, failed=failed)


class _Part(LenientModel):
    text: str = ""
    thought: bool = False
    function_call: Function | None = None
    function_response: Function | None = None


class _Content(LenientModel):
    parts: tuple[_Part, ...] = ()


class _Usage(LenientModel):
    prompt_token_count: Count = None
    candidates_token_count: Count = None
    thoughts_token_count: Count = None
    cached_content_token_count: Count = None


class _Actions(LenientModel):
    skip_summarization: bool = False
    escalate: bool = False


class _Event(LenientModel):
    author: str = ""
    content: _Content = Field(default_factory=_Content)
    partial: bool = False
    usage_metadata: _Usage | None = None
    finish_reason: str = ""
    error_code: str = ""
    error_message: str = ""
    error: JsonValue = None
    """Set by the server when the agent's code raised."""
    actions: _Actions = Field(default_factory=_Actions)
    long_running_tool_ids: tuple[str, ...] = ()

    def text(self, *, thought: bool = False) -> str:
        return "".join(part.text for part in self.content.parts if part.thought == thought)

    @property
    def cut(self) -> bool:
        return "MAX_TOKENS" in (self.finish_reason, self.error_code)

    def steps(self, actor: str) -> Iterator[Step]:
        parts, usage = self.content.parts, self.usage_metadata or _Usage()
        if self.usage_metadata or self.cut or any(part.text or part.function_call for part in parts):
            written, thought = usage.candidates_token_count, usage.thoughts_token_count or 0
            yield Step(
                type="model_reply",
                actor=actor,
                text=self.text(),
                thinking=self.text(thought=True),
                finish="length" if self.cut else "stop",
                tokens_in=usage.prompt_token_count,
                tokens_out=None if written is None else min(written + thought, 10**12),
                tokens_cached=usage.cached_content_token_count,
            )
        for part in parts:
            if part.function_call:
                yield part.function_call.call(actor)
            if part.function_response:
                yield part.function_response.result()


class _Session(LenientModel):
    id: str


class AdkConversation:
    can_rejoin = False

    def __init__(self, base: str, app: str) -> None:
        self._base, self._app = base, app
        self._session = self._first_author = ""
        self._turns = 0
        self.started = False

    def begin(self, request: TurnRequest) -> None:
        self._request, self.started = request, False
        self._turns += 1

    async def advance(self, link: Link, report: StepRecorder) -> TurnReply:
        if self._turns == 1:  # a try that broke off may have left its message in the session
            sessions = f"{self._base}/apps/{quote(self._app, safe='')}/users/{_USER}/sessions"
            self._session = read(_Session, await link.fetch(sessions, {})).id
        body = {
            "appName": self._app,
            "userId": _USER,
            "sessionId": self._session,
            "newMessage": {"role": "user", "parts": [{"text": self._request.text}]},
        }
        events = []
        async with contextlib.aclosing(
            link.frames(f"{self._base}/run_sse", body, self._request.headers)
        ) as frames:
            async for frame in frames:
                events.append(event := read(_Event, frame))
                self.started = True
                if event.error:
                    raise GaveUp(f"The agent raised {link.quote(event.error)}.")
                self._first_author = self._first_author or event.author
                actor = "" if event.author == self._first_author else event.author
                for step in () if event.partial else event.steps(actor):
                    report.take(step)
        if not events or events[-1].partial:
            raise Transient(f"The reply of {link.address} broke off.")
        return _reply([event for event in events if not event.partial], link)

    async def abandon(self, link: Link) -> None:
        """There is nothing to send: the server ends a run when its connection closes."""


def _reply(events: list[_Event], link: Link) -> TurnReply:
    """The answer is the last text that does not come with a tool call."""
    for place, event in reversed(list(enumerate(events))):
        calls = [part.function_call for part in event.content.parts if part.function_call]
        results = [part.function_response for part in event.content.parts if part.function_response]
        if event.error_code and not event.cut:
            raise GaveUp(f"The agent reported {link.quote(event.error_code + ' ' + event.error_message)}.")
        if calls and event.long_running_tool_ids:
            if any(call.name == "adk_request_credential" for call in calls):
                raise ProviderError(
                    "The agent stopped to ask for credentials. Set them where it is deployed."
                )
            raise GaveUp(f"It stopped to wait for input to {link.quote(calls[0].name)}.")
        if calls and place == len(events) - 1:
            raise Transient(f"The reply of {link.address} broke off in a tool call.")
        if results and event.actions.skip_summarization and not event.actions.escalate:
            return TurnReply(results[-1].result().text)
        if event.cut or (event.text().strip() and not calls):
            return TurnReply(event.text())
    return TurnReply("")
