"""Users' graphs and functions as agents."""

import inspect
import json
import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphRecursionError
from langgraph.graph.state import CompiledStateGraph, StateGraph

from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.errors import GaveUp, LimitReached, UserError
from bakeoff.core.experiment import Price
from bakeoff.core.secrets import is_secret
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.user_code import threads
from bakeoff.engine.trial.user_code.callbacks import RecordingCallbackHandler
from bakeoff.engine.trial.user_code.loading import load, named, open_parameters, shown
from bakeoff.engine.trial.user_code.own_models import as_outcome


def _messages(attempt: Attempt) -> list[BaseMessage]:
    return [*(message.model_copy() for message in attempt.history), HumanMessage(attempt.prompt)]


_ARGUMENTS: dict[str, Callable[[Attempt], object]] = {
    "prompt": lambda attempt: attempt.prompt,
    "messages": _messages,
    "model": lambda attempt: attempt.model,
    "llm": lambda attempt: attempt.model,
    "tools": lambda attempt: attempt.tools,
    "attempt": lambda attempt: attempt,
}
_FORMS = "a function (model, tools) that returns a graph, a compiled graph, or a function (prompt)"


def resolve_agent(ref: str, folder: Path, prices: Mapping[str, Price]) -> Agent:
    """Loads an agent in any of its forms. `prices` are for the models that the agent creates itself."""
    loaded = load("agent", ref, folder)
    target, ref = named(loaded, ref), shown(ref)
    if isinstance(target, Agent):
        return replace(target, source_hash=loaded.source_hash or target.source_hash)
    if isinstance(target, StateGraph | Runnable):
        try:
            graph = _runnable(target)
        except (TypeError, ValueError) as error:
            raise UserError(f"{ref} cannot be an agent. {error}") from error
        return replace(_agent(lambda: graph, {}, {}, prices), source_hash=loaded.source_hash)
    if not callable(target):
        raise UserError(f"{ref} is a {type(target).__name__}. An agent is {_FORMS}.")
    return replace(_agent(target, *_parameters(target, ref), prices), source_hash=loaded.source_hash)


def _parameters(function: Callable[..., Any], ref: str) -> tuple[dict[str, str], dict[str, Any]]:
    """What each argument is given, and the arguments with defaults, which become the agent's options."""
    wanted, options, unknown, unbound = {}, {}, [], open_parameters(function)
    for each in inspect.signature(function).parameters.values():
        # A `prompt` or `model` whose default is a string is an option, and is not filled in.
        if each.name in _ARGUMENTS and each.name in unbound and not isinstance(each.default, str):
            wanted[each.name] = each.name
        elif each.default is not each.empty:
            if _is_plain(each.default) and not is_secret(each.name, str(each.default)):
                options[each.name] = each.default
        elif each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            unknown.append(each.name)
    # Arguments with other names are taken to be `(model, tools)` if there are two, or else `prompt`.
    guesses = ["model", "tools"] if len(unknown) == 2 and not wanted else ["prompt"]
    if len(unknown) > len(guesses) or (unknown and "prompt" in wanted):
        raise UserError(
            f"{ref} takes '{unknown[-1]}', which bakeoff cannot give it. Give that argument a default, "
            f"or name it one of: {', '.join(_ARGUMENTS)}."
        )
    return wanted | dict(zip(unknown, guesses, strict=False)), options


def _is_plain(value: object) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False


def _agent(
    function: Callable[..., Any],
    wanted: Mapping[str, str],
    options: Mapping[str, Any],
    prices: Mapping[str, Price],
) -> Agent:
    own_model = not {"model", "llm", "attempt"} & set(wanted.values())

    async def recorded(attempt: RecordingAttempt) -> str:
        handler = RecordingCallbackHandler(attempt, prices)
        attempt = replace(attempt, scope=handler.scope)
        config: RunnableConfig = {"callbacks": [handler]}
        var_child_runnable_config.set(config)
        try:
            arguments = {name: _ARGUMENTS[what](attempt) for name, what in wanted.items()}
            result = await threads.call(function, **arguments, **attempt.options)
            if isinstance(result, StateGraph | Runnable):
                # A fresh thread each time, so that a graph with a checkpointer remembers no other trial.
                config |= {"configurable": {"thread_id": uuid.uuid4().hex}}
                result = await _runnable(result).ainvoke({"messages": _messages(attempt)}, config)
            return _answer(result, attempt.prompt)
        except GraphRecursionError as error:
            raise LimitReached("The graph reached its own recursion limit.") from error
        except Exception as error:
            if outcome := as_outcome(error) or as_outcome(error.__cause__):
                raise outcome from error
            raise
        finally:
            handler.close()

    async def work(attempt: Attempt) -> str:
        assert isinstance(attempt, RecordingAttempt)
        return await (threads.SHARED if own_model else threads.PRIVATE).run(lambda: recorded(attempt))

    return Agent(work, options, own_model=own_model)


def _runnable(graph: StateGraph[Any] | Runnable[Any, Any]) -> Runnable[Any, Any]:
    compiled = graph.compile() if isinstance(graph, StateGraph) else graph
    if isinstance(compiled, CompiledStateGraph) and "messages" not in compiled.channels:
        raise TypeError("The graph's state has no 'messages'. Wrap it in a function that takes `prompt`.")
    return compiled


def _answer(result: object, prompt: str) -> str:
    if isinstance(result, Mapping):
        if "__interrupt__" in result:
            raise GaveUp("The graph stopped to ask for input.")
        result = result.get("messages", result)
    if isinstance(result, list) and result:
        result = convert_to_messages(result[-1:])[0]
        if result.text == prompt:
            raise GaveUp("It added no message to the task.")
    if isinstance(result, BaseMessage):
        return str(result.text)
    if isinstance(result, str | int | float):
        return str(result)
    raise TypeError(f"The agent returned {result!r:.80}. It must return text, a message or a graph.")
