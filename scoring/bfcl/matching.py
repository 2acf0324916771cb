"""Whether calls are the accepted ones. The rules are the leaderboard's, odd ones included, so that scores compare."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bakeoff.core.model import ToolCall
from bakeoff.core.text import listed, one_line, plural

_OPTIONAL = ""
"""Among an argument's accepted values, it means that the argument may be left out."""
_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list, "object": dict}
_IGNORED_SIGNS = str.maketrans("'", '"', " ,./-_*^")


class Expected(NamedTuple):
    name: str
    accepted: Mapping[str, Sequence[Any]]
    """The accepted values of each argument."""
    schema: Mapping[str, Any]


class Mismatch(NamedTuple):
    cause: str
    reason: str


def mismatch(calls: Sequence[ToolCall], expected: Sequence[Expected]) -> Mismatch | None:
    """What is wrong with the calls, which may come in any order. None if they are right."""
    names = listed([each.name for each in expected]) if expected else ""
    if broken := next((call for call in calls if call.malformed is not None), None):
        return Mismatch("malformed call", f"A call cannot be read: {one_line(broken.malformed or '', 120)}")
    if calls and not expected:
        return Mismatch(
            "needless call", f"It called {one_line(calls[0].name)}, though no tool fits the task."
        )
    if expected and not calls:
        return Mismatch("no call", f"It called no tool; expected {names}.")
    if len(calls) != len(expected):
        cause = "missing call" if len(calls) < len(expected) else "needless call"
        return Mismatch(cause, f"It made {plural(len(calls), 'call')}; expected {len(expected)}: {names}.")
    left = list(calls)
    # Each expected call takes the first one that fits, even if a later expected call has no other.
    for wanted in expected:
        faults = {at: _faults(call, wanted) for at, call in enumerate(left) if call.name == wanted.name}
        if not faults:
            called = listed([one_line(call.name) for call in left])
            return Mismatch("wrong function", f"It called {called}; expected {wanted.name}.")
        nearest = min(faults, key=lambda at: len(faults[at]))
        if faults[nearest]:
            return faults[nearest][0]
        del left[nearest]
    return None


def _faults(call: ToolCall, wanted: Expected) -> list[Mismatch]:
    properties = wanted.schema.get("properties", {})
    needed = [name for name, values in wanted.accepted.items() if _OPTIONAL not in values]
    faults = [
        Mismatch("missing argument", f"{call.name} was called without {name}.")
        for name in dict.fromkeys([*wanted.schema.get("required", ()), *needed])
        if name not in call.arguments
    ]
    for name, value in call.arguments.items():
        if name not in properties or name not in wanted.accepted:
            faults.append(Mismatch("unexpected argument", f"{call.name} should not get {one_line(name)}."))
        elif cause := _value_fault(value, properties[name], wanted.accepted[name]):
            options = [_shown(each) for each in wanted.accepted[name] if each != _OPTIONAL] or ["none"]
            reason = f"{call.name} got {name}={_shown(value)}; expected {listed(options, joiner='or')}."
            faults.append(Mismatch(cause, reason))
    return faults


def _shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False))


def _value_fault(value: Any, schema: Mapping[str, Any], accepted: Sequence[Any]) -> str | None:
    declared, item_type = _declared_type(schema), _declared_type(schema.get("items"))
    given = float if declared is float and type(value) is int else type(value)
    answers_type = _type_of_first(accepted)
    if given not in (declared, answers_type):
        return "wrong type"
    if given is declared is list and not any(_items_fit(value, item_type, each) for each in accepted):
        return "wrong type"
    if answers_type not in (None, declared):
        # Such an answer is usually the name of a variable, which must be written exactly.
        right = value in accepted
    elif declared is dict:
        right = any(_object_fits(value, option) for option in accepted)
    elif declared is list:
        options = [each for each in accepted if isinstance(each, list | str) and len(each) == len(value)]
        fits = _object_fits if item_type is dict else _same
        right = any(all(map(fits, value, option)) for option in options)
    else:
        right = any(_same(value, option) for option in accepted)
    return None if right else "wrong value"


def _declared_type(schema: object) -> type | None:
    return _TYPES.get(str(schema.get("type"))) if isinstance(schema, Mapping) else None


def _type_of_first(accepted: Sequence[Any]) -> type | None:
    return next((type(each) for each in accepted if each != _OPTIONAL), None)


def _items_fit(items: Sequence[Any], declared: type | None, option: object) -> bool:
    """Unlike an argument, an item may not be a whole number where a float is declared."""
    if not isinstance(option, list):
        return True
    return all(type(item) in (declared, _type_of_first(option)) for item in items)


def _object_fits(value: object, option: object) -> bool:
    """`option` has the accepted values of each member."""
    if not isinstance(value, dict) or not isinstance(option, dict):
        return False
    accepted = {name: each if isinstance(each, list | str | dict) else () for name, each in option.items()}
    present = all(any(_same(value[name], each) for each in accepted.get(name, ())) for name in value)
    return present and all(_OPTIONAL in accepted[name] for name in accepted if name not in value)


def _same(value: object, option: object) -> bool:
    """Texts are compared without case, spaces and some punctuation. Texts inside other values are not."""
    if isinstance(value, str) and isinstance(option, str):
        return value.translate(_IGNORED_SIGNS).lower() == option.translate(_IGNORED_SIGNS).lower()
    return value == option
