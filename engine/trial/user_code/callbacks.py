"""Recording the models, tools and sub-graphs of a user's agent, from LangChain's callbacks."""

import logging
import re
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables.config import var_child_runnable_config

from bakeoff.core.errors import ProviderError
from bakeoff.core.events import ModelReplied, Noted, SpanEnded, ToolReturned
from bakeoff.core.experiment import Price
from bakeoff.core.model import Request, ToolCall
from bakeoff.engine.trial.recording.adapters import CHAT_TYPE
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.messages import from_langchain, plain_arguments, tool_spec
from bakeoff.engine.trial.recording.recorder import Scope
from bakeoff.engine.trial.recording.tracebacks import describe
from bakeoff.engine.trial.user_code import own_models

T = TypeVar("T")


def namespace(metadata: Mapping[str, Any] | None) -> str:
    """LangGraph's path to the running node: `outer:id|inner:id`."""
    return str((metadata or {}).get("langgraph_checkpoint_ns", ""))


class Subgraphs:
    """Records each sub-graph as a span, so that its calls are credited to it as to a sub-agent."""

    def __init__(self, attempt: RecordingAttempt) -> None:
        self._attempt = attempt
        self._open: dict[str, Scope] = {}
        self._lock = threading.RLock()

    def scope(self, node: str) -> Scope:
        """The scope for a call from that node. A sub-graph that makes no call gets no span."""
        holder = node.rpartition("|")[0]
        # A bare number tells apart the graphs that one node runs in turn.
        if holder.rpartition("|")[2].isdigit():
            return self.scope(holder)
        if not holder:
            return self._attempt.scope()
        with self._lock:
            if holder not in self._open:
                name = holder.rpartition("|")[2].partition(":")[0]
                self._open[holder] = self._attempt.open_span(self.scope(holder), name, "")
            return self._open[holder]

    def end(self, node: str) -> None:
        """Ends the spans of the sub-graphs that this finished node ran."""
        with self._lock:
            for holder in [each for each in reversed(self._open) if each.startswith(node)]:
                parent = self.scope(holder)
                self._attempt.calls.recorder.add(SpanEnded, self._open.pop(holder), recipient=parent.actor)


@dataclass
class _Call:
    scope: Scope
    seq: int
    began: float
    model: str = ""
    node: str = ""
    """The path of the calling node, without the ids that differ from one visit to the next."""
    first_token: float | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """LangChain logs what a handler raises. Our handler raises on purpose, to end a trial."""
    return RecordingCallbackHandler.__name__ not in record.getMessage()


class RecordingCallbackHandler(BaseCallbackHandler):
    run_inline = True
    raise_error = True  # a spent budget stops the agent

    def __init__(self, attempt: RecordingAttempt, prices: Mapping[str, Price]) -> None:
        self._calls, self._recorder, self._prices = attempt.calls, attempt.calls.recorder, prices
        logging.getLogger("langchain_core.callbacks.manager").addFilter(_is_worth_logging)
        self._subgraphs = Subgraphs(attempt)
        self._open: dict[UUID, _Call] = {}
        self._nodes: dict[UUID, str] = {}
        self._failures: dict[str, ProviderError] = {}

    def scope(self) -> Scope:
        """The scope of the node that is running now. A node's name can also select a role's model."""
        metadata = (var_child_runnable_config.get() or {}).get("metadata") or {}
        scope = self._subgraphs.scope(namespace(metadata))
        if (node := str(metadata.get("langgraph_node"))) in self._calls.models:
            return scope._replace(role=node)
        return scope

    def unrecovered(self) -> ProviderError | None:
        """A failure of the agent's own model after which that node got no reply, by a retry or a fallback.

        Middleware may turn such a failure into text, which would be scored as a wrong answer.
        """
        return next(iter(self._failures.values()), None)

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
        node = re.sub(r":[^|]*", "", namespace(metadata))
        if settings.get("_type") == CHAT_TYPE:
            self._failures.pop(node, None)  # if the handed model fails too, that ends the trial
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
        self._open[run_id] = _Call(scope, called.seq, time.monotonic(), model, node)

    def on_llm_new_token(self, token: Any, *, run_id: UUID, chunk: Any = None, **kwargs: Any) -> None:
        if call := self._open.get(run_id):
            with self._calls.guard():
                for fragment in own_models.fragments(token, chunk):
                    call.first_token = call.first_token or call.seconds
                    self._recorder.stream(call.scope, call.seq, fragment)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.pop(run_id, None):
            self._failures.pop(call.node, None)
            timing = {"seconds": call.seconds, "first_token": call.first_token}
            reply = own_models.reply_of(response.generations[0][0], call.model, self._prices, **timing)
            self._recorder.add(ModelReplied, call.scope, call=call.seq, reply=reply)
            with self._calls.guard():
                self._calls.budget.spend(reply.usage)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if (call := self._open.pop(run_id, None)) and isinstance(error, Exception):
            self._recorder.add(Noted, call.scope, topic="info", text=describe(error), call=call.seq)
            if isinstance(outcome := own_models.as_outcome(error), ProviderError):
                self._failures[call.node] = outcome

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
