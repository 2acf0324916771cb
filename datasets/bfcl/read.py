"""Reading BFCL's files: questions with their functions, and the accepted calls in `possible_answer/`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, JsonValue, ValidationError

from bakeoff.core.case import Case, Dataset, ReferenceCall
from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.files.json_text import read_json
from bakeoff.tools.declared import DeclaredTool, declared_tools, declaring

CATEGORIES = (
    *("simple_python", "multiple", "parallel", "parallel_multiple", "irrelevance"),
    *("live_simple", "live_multiple", "live_parallel", "live_parallel_multiple"),
    *("live_irrelevance", "live_relevance"),
)
ANSWERS = "possible_answer"
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_HOW_SCORED = "Only the first reply that is offered the tools counts. To compare models, use --agent react."

Accepted = dict[str, dict[str, list[JsonValue]]]
"""One call: the function's name, and the values accepted for each argument. "" marks an optional one."""


class _Message(BaseModel):
    role: str
    content: str


class _Question(BaseModel):
    id: str
    question: tuple[list[_Message]]
    function: list[dict[str, Any]]


class _Answer(BaseModel):
    id: str
    ground_truth: list[Accepted] = Field(min_length=1)


_Row = TypeVar("_Row", _Question, _Answer)


def file_name(category: str) -> str:
    return f"BFCL_v4_{category}.json"


def read_path(name: str, selection: Selection) -> Dataset:
    """One category's file, or a folder of them."""
    path = Path(name)
    if path.is_dir():
        files = {each: path / file_name(each) for each in CATEGORIES if (path / file_name(each)).is_file()}
    else:
        category = re.sub(r"^BFCL_v\d+_", "", path.stem)
        # Until version 4, simple_python was called simple.
        files = {each: path for each in CATEGORIES if each in (category, f"{category}_python")}
    if not files:
        raise UserError(
            f"{path} holds none of BFCL's single-turn Python categories: {', '.join(CATEGORIES)}."
        )
    if path.resolve().name == ANSWERS or path.resolve().parent.name == ANSWERS:
        raise UserError(f"{path} holds BFCL's answers. Name the questions, which are one folder up.")
    pairs = {category: (file, file.parent / ANSWERS / file.name) for category, file in files.items()}
    return dataset_of("bfcl" if path.is_dir() else path.stem, pairs)


def dataset_of(name: str, files: Mapping[str, tuple[Path, Path | None]]) -> Dataset:
    """From each category's questions and answers. Categories take turns, so that a short run covers all."""
    groups = [_cases(category, *paths) for category, paths in files.items()]
    cases = [case for turn in zip_longest(*groups) for case in turn if case]
    return Dataset(name=name, cases=cases, scorers=("bfcl", "process"), remarks=(_HOW_SCORED,))


def _cases(category: str, questions: Path, answers: Path | None) -> list[Case]:
    rows, accepted = _rows(questions, _Question), {}
    if not category.endswith("relevance"):
        if answers is None or not answers.is_file():
            raise UserError(f"The answers to {questions} are missing. Save BFCL's file of them as {answers}.")
        accepted = {id: row.ground_truth for id, row in _rows(answers, _Answer).items()}
        if lacking := next((id for id in rows if id not in accepted), None):
            raise UserError(f"{answers} has no answer for {lacking}. Take both files from the same version.")
    cases = []
    for row in rows.values():
        try:
            tools = declared_tools([_declaration(function) for function in row.function])
            calls = None if category == "live_relevance" else accepted.get(row.id, [])
            case = call_case(row.id, _prompt(row.question[0]), tools, calls, category=category)
        except UserError as error:
            raise UserError(f"{questions}, case {row.id}: {error}") from None
        # Many questions come several times, with other functions, so only the id identifies a task.
        cases.append(case.model_copy(update={"task_id": f"bfcl/{row.id}"}))
    return cases


def _rows(path: Path, kind: type[_Row]) -> dict[str, _Row]:
    document = read_json(read_text(path), str(path))
    values = document.value if isinstance(document.value, list) else [document.value]
    rows: dict[str, _Row] = {}
    for number, value in zip(document.lines or range(1, len(values) + 1), values, strict=True):
        try:
            row = kind.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{first['loc'][0]}: {first['msg']}" if first["loc"] else "it is no object"
            raise UserError(f"{path}, line {number} is not in BFCL's format ({cause}). Correct it.") from None
        if rows.setdefault(row.id, row) is not row:
            raise UserError(f"{path}, line {number}: the id '{row.id}' is already used. Give each its own.")
    if not rows:
        raise UserError(f"{path} has no cases. Download it again.")
    return rows


def call_case(
    id: str, prompt: str, tools: Sequence[DeclaredTool], calls: Iterable[Accepted] | None, **labels: str
) -> Case:
    """A case for the `bfcl` scorer. With no calls, none should be made; with None, any call is right."""
    wanted = [(_tool_name(name), values) for call in calls or () for name, values in call.items()]
    if unknown := {name for name, _ in wanted} - {tool.name for tool in tools}:
        raise UserError(f"its answer calls {min(unknown)}, which is not among its functions. Correct that.")
    listed: Any = [{"name": name, "arguments": values} for name, values in wanted]
    return Case(
        id=id,
        prompt=prompt,
        answer_type="text",
        calls=None if calls is None else tuple(ReferenceCall(name=name) for name, _ in wanted),
        labels=labels,
        environment=declaring(tools),
        prepared={"bfcl": None if calls is None else listed},
    )


def _prompt(messages: Sequence[_Message]) -> str:
    """A case has one prompt, so a system message and any earlier exchange become part of it."""
    exchange = any(message.role == "assistant" for message in messages)
    return "\n\n".join(
        f"{each.role.title()}: {each.content}" if exchange else each.content for each in messages
    )


def _tool_name(name: str) -> str:
    """Providers refuse dots in a tool's name."""
    return name.replace(".", "_")


def _declaration(function: Mapping[str, Any]) -> dict[str, Any]:
    name = function.get("name")
    return {
        "name": _tool_name(name) if isinstance(name, str) else name,
        "description": function.get("description", ""),
        "parameters": _json_schema(function.get("parameters")),
    }


def _json_schema(schema: Any) -> Any:
    """Replaces Python's names of types with JSON's."""
    if not isinstance(schema, dict):
        return schema
    converted = dict(schema)
    if isinstance(kind := schema.get("type"), str):
        converted["type"] = _JSON_TYPES.get(kind, kind)
    if isinstance(properties := schema.get("properties"), dict):
        converted["properties"] = {name: _json_schema(each) for name, each in properties.items()}
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    return converted
