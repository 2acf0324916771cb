"""Connects a Host to the official A2A SDK, which handles versions 1.0 and 0.3."""

import secrets
from collections.abc import Sequence

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.context import ServerCallContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import a2a_pb2
from google.protobuf.json_format import MessageToDict, ParseDict

from bakeoff.core import registry
from bakeoff.core.json_values import map_strings
from bakeoff.core.text import encodable
from bakeoff.engine.remote.steps import EXTENSION, SEED_KEY, STEP_KEY, Step
from bakeoff.engine.serving.host import MAX_REMEMBERED, Host, Request


def card_for(host: Host, url: str, *, guarded: bool) -> a2a_pb2.AgentCard:
    """The agent card. Anyone can read it, so it holds no prompt, file path or model server's address."""
    name, entry = host.contender.label, registry.entries("agent").get(host.contender.agent)
    summary = entry.summary if entry and entry.summary else f"The agent {name}."
    params = {
        "environments": [each for each in host.environments if each in registry.entries("tool")],
        "concurrency": host.concurrency,
    }
    ours = {"uri": EXTENSION, "description": "Reports its model replies and tool calls.", "params": params}
    card: dict[str, object] = {
        "name": name,
        "description": summary,
        "version": host.revision,
        "supportedInterfaces": [
            {"url": url, "protocolBinding": "JSONRPC", "protocolVersion": each} for each in ("1.0", "0.3")
        ],
        "capabilities": {"streaming": True, "extensions": [ours]},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "answer", "name": name, "description": summary, "tags": ["text", *host.tools]}],
    }
    if guarded:
        card["securitySchemes"] = {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}}
        card["securityRequirements"] = [{"schemes": {"bearer": {}}}]
    return ParseDict(card, a2a_pb2.AgentCard())


def handler_for(host: Host, card: a2a_pb2.AgentCard) -> DefaultRequestHandler:
    return DefaultRequestHandler(_Executor(host), _RecentTasks(), card)


class _Executor(AgentExecutor):
    def __init__(self, host: Host) -> None:
        self._host = host

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        task = TaskUpdater(event_queue, context.task_id or "", context.context_id or "")
        if context.current_task is None:
            status = a2a_pb2.TaskStatus(state=a2a_pb2.TASK_STATE_WORKING)
            history = [context.message] if context.message else []
            await event_queue.enqueue_event(
                a2a_pb2.Task(id=task.task_id, context_id=task.context_id, status=status, history=history)
            )
        if not (text := context.get_user_input()).strip():
            await task.reject(
                task.new_agent_message([_text("The message has no text. Send the task as text.")])
            )
            return

        async def send_steps(steps: Sequence[Step]) -> None:
            await task.start_work(task.new_agent_message([_part(step) for step in steps]))

        traceparent = context.call_context.state.get("headers", {}).get("traceparent")
        trial = await self._host.answer(
            Request(text, task.context_id, _seed(context), traceparent), send_steps
        )
        if trial.answer is None:
            await task.failed(task.new_agent_message([_text(trial.problem or trial.status)]))
        else:
            await task.add_artifact([_text(trial.answer)], name="answer", last_chunk=True)
            await task.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        """The SDK then cancels `execute`."""
        await TaskUpdater(event_queue, context.task_id or "", context.context_id or "").cancel()


def _seed(context: RequestContext) -> int:
    """The caller's seed, so that its repeats differ and can be reproduced. Without one, a random seed."""
    given = MessageToDict(context.message.metadata).get(SEED_KEY) if context.message else None
    return int(given) if isinstance(given, int | float) and 0 <= given < 2**31 else secrets.randbelow(2**31)


def _text(text: str) -> a2a_pb2.Part:
    return a2a_pb2.Part(text=encodable(text))


def _part(step: Step) -> a2a_pb2.Part:
    fields = map_strings(step.model_dump(exclude_defaults=True), encodable)
    return ParseDict({"data": {STEP_KEY: fields}}, a2a_pb2.Part())


class _RecentTasks(InMemoryTaskStore):
    """Keeps only the latest finished tasks, so that a long-running server does not fill its memory."""

    def __init__(self) -> None:
        super().__init__()
        self._finished: dict[str, None] = {}

    async def save(self, task: a2a_pb2.Task, context: ServerCallContext) -> None:
        await super().save(task, context)
        if task.status.state != a2a_pb2.TASK_STATE_WORKING:
            self._finished[task.id] = None
        if len(self._finished) > MAX_REMEMBERED:
            del self._finished[oldest := next(iter(self._finished))]
            await self.delete(oldest, context)
