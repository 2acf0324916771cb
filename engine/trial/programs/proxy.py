"""The loopback server that answers a program's model calls from the contender's model, and records them.

Tokens reach the recorder as they arrive. The program gets each reply once it is whole, because a retry
discards what has streamed so far, and a tool call that was written as text is only known at the end.
"""

import asyncio
import contextlib
import json
import logging
import secrets
from collections.abc import AsyncIterator

from aiohttp import web

from bakeoff.core.errors import ProviderError
from bakeoff.core.events import Noted, ToolCalled
from bakeoff.core.model import Reply, Request
from bakeoff.core.text import encodable, one_line
from bakeoff.core.transcript import replies
from bakeoff.engine.trial.programs.anthropic_api import Messages
from bakeoff.engine.trial.programs.ollama_api import OllamaChat
from bakeoff.engine.trial.programs.openai_api import ChatCompletions, Responses
from bakeoff.engine.trial.programs.protocol import Json, ModelApi, Unsupported
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.tracebacks import describe

LARGEST_REQUEST = 64 << 20
_KEEP_ALIVE_SECONDS = 2
_SAMPLING = ("temperature", "top_p", "top_k", "num_ctx", "reasoning_effort")
_ANSWER_TOOLS = ("final_result", "final_answer")
"""The tools through which pydantic-ai and smolagents take the model's answer. They run nothing."""
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


class Proxy:
    def __init__(self, attempt: RecordingAttempt) -> None:
        self.url = ""
        self.called = False
        self.failure: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        """The error that ends the trial, such as a spent budget. The program is then stopped."""
        self.unserved = ""
        """The last request for a route that the proxy lacks. The program may be able to do without it."""
        self._attempt, self._calls = attempt, attempt.calls
        self._first_event = len(self._calls.recorder.events)
        self._apis: dict[str, ModelApi] = {
            "chat/completions": ChatCompletions(),
            "responses": Responses(),
            "messages": Messages(),
            "api/chat": OllamaChat(),
        }

    @contextlib.asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        app, path = web.Application(client_max_size=LARGEST_REQUEST), secrets.token_hex(16)
        app.router.add_route("*", f"/{path}/{{route:.*}}", self._serve)
        runner = web.AppRunner(
            app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None, logger=_SILENT
        )
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            self.url = f"http://127.0.0.1:{runner.addresses[0][1]}/{path}"
            yield
        finally:
            await runner.cleanup()
            self._record_calls_without_results()

    async def _serve(self, incoming: web.Request) -> web.StreamResponse:
        route = incoming.match_info["route"].strip("/").removeprefix("v1/")
        api = self._apis.get(route) if incoming.method == "POST" else None
        if api is None:
            self.unserved = f"It asked for /{one_line(route)}, but the proxy answers only chat requests."
            self._note_once(self.unserved)
            return _refusal(404, self.unserved)
        self.called = True
        try:
            body = json.loads(encodable(json.dumps(json.loads(await incoming.read()), ensure_ascii=False)))
            request = api.request(body)
        except Unsupported as feature:
            return self._fail(f"Its request holds {one_line(str(feature))}, which the proxy cannot pass on.")
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RecursionError,
            web.HTTPException,
        ) as error:
            return self._fail(
                f"The proxy cannot read its request to /{route}: {one_line(describe(error), 200)}"
            )
        return await self._answer(incoming, api, body, request)

    async def _answer(
        self, incoming: web.Request, api: ModelApi, body: Json, request: Request
    ) -> web.StreamResponse:
        streams = body.get("stream", api.streams_by_default)
        outgoing = web.StreamResponse(
            headers={"Content-Type": api.stream_type if streams else "application/json"}
        )
        await outgoing.prepare(incoming)
        call = asyncio.ensure_future(self._call(body, request))
        try:
            # A client that hears nothing gives up, and a call can wait long for its turn at a local server.
            while not (await asyncio.wait([call], timeout=_KEEP_ALIVE_SECONDS))[0]:
                await outgoing.write((api.keep_alive(body) if streams else " ").encode())
        finally:
            call.cancel()
        if reply := call.result():
            response = api.response(reply, body)
            await outgoing.write(
                ("".join(api.frames(response, body)) if streams else json.dumps(response)).encode()
            )
        return outgoing

    async def _call(self, body: Json, request: Request) -> Reply | None:
        settings = body | (body["options"] if isinstance(body.get("options"), dict) else {})
        for name in _SAMPLING:
            if settings.get(name) is not None:
                self._note_once(
                    f"The agent's own {name} is not sent. Set it with a flag, or in a variant's sampling."
                )
        # The model name that the program asks for is a role, so a variant can give each name its own model.
        scope = self._attempt.scope()._replace(role=str(body.get("model")))
        try:
            return await self._calls.model(scope, request)
        except Exception as error:  # noqa: BLE001 - it is raised again where the program is awaited
            self._end_with(error)
            return None

    def _fail(self, problem: str) -> web.Response:
        self._end_with(ProviderError(problem))
        return _refusal(400, problem)

    def _end_with(self, error: Exception) -> None:
        if not self.failure.done():
            self.failure.set_result(error)

    def _note_once(self, text: str) -> None:
        if self._calls.first_time(text):
            self._calls.recorder.add(Noted, self._attempt.scope(), topic="info", text=text)

    def _record_calls_without_results(self) -> None:
        """A call is recorded when a later request brings its result. Some programs never send that request."""
        events = self._calls.recorder.events[self._first_event :]
        recorded = {event.call.id for event in events if isinstance(event, ToolCalled)}
        for event in replies(events):
            for call in event.reply.calls:
                if call.id not in recorded and not call.name.startswith(_ANSWER_TOOLS):
                    self._calls.recorder.tool_called(self._attempt.scope(), call)


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"type": "invalid_request_error", "message": message}}, status=status)
