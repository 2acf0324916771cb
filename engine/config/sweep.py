"""`--vary NAME=A,B`: several values for any setting that `--set` takes, and every combination of them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.names import value_names
from bakeoff.engine.config.overrides import as_text, as_written, place_of, value_from

Levels = dict[str, JsonValue]
"""The values of one setting, each under the short name that labels and reports show."""
MOST_CONTENDERS = 500


def varied_from(pairs: Sequence[str]) -> dict[str, Levels]:
    """Reads the values of `--vary`. A name that is given again gets more values."""
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not (equals and (name := name.strip())):
            raise UserError(
                f"'{pair:.60}' is not a setting to vary. Write NAME=A,B, as in temperature=0,0.7."
            )
        values.setdefault(name, []).extend(split_values(name, text))
    return varied_in(values, Path())


def split_values(name: str, text: str) -> list[str]:
    """Commas part the values, as in a CSV file. A sentence with a comma is refused unless it is in quotes."""
    bare = re.sub(r'"[^"]*"', "_", text)
    try:
        [values] = csv.reader([text.strip() or '""'], skipinitialspace=True, strict=True)
    except csv.Error:
        values = []
    sentences = any(" " in each.strip() and not each.strip().startswith("@") for each in bare.split(","))
    if not values or (", " in bare and sentences):
        raise UserError(
            f"It is not clear where the values of {name} end. Put each in double quotes, as in "
            f"""'{name}="Think, then answer.","Be brief."', or in a file: {name}=@a.md,@b.md"""
        )
    return [each.strip() for each in values]


def varied_in(table: Mapping[str, Any], folder: Path | None = None) -> dict[str, Levels]:
    """A `[vary]` table with a name for every value. With a folder, `@FILE` is read from there."""
    varied: dict[str, Levels] = {}
    for name, given in _flattened(table):
        if not isinstance(given, Mapping | list | tuple | range):
            raise UserError(f"To vary {name}, give it a list of values, as in temperature = [0, 0.7].")
        if not isinstance(given, Mapping):
            texts = [as_text(each) if isinstance(each, float | bool | None) else str(each) for each in given]
            names = _file_names(texts) if folder else {}
            shown = [names.get(place, text) for place, text in enumerate(texts)]
            if twice := next((each for at, each in enumerate(shown) if each in shown[:at]), None):
                raise UserError(f"{name} is given '{twice:.40}' twice. To try it more often, use --repeats.")
            given = dict(zip(value_names(shown), given, strict=True))
        varied[name] = {str(key): value_from(each, folder) if folder else each for key, each in given.items()}
    return varied


def _flattened(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads the key `tool.refund` as a table within a table."""
    for name, given in table.items():
        section = name in ("tool", "model", "sampling", "limits") and isinstance(given, Mapping)
        if section and all(isinstance(each, Mapping | list | tuple) for each in given.values()):
            yield from ((f"{name}.{key}", each) for key, each in given.items())
        else:
            yield name, given


def _file_names(values: Sequence[str]) -> dict[int, str]:
    """What to call each `@FILE`, by its place: its name without the ending, or its path if names repeat."""
    paths = {at: Path(each[1:]) for at, each in enumerate(values) if re.match("@[^@]", each)}
    distinct = len({path.stem for path in paths.values()}) == len(paths)
    return {at: path.stem if distinct else " ".join(path.parts) for at, path in paths.items()}


def joined_values(values: Iterable[JsonValue]) -> str:
    """The reverse of `split_values`."""
    csv.writer(line := io.StringIO()).writerow(map(as_written, values))
    return line.getvalue().removesuffix("\r\n")


def fits_flag(levels: Levels) -> bool:
    """Whether `--vary` can give these values under these names."""
    texts = [as_text(value) for value in levels.values()]
    plain = all(text == " ".join(text.split()) and not re.match('@|.*"', text) for text in texts)
    return plain and list(levels) == value_names(texts)


def same_setting(one: str, other: str) -> bool:
    return (place_of(one, ()) or one.replace("-", "_")) == (place_of(other, ()) or other.replace("-", "_"))


def combinations_of(experiment: Experiment) -> list[dict[str, str]]:
    """Every choice of one value for each varied setting, by the values' names. Without a sweep, one empty choice."""
    varied = experiment.vary
    size = (len(experiment.agents) + len(experiment.contenders)) * max(1, len(experiment.models))
    for place, (name, levels) in enumerate(varied.items()):
        size *= len(levels)
        if name == "agent" or (name == "model" and experiment.models):
            raise UserError(f"Leave out --vary {name}, and give --{name} once for each.")
        if len(levels) < 2:
            raise UserError(
                f"--vary {name} needs two values or more, with commas between. For one, use --set."
            )
        if any(same_setting(name, other) for other in (*experiment.set, *list(varied)[:place])):
            raise UserError(f"{name} is varied, and also given elsewhere by --set or --vary. Leave one out.")
    if varied and size > MOST_CONTENDERS:
        raise UserError(
            f"That makes {size:,} contenders, and a sweep takes {MOST_CONTENDERS}. Vary less at once."
        )
    return [dict(zip(varied, names, strict=True)) for names in product(*varied.values())]
