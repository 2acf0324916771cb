"""The formats, and reading a file in whichever one its content has."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.text import one_line
from bakeoff.datasets.logs import atif, inspect_ai, metagpt, mini_swe_agent, openhands, swe_agent, tau_bench
from bakeoff.datasets.logs.contents import Unknown, contents
from bakeoff.datasets.logs.log import Log, Place


class Damaged(UserError):
    """It is a log, by its content, but cannot be read."""


class Format(NamedTuple):
    title: str
    detect: Callable[[Any], bool]
    """Given a JSON value, or the text of a file that is not JSON."""
    read: Callable[[Any, Place], Log]
    split: Callable[[Any, Place], Iterable[tuple[Any, Place]]] = lambda value, place: [(value, place)]
    """Into logs, each of which is read, or refused, by itself."""


FORMATS = {
    "atif": Format("ATIF", atif.detect, atif.read),
    "inspect": Format("Inspect AI", inspect_ai.detect, inspect_ai.read, inspect_ai.split),
    "openhands": Format("OpenHands", openhands.detect, openhands.read),
    "swe-agent": Format("SWE-agent", swe_agent.detect, swe_agent.read),
    "tau-bench": Format("tau-bench", tau_bench.detect, tau_bench.read, tau_bench.split),
    "mini-swe-agent": Format("mini-swe-agent", mini_swe_agent.detect, mini_swe_agent.read),
    "metagpt": Format("MetaGPT", metagpt.detect, metagpt.read, metagpt.split),
}
"""In the order in which they are tried."""
_MOST_FAILURES = 100
_ALIASES = {"live-swe-agent": "mini-swe-agent", "inspect-ai": "inspect"}


def find_format(name: str) -> Format:
    name = name.lower().replace("_", "-")
    if (found := FORMATS.get(_ALIASES.get(name, name))) is None:
        known = [*FORMATS, "live-swe-agent"]
        raise UserError(f"There is no log format '{name}'.{suggest(name, known)} Known: {', '.join(known)}.")
    return found


def read_logs(path: Path, chosen: Format | None = None) -> Iterator[tuple[Log, Place] | UserError]:
    """Each log in a file, or why it cannot be read. Raises UserError if nothing more can be."""
    failures = 0
    for found in _logs(path, chosen):
        failures = failures + 1 if isinstance(found, UserError) else 0
        if failures > _MOST_FAILURES:
            raise Damaged(
                f"{path} has {_MOST_FAILURES} unreadable logs in a row, so the rest of it is not read."
            )
        yield found


def _logs(path: Path, chosen: Format | None) -> Iterator[tuple[Log, Place] | UserError]:
    known = False
    for found in contents(path):
        if isinstance(found, UserError):
            yield found
        elif format := chosen or _detected(found[0]):
            known = True
            # A format that the user names is also tried on the strangers in a folder.
            yield from _read(format, *found, Damaged if format.detect(found[0]) else UserError)
        elif known:
            yield _unknown(*found, Damaged)
        else:
            raise _unknown(found[0], Place(path), Unknown)


def _detected(value: Any) -> Format | None:
    return next((format for format in FORMATS.values() if format.detect(value)), None)


def _read(
    format: Format, value: Any, place: Place, kind: type[UserError]
) -> Iterator[tuple[Log, Place] | UserError]:
    try:
        for part, where in format.split(value, place):
            try:
                yield format.read(part, where), where
            except UserError as error:
                yield kind(str(error))
            except ValidationError as error:
                yield kind(
                    f"{where} cannot be read as {format.title}: {_fault(error)}. Is it whole and unedited?"
                )
    except UserError as error:
        yield kind(str(error))


def _fault(error: ValidationError) -> str:
    """Without the value, which could be a key."""
    fault = error.errors(include_input=False, include_url=False)[0]
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"][:8]).lstrip(
        "."
    )
    where = one_line(where, 100) or "its content"
    if fault["type"] == "missing":
        return f"{where} is missing"
    cause = "it should be an object" if fault["type"] == "model_type" else fault["msg"]
    return f"{where} is wrong ({cause.removeprefix('Value error, ').replace('Input ', 'it ', 1)})"


def _unknown(value: Any, place: Place, kind: type[UserError]) -> UserError:
    if isinstance(value, dict) and "resolved_ids" in value:
        return kind(f"{place} is a SWE-bench report, not a log. Give it with --outcomes.")
    titles = ", ".join(format.title for format in FORMATS.values())
    return kind(
        f"{place} is in none of the known log formats ({titles}). If it is one, name that with --format."
    )
