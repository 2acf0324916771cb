"""Lists the log formats, and reads a file in the format that its content matches."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from bakeoff.core.decoding import MEGABYTE
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.text import one_line
from bakeoff.datasets.logs import (
    atif,
    chat,
    inspect_ai,
    metagpt,
    mini_swe_agent,
    openhands,
    otlp,
    swe_agent,
    tau_bench,
)
from bakeoff.datasets.logs.contents import NotALog, contents
from bakeoff.datasets.logs.log import Log, Place


class DamagedLog(UserError):
    """The content is recognised as a log, but cannot be read."""


class Format(NamedTuple):
    title: str
    detect: Callable[[Any], bool]
    """Whether this is the format of a JSON value, or of the text of a file that is not JSON."""
    read: Callable[[Any, Place], Log]
    split: Callable[[Any, Place], Iterable[tuple[Any, Place]]] = lambda value, place: [(value, place)]
    """Splits a value that holds several logs. Each is then read or refused separately."""
    whole_file: bool = False
    """Whether a log may be spread over the file's lines. `split` is then given the list of them all."""


FORMATS = {
    "atif": Format("ATIF", atif.detect, atif.read),
    "inspect": Format("Inspect AI", inspect_ai.detect, inspect_ai.read, inspect_ai.split),
    "openhands": Format("OpenHands", openhands.detect, openhands.read),
    "swe-agent": Format("SWE-agent", swe_agent.detect, swe_agent.read),
    "tau-bench": Format("tau-bench", tau_bench.detect, tau_bench.read, tau_bench.split),
    "mini-swe-agent": Format("mini-swe-agent", mini_swe_agent.detect, mini_swe_agent.read),
    "metagpt": Format("MetaGPT", metagpt.detect, metagpt.read, metagpt.split),
    "otlp": Format("OTLP JSON", otlp.detect, otlp.read, otlp.split, whole_file=True),
    "messages": Format("chat messages", chat.detect, chat.read, chat.split),
}
"""In the order in which they are tried."""
_MOST_FAILURES = 100
_WHOLE_FILE_LIMIT = 1024 * MEGABYTE
_ALIASES = {"live-swe-agent": "mini-swe-agent", "inspect-ai": "inspect"}


def find_format(name: str) -> Format:
    name = name.lower().replace("_", "-")
    if (found := FORMATS.get(_ALIASES.get(name, name))) is None:
        known = [*FORMATS, "live-swe-agent"]
        raise UserError(f"There is no log format '{name}'.{suggest(name, known)} Known: {', '.join(known)}.")
    return found


def read_logs(path: Path, chosen: Format | None = None) -> Iterator[tuple[Log, Place] | UserError]:
    """Each log in a file, or why it cannot be read. Raises UserError if the rest of the file is unreadable."""
    failures = 0
    for found in _logs(path, chosen):
        failures = failures + 1 if isinstance(found, UserError) else 0
        if failures > _MOST_FAILURES:
            raise DamagedLog(
                f"{path} has {_MOST_FAILURES} unreadable logs in a row, so the rest of it is not read."
            )
        yield found


def _logs(path: Path, chosen: Format | None) -> Iterator[tuple[Log, Place] | UserError]:
    known = False
    held: dict[Format, list[Any]] = {}
    for found in contents(path):
        if isinstance(found, UserError):
            yield found
        elif format := chosen or next((each for each in FORMATS.values() if each.detect(found[0])), None):
            known = True
            # A format that the user names is also tried on a folder's other files, which are not damaged logs.
            kind = DamagedLog if format.detect(found[0]) else UserError
            if not format.whole_file:
                yield from _read(format, *found, kind)
            elif kind is UserError:
                yield kind(f"{found[1]} is not {format.title}.")
            elif not held and path.stat().st_size > _WHOLE_FILE_LIMIT:
                raise kind(f"{path} is larger than the limit of 1 GB for {format.title}. Split it.")
            else:
                held.setdefault(format, []).append(found[0])
        elif known:
            yield _unknown(*found, DamagedLog)
        else:
            raise _unknown(found[0], Place(path), NotALog)
    for format, values in held.items():
        yield from _read(format, values, Place(path), DamagedLog)


def _read(
    format: Format, value: Any, place: Place, kind: type[UserError]
) -> Iterator[tuple[Log, Place] | UserError]:
    def unreadable(where: Place, error: ValidationError) -> UserError:
        return kind(f"{where} cannot be read as {format.title}: {_fault(error)}. Is it whole and unedited?")

    try:
        for part, where in format.split(value, place):
            try:
                yield format.read(part, where), where
            except UserError as error:
                yield kind(str(error))
            except ValidationError as error:
                yield unreadable(where, error)
    except UserError as error:
        yield kind(str(error))
    except ValidationError as error:
        yield unreadable(place, error)


def _fault(error: ValidationError) -> str:
    """Describe a validation error without quoting the value, which could be an API key."""
    fault = error.errors(include_input=False, include_url=False)[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"][:8])
    where = one_line(path.lstrip("."), 100) or "its content"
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
