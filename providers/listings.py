"""Reading a server's list of models, and helping someone who named a model that is not in it."""

import difflib
from collections.abc import Collection
from typing import Any

from bakeoff.core.errors import UserError

Listings = dict[str, dict[str, Any]]


def listings(entries: object, key: str) -> Listings | None:
    """By the name under `key`. None if this is no list."""
    if not isinstance(entries, list):
        return None
    return {each[key]: each for each in entries if isinstance(each, dict) and isinstance(each.get(key), str)}


def whole_number(fields: object, *keys: str) -> int | None:
    """The first size that is stated under one of these keys."""
    values = map(fields.get, keys) if isinstance(fields, dict) else ()
    return next((value for value in values if type(value) is int and 0 < value < 2**60), None)


def no_such_model(
    place: str,
    provider: str,
    name: str,
    known: Collection[str],
    fix: str = "To list its models, run: bakeoff models",
) -> UserError:
    return UserError(f"{place} has no model '{name}'.{_alternatives(provider, name, known)} {fix}")


def _alternatives(provider: str, name: str, known: Collection[str]) -> str:
    """A sentence with a leading space that names the nearest models, or else a few; empty if there are none."""
    family = name.lower().partition(":")[0]
    near = [other for other in sorted(known) if other.lower().partition(":")[0] == family]
    near = near or difflib.get_close_matches(name.lower(), known)
    if near:
        return " Did you mean " + " or ".join(f"{provider}:{other}" for other in near[:4]) + "?"
    some = ", ".join(sorted(known)[:5]) + (" and more (see: bakeoff models)" if len(known) > 5 else "")
    return f" It has {some}." if known else ""
