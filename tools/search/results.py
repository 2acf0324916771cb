"""What the search tools have in common: how they are asked, and how they answer."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from bakeoff.core.errors import ToolError
from bakeoff.core.model import ToolSpec
from bakeoff.tools.search.passages import Passage

RESULTS = 3
LONGEST_QUERY = 300
"""Wikipedia's own limit."""


def search_spec(name: str, description: str) -> ToolSpec:
    query: JsonValue = {"type": "string", "description": "A few keywords."}
    parameters: dict[str, JsonValue] = {
        "type": "object",
        "properties": {"query": query},
        "required": ["query"],
    }
    return ToolSpec(name=name, description=description, parameters=parameters)


def text_argument(arguments: Mapping[str, JsonValue], name: str) -> str:
    text = " ".join(str(arguments.get(name) or "").split())
    if not text or len(text) > LONGEST_QUERY:
        raise ToolError(f"Give a {name} of 1 to {LONGEST_QUERY} characters.")
    return text


def listed(found: Sequence[Passage]) -> str:
    return (
        "\n\n".join(f"[{each.source}] {each.text}" for each in found) or "Nothing matches. Try other words."
    )
