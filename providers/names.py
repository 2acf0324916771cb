"""Helping someone who named a model that a server does not have."""

import difflib
from collections.abc import Collection


def alternatives(provider: str, name: str, known: Collection[str]) -> str:
    """A sentence with a leading space that names the nearest models, or else a few; empty if there are none."""
    family = name.lower().partition(":")[0]
    near = [other for other in sorted(known) if other.lower().partition(":")[0] == family]
    near = near or difflib.get_close_matches(name.lower(), known)
    if near:
        return " Did you mean " + " or ".join(f"{provider}:{other}" for other in near[:4]) + "?"
    some = ", ".join(sorted(known)[:5]) + (" and more (see: bakeoff models)" if len(known) > 5 else "")
    return f" It has {some}." if known else ""
