"""Short names that keep what differs: for the values of a setting, and for contenders on a narrow screen."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from bakeoff.core.record import fingerprint
from bakeoff.core.report import Span, Table

_LONGEST_VALUE = 24
SHORT = 26
"""Names up to this long are never shortened."""


def value_names(texts: Sequence[str]) -> list[str]:
    """A name for each text: itself if it is one word, and otherwise the first words that tell it from the others."""
    words = [re.findall(r"\w+", text.lower()) for text in texts]
    names = []
    for text, own in zip(texts, words, strict=True):
        shared = max((_shared_start([own, other]) for other in words if other != own), default=0)
        start = shared if 2 < shared < len(own) else 0
        plain = re.fullmatch(r"[\w.:/+-]{1,60}", text)
        names.append(text if plain else "-".join(own[start : start + 3])[:_LONGEST_VALUE] or "none")
    alike = {name for name in names if len({t for t, n in zip(texts, names, strict=True) if n == name}) > 1}
    return [
        f"{name}-{fingerprint(text)[:4]}" if name in alike else name
        for name, text in zip(names, texts, strict=True)
    ]


def _shared_start(rows: Sequence[Sequence[str]]) -> int:
    """How many words, or letters, all of these have in common at their start."""
    return len(list(itertools.takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))))


_Parts = list[list[str]]
"""For each label: its agent, its `@model`, and each `,setting=value`."""


@functools.lru_cache(64)
def short_names(labels: tuple[str, ...]) -> Mapping[str, str]:
    """The labels, shortened only as far as they need to be, and never so far that two become the same."""
    best, parts = list(labels), [re.split(r"(?=[,@])", label) for label in labels]
    steps: list[Callable[[_Parts], _Parts]] = [
        _without_shared,
        functools.partial(_abbreviated, letters=4),
        _without_model_family,
        functools.partial(_abbreviated, letters=1),
        _without_model_tags,
        *(functools.partial(_clipped, letters=letters) for letters in (12, 9, 7, 5)),
    ]
    for step in steps:
        if len(labels) < 2 or max(map(len, best)) <= SHORT:
            break
        names = ["".join(own).lstrip(",@") for own in step(parts)]
        if all(names) and len(set(names)) == len(set(labels)):
            best, parts = names, step(parts)
    return dict(zip(labels, best, strict=True))


def full_label(name: str, labels: Iterable[str]) -> str:
    """The label that a user means by this name. If no label fits, or several do, the name as it is.

    It may be the label, its short name, or enough of its parts: `careful,0` for `cot,prompt=careful,temperature=0`.
    """
    names = short_names(tuple(labels))
    if name in names:
        return name

    def parts(label: str) -> set[str]:
        return {part.strip() for part in re.split("[,@]", label)} - {""}

    def with_values(label: str) -> set[str]:
        return parts(label) | {part.partition("=")[2] for part in parts(label) if "=" in part}

    fitting = [label for label, short in names.items() if short == name]
    fitting = fitting or [label for label in names if parts(name) and parts(name) <= with_values(label)]
    return fitting[0] if len(fitting) == 1 else name


def split_at(names: Iterable[str], sentence: str) -> list[str]:
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.split(rf"(?<!\w)({pattern})(?!\w)", sentence) if pattern else [sentence]


def shortened(sentence: str, labels: Iterable[str]) -> str:
    """The sentence with each contender's label as `short_names` gives it."""
    names = short_names(tuple(labels))
    return "".join(names.get(piece, piece) for piece in split_at(names, sentence))


def with_short_names(table: Table, labels: Iterable[str]) -> Table:
    return table._replace(
        title=shortened(table.title, labels),
        header=[shortened(text, labels) for text in table.header],
        rows=[[_short_span(span, labels) for span in row] for row in table.rows],
        notes=[shortened(note, labels) for note in table.notes],
    )


def _short_span(span: Span, labels: Iterable[str]) -> Span:
    return shortened(span, labels) if isinstance(span, str) else (shortened(span[0], labels), span[1])


def _without_shared(parts: _Parts) -> _Parts:
    return [[part for part in own if not all(part in other for other in parts)] for own in parts]


def _abbreviated(parts: _Parts, letters: int) -> _Parts:
    """A value that is a word stands alone. Any other keeps the start of its setting's name, if no other has it."""
    keys = {part[1:].partition("=")[0] for own in parts for part in own if part[:1] == "," and "=" in part}

    def start(key: str) -> str:
        last = re.split(r"[_.-]", key)[-1]
        word = last if len(last) > 2 else key.replace("_", "")
        return word if len(word) <= letters else word[0] + word[1:letters].rstrip("aeiou")

    def short(part: str) -> str:
        key, equals, value = part[1:].partition("=")
        if not (equals and key in keys):
            return part
        if re.match(r"[^\W\d]", value) and value.lower() not in ("on", "off", "true", "false", "none"):
            return f",{value}"
        return f",{start(key)}={value}" if sum(start(each) == start(key) for each in keys) == 1 else part

    return [[short(part) for part in own] for own in parts]


def _without_model_family(parts: _Parts) -> _Parts:
    models = [part for own in parts for part in own if part.startswith("@")]
    family = re.match(r"@.*[:/-]", models[0][: _shared_start(models)]) if models else None
    return [[part.replace(family[0], "@", 1) for part in own] for own in parts] if family else parts


def _without_model_tags(parts: _Parts) -> _Parts:
    """`@llama3.2:3b` and `@qwen3:8b` become `@llama3.2` and `@qwen3`, if that still tells the models apart."""
    names = {part: part.rpartition(":")[0] or part for own in parts for part in own if part.startswith("@")}
    distinct = len(set(names.values())) == len(names)
    return [[names.get(part, part) for part in own] for own in parts] if distinct else parts


def _clipped(parts: _Parts, letters: int) -> _Parts:
    def clip(part: str) -> str:
        if len(part) <= letters + 1 or "=" in part:
            return part
        return f"@…{part[1 - letters :]}" if part[0] == "@" else f"{part[:letters]}…"

    return [[clip(part) for part in own] if len(own) > 1 else own for own in parts]
