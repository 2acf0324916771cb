"""Reading a verdict from a reply: lenient about how it is written, strict about what it says."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from pydantic import ValidationError

from bakeoff.core.judge import NoVerdict, V
from bakeoff.core.text import encodable

_OPENING = re.compile(r"""\{\s*(?:["']|//|/\*|\w+\s*:)""")
# Each failed parse may read to the end of the text, so their number is bounded.
_MOST_FAILURES = 20


def read_verdict(text: str, form: type[V]) -> V:
    """The JSON may be in a code fence or surrounded by prose, and have comments, trailing commas or raw newlines."""
    verdicts: list[V] = []
    problem = "It holds no JSON object."
    for start, value in _objects(text):
        fields = _with_known_keys(value, form)
        if not isinstance(fields.get("reasoning"), str):
            prose = text[:start].rstrip().removesuffix("json").rstrip("` \n")
            fields["reasoning"] = json.dumps(fields["reasoning"]) if fields.get("reasoning") else prose
        try:
            verdicts.append(form.model_validate(fields))
        except ValidationError as error:
            fault = error.errors()[0]
            problem = f"{'.'.join(map(str, fault['loc'])) or 'The verdict'}: {fault['msg']}."
    if not verdicts:
        raise NoVerdict(problem)
    # One of them may be quoted from an answer that awards itself full marks.
    if len({verdict.model_dump_json(exclude={"reasoning"}) for verdict in verdicts}) > 1:
        raise NoVerdict("It holds several verdicts that differ.")
    return verdicts[-1]


def _objects(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The outermost JSON objects, each with its start. Objects inside a malformed one are skipped with it."""
    text, position, failures = encodable(text), 0, count(1)
    while opening := _OPENING.search(text, position):
        value, position = _parsed(text, opening.start())
        if value is not None:
            yield opening.start(), json.loads(encodable(json.dumps(value, ensure_ascii=False)))
        elif next(failures) > _MOST_FAILURES:
            return
        else:
            position = _end_of_braces(text, opening.start())


def _parsed(text: str, start: int) -> tuple[dict[str, Any] | None, int]:
    try:
        return json.JSONDecoder(strict=False, object_pairs_hook=_unique).raw_decode(text, start)
    except (ValueError, RecursionError):
        import json5  # far slower, so only for what JSON refuses

    try:
        value, _, end = json5.parse(
            text, start=start, strict=False, consume_trailing=False, object_pairs_hook=_unique
        )
    except (ValueError, RecursionError):
        return None, start
    return value, end


def _unique(pairs: Any) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if fields.setdefault(key, value) != value:
            raise ValueError(f"{key} has two values")
    return fields


def _end_of_braces(text: str, start: int) -> int:
    depth = 0
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    return len(text)


def _with_known_keys(value: dict[str, Any], form: type[V]) -> dict[str, Any]:
    """Rename keys such as `Rating` and `Step 3` to the form's `rating` and `step_3`."""
    known = {re.sub(r"[\W_]", "", name.lower()): name for name in form.model_fields}
    renamed = {known.get(re.sub(r"[\W_]", "", key.lower()), key): each for key, each in value.items()}
    return renamed | {key: each for key, each in value.items() if key in form.model_fields}
