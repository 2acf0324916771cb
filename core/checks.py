"""Checks: conditions that a case puts on a reply, beside or instead of a reference answer."""

import json
import math
import re
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from bakeoff.core.record import Record
from bakeoff.core.text import one_line

CheckKind = Literal[
    "equals",
    "contains",
    "starts_with",
    "regex",
    "number",
    "json",
    "contains_json",
    "called",
    "reference_calls",
    "rubric",
]
_VERBS: dict[CheckKind, str] = {
    "equals": "equal",
    "contains": "contain",
    "starts_with": "start with",
    "regex": "match",
    "number": "give the number",
    "json": "be JSON",
    "contains_json": "contain JSON",
    "called": "call",
    "reference_calls": "make the expected calls",
    "rubric": "meet the rubric",
}
_MOST_REPEATS = 100_000


class CaseCheck(Record):
    kind: CheckKind
    value: JsonValue = None
    """The text, pattern, number, JSON schema, tool name or rubric. `contains` also takes a list of texts."""
    negated: bool = False
    ignore_case: bool = False
    any_of: bool = False
    """For a list of texts: one of them is enough."""
    tolerance: float = Field(default=0, ge=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if self.kind in ("json", "contains_json"):
            if self.value is not None:
                _check_schema(self.value)
        elif self.kind == "number":
            if type(self.value) not in (int, float) or not math.isfinite(float(str(self.value))):
                raise ValueError("it needs a number, as in 'number: 3.14 ± 0.01'")
        elif self.kind == "reference_calls":
            if self.value:
                raise ValueError("it takes no value. Put the calls in a column reference_trajectory")
        elif self.kind == "equals" and isinstance(self.value, dict | list):
            pass
        elif (
            not self.texts or not all(self.texts) or (self.kind != "contains" and self.texts != [self.value])
        ):
            raise ValueError("it needs a text after its name")
        elif self.kind == "regex":
            compiled(self.texts[0])
        return self

    @property
    def texts(self) -> list[str]:
        values = self.value if isinstance(self.value, list) else [self.value]
        return [value if isinstance(value, str) else "" for value in values]

    def __str__(self) -> str:
        """Worded as a demand, so that beside a failure it is not read as what happened."""
        name = "must " + "not " * self.negated + _VERBS[self.kind]
        if self.kind in ("json", "contains_json"):
            return name + " that fits the schema" * (self.value is not None)
        if self.kind == "reference_calls":
            return name
        if self.kind == "number":
            return f"{name} {self.value:.15g}" + f" ± {self.tolerance:g}" * bool(self.tolerance)
        if self.kind == "equals" and not isinstance(self.value, str):
            return f"{name} {one_line(json.dumps(self.value, ensure_ascii=False))}"
        texts = (" or " if self.any_of else " and ").join(f"'{one_line(text)}'" for text in self.texts)
        return f"{name} {texts}" + ", in any letter case" * self.ignore_case


def compiled(pattern: str) -> Any:
    """A pattern of the `regex` package, whose searches take a time limit. Raises ValueError."""
    import regex

    # Compiling writes counted repeats out, and has no time limit.
    counts = [(bool(group), int(count)) for group, count in re.findall(r"(\)?)\{(\d{1,18})", pattern)]
    single = max((count for group, count in counts if not group), default=1)
    if max(single, 1) * math.prod(count for group, count in counts if group and count) > _MOST_REPEATS:
        raise ValueError(f"the pattern repeats more than {_MOST_REPEATS:,} times")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise ValueError(f"the pattern is not valid: {error}") from None


def _check_schema(schema: JsonValue) -> None:
    from jsonschema import Draft7Validator, SchemaError, validators

    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise ValueError('a JSON schema is an object, such as {"required": ["name"]}')
    validator = validators.validator_for(schema, Draft7Validator)
    try:
        validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"the JSON schema is not valid: {one_line(error.message, 120)}") from None
    # A schema ignores words that it does not know, so a sample of the reply in its place would pass anything.
    if schema and not schema.keys() & validator.VALIDATORS.keys():
        raise ValueError("the JSON schema demands nothing: it has no word such as 'type' or 'required'")
    if re.search(r'"\$ref": "[^#]', json.dumps(schema)):
        raise ValueError("the JSON schema refers to another document, which is never fetched")
