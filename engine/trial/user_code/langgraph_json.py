"""Reading a LangGraph project's `langgraph.json`: which graphs it has, and what they need to be imported."""

import os
from pathlib import Path

import json5
from pydantic import BaseModel, Field, ValidationError

from bakeoff.core import registry
from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.text import listed, one_line
from bakeoff.engine.config.dotenv import load_dotenv
from bakeoff.engine.trial.user_code.files import add_to_path
from bakeoff.engine.trial.user_code.results import split_fields

NAME = "langgraph.json"
_SIZE_LIMIT = 100_000


class _Described(BaseModel):
    path: str


class _Project(BaseModel):
    graphs: dict[str, str | _Described] = Field(min_length=1)
    dependencies: list[str] = []
    env: str | dict[str, str | int | float] | None = None


def is_project(ref: str) -> bool:
    """Whether the reference has the full form `FOLDER/langgraph.json:GRAPH`."""
    return Path(ref.rpartition(":")[0]).name == NAME


def graph_refs(ref: str, folder: Path) -> list[str]:
    """The full reference to each graph that `FOLDER`, `FOLDER:GRAPH` or the file's path may mean.

    Empty if `ref` is none of these.
    """
    plain = split_fields(ref)[0]
    for place, graph in ((plain, ""), plain.rpartition(":")[::2]):
        path = folder / os.path.expanduser(place)
        is_path = os.path.dirname(place) or place in (".", "..")
        if path.name != NAME:
            if not (place and os.path.isdir(path)) or place in registry.entries("agent"):
                continue
            # `pack:graph` may also name a module.
            if not is_path and not (path / NAME).is_file():
                continue
            place, path = os.path.join(place, NAME), path / NAME
        elif not place:
            continue
        names = list(_read(path).graphs)
        if graph and graph not in names:
            if not is_path and (path.parent / "__init__.py").is_file():
                continue
            raise UserError(
                f"{place} has no graph '{graph}'.{suggest(graph, names)} It has {listed(names, 12)}."
            )
        return [
            f"{os.path.normpath(place)}:{name}{ref.removeprefix(plain)}"
            for name in names
            if graph in ("", name)
        ]
    return []


def open_project(ref: str, folder: Path) -> str:
    """Makes the project's folder, variables and import path this process's. Returns the graph's own reference."""
    place, _, graph = graph_refs(ref, folder)[0].rpartition(":")
    path = folder / Path(place).expanduser()
    project, root = _read(path), path.parent.resolve()
    entry = project.graphs[graph]
    file, _, name = (entry if isinstance(entry, str) else entry.path).partition(":")
    if file.endswith((".ts", ".mts", ".js", ".mjs")):
        raise UserError(f"{file} is not Python. Run it from a script, as in --agent 'cmd:node run.js'.")
    os.chdir(root)
    if isinstance(project.env, str):
        load_dotenv(root / project.env)
    else:
        os.environ.update(
            {key: str(value) for key, value in (project.env or {}).items() if key not in os.environ}
        )
    for local in dict.fromkeys(
        [root, *(root / each for each in project.dependencies if each.startswith("."))]
    ):
        for importable in filter(Path.is_dir, (local, local / "src")):
            add_to_path(importable.resolve())
    code = os.path.normpath(root / file) if file.endswith(".py") or "/" in file else file
    return f"{code}:{name}" if name else code


def _read(path: Path) -> _Project:
    if not path.is_file():
        raise UserError(
            f"There is no {path}. Name a LangGraph project's folder, or an agent as FILE.py:NAME."
        )
    try:
        return _Project.model_validate(json5.loads(read_text(path, _SIZE_LIMIT)))
    except ValidationError as error:
        field = next(iter(error.errors()[0]["loc"]), "graphs")
        example = '{"graphs": {"agent": "./agent.py:graph"}, "dependencies": ["."], "env": ".env"}'
        raise UserError(f"{path} has no valid '{field}'. It should look like {example}") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {one_line(str(error), 200)}") from None
