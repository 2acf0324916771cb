"""The API's keyword arguments, and how the objects among them become an experiment's references."""

import functools
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

from bakeoff.core.agent import Agent
from bakeoff.core.case import Case, Dataset
from bakeoff.core.environment import Tool
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.model import Thinking
from bakeoff.core.score import Scorer
from bakeoff.engine.config.experiment_file import texts
from bakeoff.engine.trial.user_code import in_memory

if TYPE_CHECKING:
    from langchain_core.runnables import Runnable
    from langgraph.graph import StateGraph

Place: TypeAlias = str | PathLike[str]
Code: TypeAlias = "Place | Callable[..., Any] | Runnable[Any, Any] | StateGraph[Any] | Agent | Scorer | Tool"
Codes: TypeAlias = "Code | Sequence[Code] | Mapping[str, Code]"
Cases: TypeAlias = Dataset | Iterable[Case] | Iterable[Mapping[str, Any]]


class _Judging(TypedDict, total=False):
    scorers: Codes
    judge: str | None
    judge_context: int | None
    judge_temperature: float
    judge_max_tokens: int | None
    judge_thinking: Thinking | None
    sample_rate: int | None
    embedder: str | None
    concurrency: int | None
    timeout: float
    retries: int
    max_cost: float | None


class ScoreSettings(_Judging, total=False):
    scorer_settings: Mapping[str, Mapping[str, Any]]
    criteria: Mapping[str, str | Mapping[str, Any]]
    endpoints: Mapping[str, Mapping[str, Any]]
    prices: Mapping[str, Mapping[str, float]]


class ResumeSettings(_Judging, total=False):
    agents: Codes
    contenders: Sequence[Mapping[str, Any]]
    tools: Codes
    cases: Cases
    sample: int | None
    max_cases: int | None
    repeats: int
    until_decided: bool
    knockout: bool
    max_tokens_total: int | None
    cache: bool
    unload: bool
    scheduler: str | None
    trace: str | Sequence[str]
    trace_content: bool


class RerunCode(TypedDict, total=False):
    agent: Code
    tools: Codes
    scorers: Codes


class RunSettings(ScoreSettings, ResumeSettings, total=False):
    """The keys of an experiment file, and `cases`."""

    models: str | Sequence[str]
    datasets: Place | Sequence[Place]
    question: str | None
    expected: str | None
    prompt_field: str | None
    answer_field: str | None
    id_field: str | None
    encoding: str | None
    labels: Mapping[str, object]
    case_ids: str | Sequence[str]
    set: Mapping[str, Any]
    vary: Mapping[str, Sequence[Any] | Mapping[str, Any]]
    seed: int
    shuffle: bool
    sampling: Mapping[str, Any]
    limits: Mapping[str, Any]
    mcp_config: str | None
    isolation: Literal["trial", "run"]
    python: str | None
    unsafe_shell: bool
    skip_validation: bool
    primary: str | None
    cluster_by: str | None
    against: str | None
    budget: int | None
    simulator: str | None
    tag: str | None
    dry_run: bool


class Arguments:
    """`settings` has a reference in place of each object, and `objects` holds those that cannot be imported."""

    def __init__(self, given: Mapping[str, Any], resumed: Run | None = None) -> None:
        self.objects: dict[str, Any] = {}
        self.importable: set[str] = set()
        """The references of the objects that can be imported."""
        self.refs: dict[str, str] = {}
        """The references to all the agents, tools and scorers that were given, and how a message names each."""
        self._given = Counter[str]()
        self.named_agents: list[dict[str, str]] = []
        """A contender for each entry, if `agents` is a mapping."""
        self._expected = [*filter(None, map(in_memory.key_of, in_memory.refs_in(resumed)))] if resumed else []
        self.settings = settings = dict(given)
        if isinstance(agents := settings.get("agents"), Mapping):
            self.named_agents = [
                {"label": name, "agent": self._ref("agent", agents[name], label=name)} for name in agents
            ]
            settings["agents"] = []
        elif "agents" in settings:
            settings["agents"] = [self._ref("agent", each) for each in _listed(agents)]
        if "contenders" in settings:
            settings["contenders"] = [
                {**each, "agent": self._ref("agent", each["agent"], label=each.get("label"))}
                if isinstance(each, Mapping) and "agent" in each
                else each
                for each in _listed(settings["contenders"])
            ]
        for kind in ("tool", "scorer"):
            if f"{kind}s" in settings:
                settings[f"{kind}s"] = self._uniquely_named(kind, settings[f"{kind}s"])
        for name in {"models", "datasets", "trace"} & settings.keys():
            listed = _listed(settings[name])
            if name == "datasets" and any(isinstance(each, Mapping | Case | Dataset) for each in listed):
                raise UserError("datasets= takes names and paths. Pass cases that are in memory as cases=.")
            settings[name] = [str(each) if isinstance(each, PathLike) else each for each in listed]
        if isinstance(labels := settings.get("labels"), Mapping):
            settings["labels"] = {name: texts(values) for name, values in labels.items()}
        if "case_ids" in settings:
            settings["case_ids"] = texts(settings["case_ids"])
        if "cases" in settings:
            if other := next((name for name in ("datasets", "question") if settings.get(name)), None):
                raise UserError(f"cases= and {other}= both say what to run. Leave one out.")
            self.objects["cases"] = settings.pop("cases")
            settings |= {"datasets": [in_memory.CASES], "question": None, "expected": None}

    def _uniquely_named(self, kind: str, given: object) -> list[str]:
        """Tools and scorers are known by their names, so a second `check` becomes `check_2`."""
        if isinstance(given, Mapping):
            for name, thing in given.items():
                if not re.fullmatch(r"[\w-]+", str(name)):
                    raise UserError(f"{name!r} cannot name a {kind}. Use only letters, digits, _ and -.")
                if isinstance(thing, str | PathLike):
                    raise UserError(f"The {kind} '{thing}' cannot be renamed. Pass the {kind}s as a list.")
            return [self._ref(kind, thing, name) for name, thing in given.items()]
        refs, seen = [], Counter[str]()
        for thing in {id(each): each for each in _listed(given)}.values():
            seen[name := _name_of(kind, thing)] += 1
            refs.append(self._ref(kind, thing, f"{name}_{seen[name]}" if seen[name] > 1 else None))
        return refs

    def _ref(self, kind: str, thing: object, name: str | None = None, label: str | None = None) -> str:
        if isinstance(thing, str | PathLike):
            ref = str(thing)
        elif name is not None or not (ref := _import_path(thing)):
            key = in_memory.key_for(thing, self.objects, self._expected)
            self.objects[key] = thing
            ref = f"memory-{key}:{name or _name_of(kind, thing)}"
        else:
            self.importable.add(ref)
        # Closures from one function all have the same name, so only their place tells them apart.
        self._given[kind] += 1
        place = "" if label or name else f" (number {self._given[kind]} of those passed)"
        self.refs.setdefault(ref, f"The {kind} '{label or ref.rpartition(':')[2]}'{place}")
        return ref


def _listed(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _variable(module: object, thing: object) -> str:
    names = (name for name, value in getattr(module, "__dict__", {}).items() if value is thing)
    return next((name for name in names if not name.startswith("_")), "")


def _import_path(thing: object) -> str:
    """`module:name` if an importable file holds the object, so that the command line can resume the run.

    The running script or notebook does not count: its variables can hold other objects a moment later.
    """
    for name in (getattr(thing, "__module__", ""), *sys.modules):
        module = sys.modules.get(name)
        known = getattr(module, "__dict__", {})
        importable = known.get("__spec__") and known.get("__file__") and module is not sys.modules["__main__"]
        if importable and (variable := _variable(module, thing)):
            return f"{name}:{variable}"
    return ""


def _name_of(kind: str, thing: object) -> str:
    """The script's variable that holds the object, or else its function's or class's name."""
    if isinstance(thing, str | PathLike):
        return str(thing)
    inner = thing.func if isinstance(thing, functools.partial) else thing
    own = getattr(inner, "__name__", None) or getattr(getattr(inner, "spec", inner), "name", None)
    own = "graph" if own == "LangGraph" else own or type(inner).__name__
    variable = _variable(sys.modules["__main__"], thing)
    # A model reads a tool's name, so that must not depend on which variable holds the tool.
    own_first = kind == "tool" or getattr(sys.modules["__main__"], str(own), None) is thing
    choices = (own, variable) if own_first else (variable, own)
    return next((name for name in choices if isinstance(name, str) and re.fullmatch(r"[\w-]+", name)), kind)
