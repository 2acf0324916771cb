"""An agent behind the official A2A SDK, on loopback. Its task's first word says how it behaves."""

import asyncio
import socket
import threading
import uuid

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import a2a_pb2 as wire
from google.protobuf.json_format import ParseDict
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route

DIALECTS = ("1.0", "1.0-blocking", "1.0-rest", "0.3", "0.3-blocking")


def text(words):
    return [wire.Part(text=words)]


def function(kind, **data):
    return ParseDict({"data": data, "metadata": {"adk_type": f"function_{kind}"}}, wire.Part())


class Scripted(AgentExecutor):
    def __init__(self):
        self.heard, self.cancelled = [], []
        self.gathering = None

    async def execute(self, context, event_queue):
        asked, task = context.get_user_input(), TaskUpdater(event_queue, context.task_id, context.context_id)
        self.heard.append(context)
        behaviour = getattr(self, asked.split()[0].lower(), self.plain)
        if behaviour != self.message and context.current_task is None:
            status = wire.TaskStatus(state=wire.TASK_STATE_SUBMITTED)
            await event_queue.enqueue_event(
                wire.Task(
                    id=task.task_id, context_id=task.context_id, status=status, history=[context.message]
                )
            )
        await behaviour(task)

    async def cancel(self, context, event_queue):
        self.cancelled.append(context.task_id)
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()

    async def plain(self, task):
        await task.start_work(task.new_agent_message(text("Looking at 7 things")))
        await task.add_artifact(text("ANSWER: 4"), "answer", last_chunk=False)
        await task.add_artifact(text("2"), "answer", append=True, last_chunk=True)
        await task.complete(task.new_agent_message(text("Done in 3 steps")))

    async def message(self, task):
        reply = wire.Message(role=wire.ROLE_AGENT, message_id=uuid.uuid4().hex, parts=text("ANSWER: 42"))
        await task.event_queue.enqueue_event(reply)

    async def tools(self, task):
        call = function("call", id="c1", name="multiply", args={"a": 6, "b": 7})
        result = function("response", id="c1", name="multiply", response={"result": "42"})
        for part in (call, result):
            await task.start_work(task.new_agent_message([part]))
        await self.plain(task)

    async def fail(self, task):
        await task.add_artifact(text("ANSWER: 42"))
        await task.failed(task.new_agent_message(text("Out of ideas")))

    async def reject(self, task):
        await task.reject()

    async def crash(self, task):
        raise RuntimeError("it broke")

    async def ask(self, task):
        await task.requires_input(task.new_agent_message(text("Which 42?")))

    async def login(self, task):
        await task.requires_auth(task.new_agent_message(text("Sign in first")))

    async def hang(self, task):
        await task.start_work(task.new_agent_message(text("Hanging")))
        await asyncio.Event().wait()

    async def gather(self, task):
        """Answers only once four tasks are under way together."""
        self.gathering = self.gathering or asyncio.Barrier(4)
        await self.gathering.wait()
        await self.plain(task)


class SdkAgent:
    """Each of DIALECTS is a path, with a card that offers only that."""

    def __init__(self):
        self.executor = Scripted()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.version = "1"

    def __enter__(self):
        card = wire.AgentCard(name="scripted", capabilities=wire.AgentCapabilities(streaming=True))
        handler = DefaultRequestHandler(self.executor, InMemoryTaskStore(), card)
        app = Starlette(routes=[Mount(f"/{each}", routes=self._routes(each, handler)) for each in DIALECTS])
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()

    def _routes(self, dialect, handler):
        old, rest, url = dialect.startswith("0.3"), "rest" in dialect, f"{self.url}/{dialect}"
        listed = (
            {"url": url, "protocolBinding": "HTTP+JSON"}
            if rest
            else {"url": f"{url}/rpc", "protocolBinding": "JSONRPC"}
        )
        place = (
            {"url": f"{url}/rpc"} if old else {"supportedInterfaces": [listed | {"protocolVersion": "1.0"}]}
        )

        async def card(request):
            capabilities = {"streaming": "blocking" not in dialect}
            return JSONResponse(
                {"name": "scripted", "version": self.version, "capabilities": capabilities} | place
            )

        work = (
            create_rest_routes(handler)
            if rest
            else create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=old)
        )
        return [Route("/.well-known/agent-card.json", card), *work]
