"""An agent behind a2a-sdk 0.3, at /streaming and /blocking. It runs in an environment that has that version."""

import sys

import uvicorn
from a2a.server.agent_execution import AgentExecutor
from a2a.server.apps import A2AStarletteApplication
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, Part, TextPart
from a2a.utils import new_task
from starlette.applications import Starlette
from starlette.routing import Mount


def text(words):
    return [Part(TextPart(text=words))]


class Scripted(AgentExecutor):
    async def execute(self, context, event_queue):
        asked, task = context.get_user_input(), context.current_task
        if asked.startswith("crash"):
            raise RuntimeError("it broke")
        if task is None:
            await event_queue.enqueue_event(task := new_task(context.message))
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        if asked.startswith("fail"):
            await updater.failed(updater.new_agent_message(text("Out of ideas")))
        elif asked.startswith("ask"):
            await updater.requires_input(updater.new_agent_message(text("Which?")), final=True)
        else:
            await updater.add_artifact(text("ANSWER: 4"), "answer")
            await updater.add_artifact(text("3" if context.current_task else "2"), "answer", append=True)
            await updater.complete()

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def mounted(name, port):
    card = AgentCard(
        name=name,
        description="Scripted.",
        version="1",
        url=f"http://127.0.0.1:{port}/{name}/",
        capabilities=AgentCapabilities(streaming=name == "streaming"),
        default_input_modes=["text"],
        default_output_modes=["text"],
        skills=[],
    )
    handler = DefaultRequestHandler(Scripted(), InMemoryTaskStore())
    return Mount(f"/{name}", A2AStarletteApplication(card, handler).build())


if __name__ == "__main__":
    port = int(sys.argv[1])
    app = Starlette(routes=[mounted(name, port) for name in ("streaming", "blocking")])
    uvicorn.run(app, host="127.0.0.1", port=port)
