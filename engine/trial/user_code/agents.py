"""Users' graphs and functions as agents."""

import ast
import inspect
import json
import textwrap
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.errors import GraphRecursionError
from langgraph.graph.state import StateGraph

from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.errors import GaveUp, LimitReached, UserError
from bakeoff.core.events import Noted
from bakeoff.core.experiment import Price
from bakeoff.core.secrets import is_secret
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls
from bakeoff.engine.trial.user_code import langgraph_json, threads
from bakeoff.engine.trial.user_code.callbacks import RecordingCallbackHandler
from bakeoff.engine.trial.user_code.graphs import Graph, Thread
from bakeoff.engine.trial.user_code.loading import load, named, open_parameters, shown
from bakeoff.engine.trial.user_code.own_models import as_outcome
from bakeoff.engine.trial.user_code.results import Fields, Unclear, answer_in, split_fields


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
_SERVER_ARGUMENTS = ("config", "runtime")
"""What LangGraph's server gives to a function that makes a graph."""
_ROLE = "_model"
"""An argument such as `judge_model` is the model of the role `judge`."""
_FORMS = "a function (model, tools) that returns a graph, a compiled graph, or a function (prompt)"


def resolve_agent(ref: str, folder: Path, prices: Mapping[str, Price]) -> Agent:
    """Loads an agent in any of its forms. `prices` are for the models that the agent creates itself."""
    ref, chosen = split_fields(ref)
    in_project = langgraph_json.is_project(ref)
    code = langgraph_json.open_project(ref, folder) if in_project else ref
    loaded = load("agent", code, folder)
    target, ref = named(loaded, code), shown(ref)
    if isinstance(target, Agent):
        return replace(target, source_hash=loaded.source_hash or target.source_hash)
    original, wanted = target, dict[str, str]()
    if isinstance(target, StateGraph | Runnable):
        try:
            target = Graph(target, chosen, persistent=in_project)
            defaults = target.context_defaults()
        except Unclear as error:
            raise Unclear(error.setting, error.candidates, f"{ref}: {error.why}") from None
        except UserError as error:
            raise UserError(f"{ref} cannot be an agent. {error}") from error
        options = {name: value for name, value in defaults.items() if _can_be_option(name, value)}
    elif callable(target) and _has_signature(target):
        wanted, options = _parameters(target, ref)
    else:
        kind = "class" if isinstance(target, type) else type(target).__name__
        raise UserError(f"{ref} is a {kind}. An agent is {_FORMS}.")
    roles = tuple(name.removesuffix(_ROLE) for name in wanted.values() if name.endswith(_ROLE))
    own_model = not (roles or {"model", "llm", "attempt"} & set(wanted.values()))
    loops = threads.loops_for(original) if own_model else threads.PRIVATE
    work = _UserAgent(target, wanted, chosen, in_project, prices, loops)
    return Agent(work, options, roles, own_model=own_model, source_hash=loaded.source_hash)


def _has_signature(target: Callable[..., Any]) -> bool:
    try:
        inspect.signature(target)
    except ValueError:  # such as a graph's state, which is a TypedDict
        return False
    return True


def _parameters(function: Callable[..., Any], ref: str) -> tuple[dict[str, str], dict[str, Any]]:
    """What each argument is given, and the arguments with defaults, which become the agent's options."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UserError(f"{ref} yields. Wrap it in a function that joins the pieces and returns the answer.")
    wanted, options, unknown, unbound = {}, {}, [], open_parameters(function)
    for each in inspect.signature(function).parameters.values():
        # A `prompt` or `model` whose default is a string is an option, and is not filled in.
        if each.name in _ARGUMENTS and each.name in unbound and not isinstance(each.default, str):
            wanted[each.name] = each.name
        elif each.default is not each.empty:
            if _can_be_option(each.name, each.default):
                options[each.name] = each.default
        elif each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            unknown.append(each.name)
    # Arguments with other names are taken to be `(model, tools)` if there are two, or else `prompt`.
    is_pair = len(unknown) == 2 and not wanted and not unknown[1].endswith((_ROLE, *_SERVER_ARGUMENTS))
    if is_pair:
        return dict(zip(unknown, ("model", "tools"), strict=True)), options
    wanted |= {name: name for name in unknown if name in _SERVER_ARGUMENTS or name.endswith(_ROLE)}
    unknown = [name for name in unknown if name not in wanted]
    if len(unknown) > 1 or (unknown and "prompt" in wanted):
        raise UserError(
            f"{ref} takes '{unknown[-1]}', which bakeoff cannot give it. Give that argument a default, "
            f"or name it one of: {', '.join(_ARGUMENTS)}, ROLE{_ROLE}."
        )
    return wanted | dict.fromkeys(unknown, "prompt"), options


def _can_be_option(name: str, value: object) -> bool:
    try:
        is_plain = bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False
    return is_plain and not is_secret(name, str(value))


@dataclass(frozen=True)
class _UserAgent:
    target: Graph | Callable[..., Any]
    wanted: Mapping[str, str]
    chosen: Fields
    in_project: bool
    prices: Mapping[str, Price]
    loops: threads.Loops
    _threads: WeakKeyDictionary[Calls, Thread] = field(default_factory=WeakKeyDictionary)

    async def __call__(self, attempt: Attempt) -> str:
        assert isinstance(attempt, RecordingAttempt)
        return await self.loops.run(lambda: self._recorded(attempt))

    async def _recorded(self, attempt: RecordingAttempt) -> str:
        handler = RecordingCallbackHandler(attempt, self.prices)
        config: RunnableConfig = {"callbacks": [handler]}
        var_child_runnable_config.set(config)
        try:
            answer = await self._answer(replace(attempt, scope=handler.scope), config)
        except GraphRecursionError as error:
            raise LimitReached("The graph reached its own recursion limit.") from error
        except Exception as error:
            if outcome := as_outcome(error) or as_outcome(error.__cause__) or handler.unrecovered():
                raise outcome from error
            if isinstance(error, UserError):
                text = "Other trials would end in the same way, so the run stops."
                attempt.calls.recorder.add(Noted, attempt.scope(), topic="setup", text=text)
            raise
        finally:
            handler.close()
        if failure := handler.unrecovered():
            raise failure
        return answer

    async def _answer(self, attempt: RecordingAttempt, config: RunnableConfig) -> str:
        thread = self._threads.setdefault(attempt.calls, Thread())
        config = {**config, "configurable": {"thread_id": thread.id}}
        if isinstance(self.target, Graph):
            return await self.target.run(
                _messages(attempt), attempt.options, config, thread, last=attempt.last
            )
        arguments = {name: _argument(what, attempt, config, thread) for name, what in self.wanted.items()}
        result = await threads.call_on_main_thread(self.target, **arguments, **attempt.options)
        async with AsyncExitStack() as stack:
            if isinstance(result, AbstractAsyncContextManager):
                result = await stack.enter_async_context(result)
            elif isinstance(result, AbstractContextManager):
                result = stack.enter_context(result)
            if isinstance(result, StateGraph | Runnable):
                graph = Graph(result, self.chosen, persistent=self.in_project)
                return await graph.run(_messages(attempt), {}, config, thread, last=attempt.last)
        if result is None:
            if _never_returns(self.target):
                raise UserError(
                    "The agent's function has no `return`. It must return its answer, or a graph."
                )
            raise GaveUp("It returned no answer.")
        return answer_in(result, attempt.prompt, self.chosen.answer)


def _argument(what: str, attempt: RecordingAttempt, config: RunnableConfig, thread: Thread) -> object:
    if what == "config":
        return config
    if what == "runtime":
        from langgraph_sdk.runtime import _ExecutionRuntime

        return _ExecutionRuntime(access_context="threads.create_run", store=thread.store)
    if role := what.endswith(_ROLE) and what.removesuffix(_ROLE):
        return replace(attempt, scope=lambda: attempt.scope()._replace(actor=role, role=role)).model
    return _ARGUMENTS[what](attempt)


def _never_returns(function: Callable[..., Any]) -> bool:
    try:
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    except (OSError, TypeError, SyntaxError, ValueError):
        return False
    returns = (node for node in ast.walk(definition) if isinstance(node, ast.Return) and node.value)
    return isinstance(definition, ast.FunctionDef | ast.AsyncFunctionDef) and not any(returns)
