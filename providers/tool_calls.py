"""Builds tool calls from the pieces that a server streams."""

import json
import secrets
from dataclasses import dataclass, field

from pydantic_core import from_json

from bakeoff.core.model import ToolCall
from bakeoff.core.text import encodable

DECODER = json.JSONDecoder(strict=False)


def tool_call(name: str, arguments: object, recovered: bool = False, call_id: str = "") -> ToolCall:
    """`arguments` is a JSON value or its text. Anything but an object marks the call as malformed."""
    call_id = call_id or _new_id()
    # Servers refuse a history with a call that has no name.
    name = name or "unnamed"
    raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
    try:
        value = DECODER.decode(raw.strip() or "{}")
        if isinstance(value, str):
            value = DECODER.decode(value)
        # The second parser refuses what cannot be stored: NaN, lone surrogates, very deep nesting.
        value = from_json(json.dumps({} if value is None else value), allow_inf_nan=False)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict):
        return ToolCall(id=call_id, name=name, arguments=value, recovered=recovered)
    return ToolCall(id=call_id, name=name, malformed=encodable(raw), recovered=recovered)


def _new_id() -> str:
    # Servers repeat their ids or send none. The strictest accept only nine letters and digits.
    return secrets.token_hex(5)[:9]


@dataclass
class _Partial:
    index: int | None
    id: str | None
    name: str
    pieces: list[str] = field(default_factory=list)
    own_id: str = field(default_factory=_new_id)

    def complete(self) -> bool:
        raw = "".join(self.pieces)
        return raw.rstrip().endswith("}") and tool_call(self.name, raw).malformed is None


class CallAssembler:
    """Joins streamed pieces into calls. It compares index, id and name, because servers omit or repeat each."""

    def __init__(self) -> None:
        self._calls: list[_Partial] = []

    def __len__(self) -> int:
        return len(self._calls)

    @property
    def ids(self) -> tuple[str, ...]:
        """The ids that the finished calls will have."""
        return tuple(call.own_id for call in self._calls)

    def add(self, index: int | None, call_id: str | None, name: str, arguments: str) -> tuple[int, str]:
        """Returns the number and the name of the call that this piece belongs to."""
        number = self._continued(index, call_id, name, arguments)
        if number is None:
            number = len(self._calls)
            self._calls.append(_Partial(index, call_id, name))
        call = self._calls[number]
        call.name = call.name or name
        call.pieces.append(arguments)
        return number, call.name

    def calls(self) -> list[ToolCall]:
        return [tool_call(call.name, "".join(call.pieces), call_id=call.own_id) for call in self._calls]

    def _continued(self, index: int | None, call_id: str | None, name: str, arguments: str) -> int | None:
        for number in reversed(range(len(self._calls))):
            call = self._calls[number]
            if index is not None and index != call.index:
                continue
            if call_id and call.id and call_id != call.id and (name or index is None):
                continue
            if not name or not call.name:
                return number
            if name != call.name:
                return None
            echo = bool(call_id) and call_id == call.id and not arguments
            return None if call.complete() and not echo else number
        return None
