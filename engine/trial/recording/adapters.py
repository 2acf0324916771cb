"""The LangChain chat model and tools that every agent is handed."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from pydantic import Field

from bakeoff.core.events import Noted, ToolReturned
from bakeoff.core.model import Reply, Request, Sampling, ToolCall, ToolSpec
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.recording.messages import (
    ai_message,
    from_langchain,
    plain_arguments,
    tool_message,
    tool_spec,
)
from bakeoff.engine.trial.recording.recorder import Scope

CHAT_TYPE = "bakeoff"
_SAMPLING = {*Sampling.model_fields, "seed", "options", "num_predict", "max_completion_tokens"}


class RecordingChat(BaseChatModel):
    """A chat model that streams tokens to the recorder, but gives the graph whole messages, to save CPU."""

    calls: Calls = Field(exclude=True)
    scope: Callable[[], Scope] = Field(exclude=True)
    cache: Any = False
    offered: tuple[ToolSpec, ...] = Field(default=(), exclude=True)
    require_tool: bool = False

    @property
    def _llm_type(self) -> str:
        return CHAT_TYPE

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[Any, AIMessage]:
        specs = tuple(tool.spec if isinstance(tool, RecordingTool) else tool_spec(tool) for tool in tools)
        named = tuple(spec for spec in specs if spec.name == tool_choice)
        if tool_choice == "none":
            return self.model_copy(update={"offered": ()})
        required = tool_choice not in (None, False, "auto")
        return self.model_copy(update={"offered": named or specs, "require_tool": required})

    async def ainvoke(
        self,
        input: Any,
        config: RunnableConfig | None = None,
        *,
        stop: list[str] | None = None,
        **kwargs: Any,
    ) -> AIMessage:
        """Skips LangChain's callback set-up if there is no handler: it takes a tenth of a trial's CPU time."""
        callbacks = (var_child_runnable_config.get() or {}).get("callbacks")
        if config or self.callbacks or getattr(callbacks, "handlers", callbacks):
            return await super().ainvoke(input, config, stop=stop, **kwargs)
        call = self._call(self._convert_input(input).to_messages(), stop, kwargs)
        return ai_message(await self.calls.from_any_loop(call))

    def _generate(self, messages: list[BaseMessage], stop: Any = None, *_: Any, **bound: Any) -> ChatResult:
        return _result(self.calls.from_any_thread(self._call(messages, stop, bound)))

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, *_: Any, **bound: Any
    ) -> ChatResult:
        return _result(await self.calls.from_any_loop(self._call(messages, stop, bound)))

    def _call(
        self, messages: list[BaseMessage], stop: list[str] | None, bound: dict[str, Any]
    ) -> Coroutine[Any, Any, Reply]:
        for name in bound.keys() & _SAMPLING:
            text = f"The agent's own {name} is not sent. Set it with a flag, or in a variant's sampling."
            if self.calls.first_time(text):
                self.calls.recorder.add(Noted, self.scope(), topic="info", text=text)
        request = Request(
            messages=from_langchain(messages),
            tools=self.offered or tuple(map(tool_spec, bound.get("tools", ()))),
            require_tool=self.require_tool,
            json_schema=bound.get("json_schema"),
            stop=tuple(stop or ()),
        )
        return self.calls.model(self.scope(), request)


def _result(reply: Reply) -> ChatResult:
    return ChatResult(generations=[ChatGeneration(message=ai_message(reply))])


class RecordingTool(BaseTool):
    """A tool that overrides `run` and `arun`, so that `Calls.tool` checks arguments and reports failures."""

    spec: ToolSpec = Field(exclude=True)
    calls: Calls = Field(exclude=True)
    scope: Callable[[], Scope] = Field(exclude=True)

    def run(self, tool_input: Any, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        call = self._call(tool_input, tool_call_id)
        return _output(call, self.calls.from_any_thread(self.calls.tool(self.scope(), call)))

    async def arun(self, tool_input: Any, *args: Any, tool_call_id: str | None = None, **kwargs: Any) -> Any:
        call = self._call(tool_input, tool_call_id)
        return _output(call, await self.calls.from_any_loop(self.calls.tool(self.scope(), call)))

    def _run(self, **arguments: Any) -> Any:
        return self.run(arguments)

    def _call(self, tool_input: Any, call_id: str | None) -> ToolCall:
        if not isinstance(tool_input, dict):
            tool_input = {next(iter(self.args), "input"): tool_input}
        return ToolCall(id=call_id or "", name=self.name, arguments=plain_arguments(tool_input))


def _output(call: ToolCall, returned: ToolReturned) -> str | ToolMessage:
    return tool_message(call, returned) if call.id else returned.text
