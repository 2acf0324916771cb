"""Running a user's LangGraph graph as LangGraph's own server would: with its context, a thread and a store."""

import dataclasses
import traceback
import typing
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.pregel import Pregel
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command
from pydantic import BaseModel

from bakeoff.core.errors import GaveUp, UserError
from bakeoff.core.text import listed, one_line
from bakeoff.engine.trial.recording.tracebacks import describe
from bakeoff.engine.trial.user_code.results import (
    ANSWER_NAMES,
    WHOLE,
    Fields,
    Unclear,
    answer_in,
    fields_of,
    only_one,
)

_INPUT_NAMES = ("question", "input", "query", "prompt", "task", "request", "user_input", "user_query")


@dataclass
class Thread:
    """What a graph remembers from one turn of a trial to the next. No other trial sees it."""

    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    store: InMemoryStore = field(default_factory=InMemoryStore)
    saver: InMemorySaver | None = None
    waits_for_reply: bool = False


class Graph:
    def __init__(
        self, graph: StateGraph[Any] | Runnable[Any, Any], chosen: Fields, *, persistent: bool
    ) -> None:
        """Raises UserError for a graph that can never run. A `persistent` one always gets a checkpointer."""
        try:
            self._graph = graph.compile() if isinstance(graph, StateGraph) else graph
        except (TypeError, ValueError) as error:
            raise UserError(f"The graph cannot be compiled: {error}") from error
        self._persistent = persistent
        self._inputs = _input_types(self._graph)
        self._input = self._choose_input(chosen.input)
        self._answer, self._answer_field = chosen.answer, self._choose_answer(chosen.answer)
        self._context_schema = getattr(self._graph, "context_schema", None)

    def _choose_input(self, chosen: str | None) -> str:
        names = list(self._inputs)
        if chosen and names and chosen not in names:
            raise Unclear("input", names, f"The graph's input has no field '{chosen}'.")
        texts = [name for name in names if _may_be_text(self._inputs[name]) and name not in ANSWER_NAMES]
        name = chosen or ("messages" if "messages" in names or not names else only_one(texts, _INPUT_NAMES))
        if name is None:
            raise Unclear("input", texts or names)
        schema = self._graph.builder.input_schema if isinstance(self._graph, CompiledStateGraph) else None
        if needed := [each for each in _required(schema) if each != name]:
            raise UserError(_lacking_input(needed, name))
        return name

    def _choose_answer(self, chosen: str | None) -> str | None:
        """The field of the final state that holds the answer. None if only the result can tell."""
        names = getattr(self._graph, "output_channels", None)
        if not isinstance(names, list):
            return None
        if chosen and chosen != WHOLE and chosen.partition(".")[0] not in names:
            raise Unclear("answer", names, f"The graph's output has no field '{chosen}'.")
        if chosen or "messages" in names:
            return None
        candidates = [name for name in names if name != self._input] or names
        if name := only_one(candidates, ANSWER_NAMES):
            return name
        raise Unclear("answer", candidates)

    def context_defaults(self) -> dict[str, Any]:
        """Each field of the graph's context with its default, or None where it has none."""
        schema = self._context_schema
        if schema is None:
            return {}
        if not (dataclasses.is_dataclass(schema) or issubclass(schema, BaseModel)):
            return dict.fromkeys(getattr(schema, "__annotations__", ()))
        if not _required(schema):
            try:
                return dict(fields_of(schema()) or {})  # made for real, as it may read the environment
            except Exception as error:
                raise UserError(
                    f"The graph's context cannot be made: {one_line(describe(error), 300)}"
                ) from error
        return dict.fromkeys(_required(schema)) | _defaults(schema)

    def _context(self, options: Mapping[str, Any]) -> Any:
        schema, defaults = self._context_schema, self.context_defaults()
        # Only what a variant changed is passed, so that the context works out the rest as it usually does.
        given = {name: value for name, value in options.items() if defaults.get(name, value) != value}
        if missing := [name for name in _required(schema) if name not in given]:
            raise UserError(_lacking_context(missing))
        try:
            return schema(**given) if schema else None
        except (TypeError, ValueError) as error:
            raise UserError(
                f"The options do not fit the graph's context: {one_line(str(error), 300)}"
            ) from error

    async def run(
        self,
        messages: list[BaseMessage],
        options: Mapping[str, Any],
        config: RunnableConfig,
        thread: Thread,
        *,
        last: bool,
    ) -> str:
        """Answers the last of `messages`. `last` says that no turn follows, so nobody would answer a question."""
        prompt = str(messages[-1].text)
        if not isinstance(self._graph, Pregel):
            # It is sent the earlier turns again, so a graph that it wraps must not remember them.
            config = {**config, "configurable": {"thread_id": str(uuid.uuid4())}}
            return answer_in(await self._graph.ainvoke(self._payload(messages), config), prompt, self._answer)
        unseen = messages[-1:] if thread.saver else messages
        payload = Command(resume=prompt) if thread.waits_for_reply else self._payload(unseen)
        config = {**config, "configurable": {**options, **config["configurable"]}}
        graph = self._with_memory(self._graph, thread)
        state, pauses = await self._stream(graph, payload, config, self._context(options))
        thread.waits_for_reply = bool(pauses and thread.saver and not last)
        if pauses is None:
            return self._answer_in(state, prompt)
        if not pauses:
            raise GaveUp("The graph paused at a breakpoint, which is no answer.")
        question = "\n".join(str(each.value) for each in pauses)
        if thread.waits_for_reply:
            return question
        raise GaveUp(f"The graph paused to ask for input, which is no answer: {one_line(question, 300)}")

    def _payload(self, messages: list[BaseMessage]) -> Any:
        takes_messages = self._input == "messages" or not _may_be_text(self._inputs.get(self._input, str))
        value = messages if takes_messages else str(messages[-1].text)
        return value if self._input == WHOLE else {self._input: value}

    def _with_memory(self, graph: Pregel[Any], thread: Thread) -> Pregel[Any]:
        """The graph's own checkpointer is replaced: it may be synchronous, and trials are not to fill its database."""
        if thread.saver is None and (graph.checkpointer or self._persistent):
            own = graph.checkpointer if isinstance(graph.checkpointer, BaseCheckpointSaver) else None
            thread.saver = InMemorySaver(serde=own.serde if own else None)
        store = thread.store if graph.store is None else graph.store
        return graph.copy({"checkpointer": thread.saver, "store": store})

    async def _stream(
        self, graph: Pregel[Any], payload: Any, config: RunnableConfig, context: Any
    ) -> tuple[Any, Any]:
        """The last state, and the interrupts if it paused. `ainvoke` does not tell of a pause at a breakpoint."""
        state, pauses, first_step = None, None, True
        parts: Any = graph.astream(
            payload,
            config,
            context=context,
            stream_mode=["updates", "values"],
            output_keys=graph.output_channels,
        )
        try:
            async for mode, part in parts:
                if isinstance(part, dict) and "__interrupt__" in part:
                    pauses = part["__interrupt__"]
                elif mode == "values":
                    state = part
                else:
                    first_step = False
        except KeyError as error:
            name = str(error.args[0]) if error.args else ""
            if first_step and name in self._inputs.keys() - {self._input}:
                raise UserError(_lacking_input([name], self._input)) from error
            if isinstance(context, dict) and name in self.context_defaults().keys() - context.keys():
                raise UserError(_lacking_context([name])) from error
            raise
        except (TypeError, AttributeError) as error:
            # LangGraph turns an empty context into None.
            line = traceback.extract_tb(error.__traceback__)[-1].line or ""
            if context == {} and "NoneType" in str(error) and ".context" in line:
                raise UserError(_lacking_context(list(self.context_defaults()))) from error
            raise
        return state, pauses

    def _answer_in(self, state: Any, prompt: str) -> str:
        names = getattr(self._graph, "output_channels", None)
        if isinstance(names, list):  # a field that no node wrote is absent from the state
            state = dict.fromkeys(names) | (state or {})
        if self._answer_field:
            state = {self._answer_field: state[self._answer_field]}
        return answer_in(state, prompt, self._answer)


def _input_types(graph: Runnable[Any, Any]) -> dict[str, Any]:
    """The fields of its input with their types. Empty if it does not declare any."""
    if isinstance(graph, CompiledStateGraph):
        channels = graph.builder.schemas[graph.builder.input_schema]
        return {name: each.ValueType for name, each in channels.items() if hasattr(each, "ValueType")}
    if isinstance(graph, Pregel):  # an @entrypoint function
        return {WHOLE: str} if graph.InputType is str else {}
    return dict.fromkeys(getattr(getattr(graph, "first", graph), "input_variables", ()), str)


def _may_be_text(kind: Any) -> bool:
    is_container = typing.get_origin(kind) in (
        list,
        dict,
        set,
        tuple,
        typing.get_origin(typing.Sequence[str]),
    )
    return not is_container and (kind in (str, Any) or any(map(_may_be_text, typing.get_args(kind))))


def _required(schema: Any) -> list[str]:
    """The fields without a default. A TypedDict does not say: its fields are commonly left out."""
    if isinstance(schema, type) and issubclass(schema, BaseModel):
        return [name for name, each in schema.model_fields.items() if each.is_required()]
    fields = dataclasses.fields(schema) if dataclasses.is_dataclass(schema) else ()
    return [
        each.name
        for each in fields
        if each.init and each.default is each.default_factory is dataclasses.MISSING
    ]


def _defaults(schema: Any) -> dict[str, Any]:
    if issubclass(schema, BaseModel):
        return {name: each.default for name, each in schema.model_fields.items() if not each.is_required()}
    return {
        each.name: each.default
        for each in dataclasses.fields(schema)
        if each.default is not dataclasses.MISSING
    }


def _lacking_input(names: list[str], given: str) -> str:
    return (
        f"The graph needs the input {listed(names)}, but only {given} is given. If the prompt belongs there, end the "
        f"agent's name with #input={names[0]}. Otherwise give it a default, or call the graph from a function."
    )


def _lacking_context(names: list[str]) -> str:
    return f"The graph's context needs {listed(names)}. Give it a default, or a value: --set {names[0]}=VALUE"
