"""Finding the answer in what a user's agent returns. Where that is unclear, the user is asked."""

import dataclasses
import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from bakeoff.core.errors import GaveUp, UserError
from bakeoff.core.text import listed

ANSWER_NAMES = ("answer", "final_answer", "output", "final_output", "result", "response", "generation")
WHOLE = "."
"""As a field's name: the whole value."""
_DECLARED = ("structured_response", "final_answer")
"""Fields that outrank the last message."""
_CHOICE = re.compile(r"#((?:(?:input|answer)=[^,=#:/]+,?)+)$")


class Fields(NamedTuple):
    """The fields that the user chose at the end of a reference: `graph.py:graph#input=topic,answer=report.text`."""

    input: str | None = None
    answer: str | None = None


def split_fields(ref: str) -> tuple[str, Fields]:
    if not (found := _CHOICE.search(ref)):
        return ref, Fields()
    return ref[: found.start()], Fields(**dict(re.findall(r"(input|answer)=([^,]+)", found[1])))


def with_field(ref: str, setting: str, name: str) -> str:
    plain, chosen = split_fields(ref)
    pairs = (chosen._asdict() | {setting: name}).items()
    return f"{plain}#{','.join(f'{key}={value}' for key, value in pairs if value)}"


class Unclear(UserError):
    """Several fields could take the prompt, or hold the answer. `setting` is "input" or "answer"."""

    def __init__(self, setting: str, candidates: Sequence[str], why: str = "") -> None:
        purpose = "takes the prompt" if setting == "input" else "is the answer"
        self.setting, self.candidates = setting, list(candidates)
        self.question = f"Which field {purpose}?"
        self.why = why or f"It is unclear which field {purpose}."

    def __str__(self) -> str:
        return (
            f"{self.why} The candidates are "
            f"{listed(self.candidates, 12)}. Choose one by ending the agent's name with "
            f"#{self.setting}={self.candidates[0]}, or call the agent from a function that takes `prompt`."
        )


def only_one(names: Collection[str], usual: Collection[str]) -> str | None:
    """The only name, or the only one among them that is usual for the purpose."""
    fitting = [name for name in names if len(names) == 1 or name in usual]
    return fitting[0] if len(fitting) == 1 else None


def fields_of(value: object) -> Mapping[str, Any] | None:
    """The fields of a dict, a pydantic model or a dataclass. None for any other value."""
    if isinstance(value, Mapping):
        return {str(name): each for name, each in value.items()}
    if isinstance(value, BaseModel) and not isinstance(value, BaseMessage):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in dataclasses.fields(value)}
    return None


def answer_in(result: object, prompt: str, path: str | None = None) -> str:
    """Raises GaveUp if this result holds no answer, and UserError if no result of its shape could be read."""
    if isinstance(result, Mapping) and "__interrupt__" in result:
        raise GaveUp("The graph paused to ask for input, which is no answer.")
    if path is None:
        return _found(result, prompt, "")
    for name in filter(None, path.split(".")):
        if result is None:
            break
        fields = fields_of(result)
        if fields is None and hasattr(result, name):
            fields = {name: getattr(result, name)}
        if fields is None or name not in fields:
            why = f"What the agent returned has no field '{name}'."
            raise Unclear("answer", [*(fields or ()), WHOLE], why)
        result = fields[name]
    return _text(result, prompt)


def _found(value: object, prompt: str, prefix: str) -> str:
    fields = fields_of(value)
    if fields is None:
        return _text(value, prompt)
    if not fields:
        raise GaveUp("It returned no answer.")
    if fields.keys() == {"role", "content"}:
        return _text([value], prompt)
    name = _beside_messages(fields, prompt) if "messages" in fields else only_one(fields, ANSWER_NAMES)
    if name is None:
        raise Unclear("answer", [*(prefix + each for each in fields), prefix.rstrip(".") or WHOLE])
    return _found(fields[name], prompt, f"{prefix}{name}.")


def _beside_messages(state: Mapping[str, Any], prompt: str) -> str:
    """The last message is the answer, unless the state declares another."""
    filled = {
        name: value for name, value in state.items() if name != "messages" and value not in (None, "", [])
    }
    if declared := next((name for name in _DECLARED if name in filled), None):
        return declared
    last = _last_message(state["messages"])
    usual = [name for name in filled if name in ANSWER_NAMES]
    if last and last.text != prompt:
        if rivals := [name for name in usual if filled[name] != last.text]:
            raise Unclear("answer", [*rivals, "messages"])
        return "messages"
    if len(usual) == 1:
        return usual[0]
    if texts := usual or [
        name for name, value in filled.items() if isinstance(value, str) and value != prompt
    ]:
        raise Unclear("answer", [*texts, "messages"])
    return "messages"


def _last_message(value: object) -> BaseMessage | None:
    if isinstance(value, BaseMessage):
        return value
    try:
        return convert_to_messages(value[-1:])[0] if isinstance(value, list) and value else None
    except (ValueError, NotImplementedError):
        return None


def _text(value: object, prompt: str) -> str:
    # LangChain would read a list of strings as messages. Here it is an answer with several parts.
    is_texts = isinstance(value, list) and all(isinstance(each, str) and each != prompt for each in value)
    if not is_texts and (message := _last_message(value)):
        if isinstance(message, AIMessage) and message.tool_calls:
            raise GaveUp("It stopped before running a tool that it had called, which is no answer.")
        if isinstance(value, list) and message.text == prompt:
            raise GaveUp("It added no message to the task.")
        return str(message.text)
    if value is None or value == []:
        raise GaveUp("It returned no answer.")
    if isinstance(value, str | int | float) and type(value).__module__ == "builtins":
        return str(value)
    try:
        plain = to_jsonable_python(value)
    except ValueError:
        raise UserError(
            f"The agent returned a {type(value).__name__}. It must return text, a message, data or a graph."
        ) from None
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
