"""Recording the models, tools and sub-graphs that a user's agent brings along, from LangChain's callbacks."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config

from bakeoff.core.events import ModelReplied, Noted, ToolReturned
from bakeoff.core.experiment import Price
from bakeoff.core.model import Request, ToolCall
from bakeoff.engine.trial.recording.adapters import CHAT_TYPE
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.messages import from_langchain, plain_arguments, tool_spec
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.engine.trial.recording.tracebacks import describe
from bakeoff.engine.trial.user_code import own_models
from bakeoff.engine.trial.user_code.subgraphs import Subgraphs, namespace

T = TypeVar("T")


@dataclass
class _Call:
    scope: Scope
    seq: int
    began: float
    model: str = ""
    first_token: float | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began


def _is_news(record: logging.LogRecord) -> bool:
    """LangChain logs what a handler raises, and ours raises only to end a trial."""
    return "Watcher" not in record.getMessage()


class RecordingCallbackHandler(BaseCallbackHandler):
    run_inline = True
    raise_error = True  # a spent budget stops the agent

    def __init__(self, attempt: RecordingAttempt, prices: Mapping[str, Price]) -> None:
        self._calls, self._recorder, self._prices = attempt.calls, attempt.calls.recorder, prices
        logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_news)
        self._subgraphs = Subgraphs(attempt)
        self._open: dict[UUID, _Call] = {}
        self._nodes: dict[UUID, str] = {}

    def scope(self) -> Scope:
        """That of whichever node is running in this context. A node's own name is a role too."""
        metadata = (var_child_runnable_config.get() or {}).get("metadata") or {}
        scope = self._subgraphs.scope(namespace(metadata))
        if (node := str(metadata.get("langgraph_node"))) in self._calls.models:
            return scope._replace(role=node)
        return scope

    def close(self) -> None:
        self._subgraphs.end("")

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        node = namespace(kwargs.get("metadata"))
        if node and node not in self._nodes.values():
            self._nodes[run_id] = node

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if node := self._nodes.pop(run_id, None):
            self._subgraphs.end(node)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self.on_chain_end(None, run_id=run_id)

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        settings, metadata = kwargs.get("invocation_params") or {}, kwargs.get("metadata") or {}
        if settings.get("_type") == CHAT_TYPE:
            return
        own_models.keep_streamed_usage()
        with self._calls.guard():
            self._calls.budget.step()
        scope = self._subgraphs.scope(namespace(metadata))
        model = f"{metadata.get('ls_provider', 'own')}:{metadata.get('ls_model_name', 'unknown')}"
        tools = tuple(map(tool_spec, settings.get("tools") or ()))
        called = self._recorder.model_called(
            scope, model, Request(messages=from_langchain(messages[0]), tools=tools)
        )
        self._open[run_id] = _Call(scope, called.seq, time.monotonic(), model)

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any) -> None:
        if call := self._open.get(run_id):
            with self._calls.guard():
                for fragment in own_models.fragments(token, chunk):
                    call.first_token = call.first_token or call.seconds
                    self._recorder.stream(call.scope, call.seq, fragment)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.pop(run_id, None):
            timing = {"seconds": call.seconds, "first_token": call.first_token}
            reply = own_models.reply_of(response.generations[0][0], call.model, self._prices, **timing)
            self._recorder.add(ModelReplied, call.scope, call=call.seq, reply=reply)
            with self._calls.guard():
                self._calls.budget.spend(reply.usage)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if (call := self._open.pop(run_id, None)) and isinstance(error, Exception):
            self._recorder.add(Noted, call.scope, topic="info", text=describe(error), call=call.seq)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **kwargs: Any) -> None:
        inputs = kwargs.get("inputs")
        arguments = plain_arguments(input_str if inputs is None else inputs)
        call = ToolCall(id=kwargs.get("tool_call_id") or "", name=serialized["name"], arguments=arguments)
        scope = self._subgraphs.scope(namespace(kwargs.get("metadata")))
        with self._calls.guard():
            self._open[run_id] = _Call(scope, self._recorder.tool_called(scope, call).seq, time.monotonic())

    def on_tool_end(self, output: Any, *, run_id: UUID, **kwargs: Any) -> None:
        is_message = isinstance(output, ToolMessage)
        self._returned(
            run_id, str(output.text if is_message else output), is_message and output.status == "error"
        )

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._returned(run_id, f"Error: {describe(error)}", True)

    def _returned(self, run_id: UUID, text: str, failed: bool) -> None:
        if call := self._open.pop(run_id, None):
            self._recorder.add(
                ToolReturned, call.scope, call=call.seq, text=text, failed=failed, seconds=call.seconds
            )

    # LangChain makes a model stream when a handler has these two methods.
    def tap_output_aiter(self, run_id: UUID, output: T) -> T:
        return output

    def tap_output_iter(self, run_id: UUID, output: T) -> T:
        return output
