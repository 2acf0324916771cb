"""Applying a case's checks to a trial. `correct` is the reference answer and all the checks together."""

import asyncio
import contextlib
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from pydantic import JsonValue

from bakeoff.core.answers.extraction import extract
from bakeoff.core.answers.marks import without_thinking
from bakeoff.core.case import Case, ReferenceCall
from bakeoff.core.checks import CaseCheck, compiled
from bakeoff.core.judge import NEEDS_JUDGE, NO_JUDGE, Judge, NoVerdict, Verdict
from bakeoff.core.model import ToolCall
from bakeoff.core.score import Score
from bakeoff.core.text import one_line, plural
from bakeoff.core.transcript import tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.trajectory import align, same_json
from bakeoff.scoring.turns import PlayedTurn, final_answers, played_turns

REGEX_SECONDS = 1.0
_MOST_JSON_STARTS = 1000
_ON_CALLS = {"called", "reference_calls"}
_RUBRIC = """Decide whether the agent's answer meets this requirement, and judge nothing else:

{rubric}"""


class _Met(Verdict):
    meets_requirement: bool


class Result(NamedTuple):
    passed: bool | None
    """None if that cannot be told."""
    reason: str


def has_checks(case: Case) -> bool:
    return any(turn.checks for turn in case.turns)


async def with_checks(correct: Score, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> Score:
    """Adds the case's checks to the score that its reference answers gave."""
    if not has_checks(case):
        return correct
    turns = played_turns(case, trial)
    planned = [(number, played, one) for number, played in enumerate(turns, 1) for one in played.turn.checks]
    results = await asyncio.gather(*(apply_check(one, played, trial, judge) for _, played, one in planned))
    names = [f"turn {number}: " * bool(case.followups) + str(one) for number, _, one in planned]
    if correct.state != "not_applicable":
        names.insert(0, "the reference answer")
        results.insert(0, Result(None if correct.value is None else bool(correct.value), correct.reason))
    if trial.status != "ok":
        # A trial that did not finish must not pass for one that avoids a tool.
        names.insert(0, "gave an answer")
        results.insert(0, _unanswered(trial))
    named = list(zip(names, results, strict=True))
    failed, unknown = (
        [f"{name}. {one.reason}" for name, one in named if one.passed is v] for v in (False, None)
    )
    # Without a judge, or a record of the calls, only failures could be told. A mean of those would be 0.
    kinds = {one.kind for _, _, one in planned}
    if judge.name is None and "rubric" in kinds:
        value, reason = None, f"The case has a rubric. {NEEDS_JUDGE}"
    elif trial.tool_calls is None and trial.status == "ok" and kinds & _ON_CALLS:
        value, reason = None, "The case checks tool calls, and the trial does not record them."
    elif failed and trial.status != "ok":
        value, reason = 0.0, _unanswered(trial).reason
    elif failed:
        value, reason = 0.0, f"Failed {len(failed)} of {plural(len(named), 'check')}: {failed[0]}"
    elif unknown:
        value, reason = None, f"Undecided: {unknown[0]}"
    else:
        value, reason = 1.0, f"Passed {plural(len(named), 'check')}."
    listed: list[JsonValue] = [
        {"check": name, "passed": one.passed, "reason": one.reason} for name, one in named
    ]
    return Score(
        name=correct.name,
        state="unscored" if value is None else "scored",
        value=value,
        reason=reason,
        events=correct.events or final_answers(trial.events),
        details=correct.details | {"checks": listed},
    )


def _unanswered(trial: Trial) -> Result:
    if trial.status == "ok":
        return Result(None, "The trial records no answer.")
    return Result(False, f"No answer: the trial ended as {trial.status}.")


async def apply_check(check: CaseCheck, played: PlayedTurn, trial: Trial, judge: Judge = NO_JUDGE) -> Result:
    # No answer must not pass for one that avoids a word. The calls that were made are known all the same.
    if played.answer is None and (check.kind not in _ON_CALLS or trial.status == "ok"):
        return _unanswered(trial)
    reply = without_thinking(played.answer or "").strip()
    try:
        if check.kind == "rubric":
            material = {"task": played.turn.prompt, "agent's answer": reply or "(none)"}
            verdict = await judge.ask(_RUBRIC.format(rubric=check.value), material, _Met)
            holds, reason = verdict.meets_requirement, verdict.reasoning
        elif check.kind in _ON_CALLS and trial.tool_calls is None:
            return Result(None, "The trial does not record its tool calls.")
        elif check.kind == "reference_calls":
            if played.turn.calls is None:
                return Result(None, "The turn has no reference calls.")
            holds, reason = _made_reference_calls(played)
        elif check.kind == "called":
            called = dict.fromkeys(use.called.call.name for use in tool_uses(played.events))
            holds, reason = check.texts[0] in called, f"It called {', '.join(called) or 'no tool'}."
        elif check.kind in ("regex", "json", "contains_json"):
            holds, reason = await asyncio.to_thread(
                _matches if check.kind == "regex" else _is_json, check, reply
            )
        else:
            holds, reason = _holds(check, reply, played.turn.prompt)
    except NoVerdict as failure:
        return Result(None, str(failure))
    except TimeoutError:
        return Result(None, f"The pattern did not finish within {REGEX_SECONDS:g} s. Simplify it.")
    except RecursionError:
        return Result(None, "The JSON or its schema is nested too deeply.")
    return Result(holds != check.negated, reason)


def _made_reference_calls(played: PlayedTurn) -> tuple[bool, str]:
    uses = tool_uses(played.events)
    failed = {at for at, use in enumerate(uses) if use.returned and use.returned.failed}
    faults = {"out_of_order": "came out of order", "other_arguments": "had other arguments"}
    wanted = played.turn.calls or ()
    for row in align(wanted, [_as_run(use.called.call, wanted) for use in uses], void=failed):
        if row.reference and row.kind != "matched":
            return False, f"{row.reference.name} {faults.get(row.kind, 'was not called, or failed')}."
    return True, "They all succeeded, in order."


def _as_run(call: ToolCall, wanted: Sequence[ReferenceCall]) -> ToolCall:
    """Small models write "12" for 12, and the tool is then given the number."""
    arguments = dict(call.arguments)
    for reference in (each for each in wanted if each.name == call.name):
        for name, value in (reference.arguments or {}).items():
            if type(value) in (int, float) and isinstance(text := arguments.get(name), str):
                with contextlib.suppress(ValueError):
                    arguments[name] = float(text)
    return call.model_copy(update={"arguments": arguments})


def _holds(check: CaseCheck, reply: str, prompt: str) -> tuple[bool, str]:
    def fold(text: str) -> str:
        # Spreadsheets and models both write spaces and accents in forms that look the same.
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\u202f", " ")
        return text.casefold() if check.ignore_case else text

    if check.kind == "contains":
        present = [text for text in check.texts if fold(text) in fold(reply)]
        missing = [text for text in check.texts if text not in present]
        if present and (check.any_of or not missing):
            return True, f"The reply has '{one_line(present[0])}'."
        return False, f"The reply lacks '{one_line(missing[0])}'."
    if check.kind == "starts_with":
        return fold(reply).startswith(fold(check.texts[0])), f"The reply starts '{one_line(reply, 40)}'."
    if check.kind == "number":
        found = extract(reply, "number", prompt)
        if found is None or found.number is None:
            return False, "The reply gives no single number."
        gap = abs(Fraction(found.number.value) - Fraction(str(check.value)))
        return gap <= Fraction(f"{check.tolerance:.15g}"), f"Took '{one_line(found.text)}' ({found.rule})."
    if not isinstance(check.value, str):
        same = any(same_json(value, check.value) for value in _json_in(reply, whole=True))
        return same, f"The reply is '{one_line(reply)}'."
    marked = extract(reply, "text")
    wanted = fold(check.value.strip())
    if fold(reply) != wanted and marked and marked.rule != "whole reply":
        forms = (marked.text, marked.text.removesuffix("."))
        return wanted in map(fold, forms), f"Took '{one_line(marked.text)}' ({marked.rule})."
    return fold(reply) == wanted, f"The reply is '{one_line(reply)}'."


def _matches(check: CaseCheck, reply: str) -> tuple[bool, str]:
    match = _search("(?i)" * check.ignore_case + check.texts[0], reply)
    return (
        (True, f"It matches '{one_line(match[0])}'.") if match else (False, "Nothing in the reply matches.")
    )


def _search(pattern: str, text: str) -> Any:
    return compiled(pattern).search(text, timeout=REGEX_SECONDS, concurrent=True)


def _is_json(check: CaseCheck, reply: str) -> tuple[bool, str]:
    faults = []
    for value in _json_in(reply, whole=check.kind == "json"):
        fault = _schema_fault(value, check.value) if isinstance(check.value, dict) else None
        if fault is None:
            return True, "It is valid JSON."
        faults.append(f"The JSON does not fit the schema: {fault}.")
    if faults:
        return False, faults[0]
    if check.kind == "json" and any(True for _ in _json_in(reply, whole=False)):
        return False, "The reply has other text around its JSON, which contains-json would allow."
    return False, "The reply holds no valid JSON."


def _json_in(reply: str, whole: bool) -> Iterator[Any]:
    """The reply as a JSON value, or each outermost object and list in it."""
    # Python's reader also takes NaN and Infinity, which `int` refuses.
    decoder, end = json.JSONDecoder(parse_constant=int), 0
    # A list of numbers only, such as the citation [1], is not what is looked for within a text.
    starts = [0] if whole else [match.start() for match in re.finditer(r'\{|\[(?=\s*["{\[])', reply)]
    for start in starts[:_MOST_JSON_STARTS]:
        if start >= end:
            try:
                value, end = decoder.raw_decode(reply, start)
            except ValueError:
                continue
            if not whole or end == len(reply):
                yield value


class _Names(str):
    """A pattern that lists the names which the user's pattern matches. Messages show the user's."""

    pattern: str

    def __repr__(self) -> str:
        return repr(self.pattern)


def _with_names_matched(schema: Any, names: set[str]) -> Any:
    """The schema with each `patternProperties` already searched: jsonschema would search without a time limit."""
    if isinstance(schema, list):
        return [_with_names_matched(each, names) for each in schema]
    if not isinstance(schema, dict):
        return schema
    own = {key: _with_names_matched(member, names) for key, member in schema.items()}
    if isinstance(patterns := own.get("patternProperties"), dict):
        own["patternProperties"] = {}
        for place, (pattern, member) in enumerate(patterns.items()):
            matching = "|".join(re.escape(name) for name in names if _search(pattern, name)) or "(?!)"
            listed = _Names(rf"(?#{place})\A(?:{matching})\Z")
            listed.pattern = pattern
            own["patternProperties"][listed] = member
    return own


def _names_in(value: Any) -> set[str]:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return set(value if isinstance(value, dict) else ()).union(*map(_names_in, members))


def _schema_fault(value: Any, schema: dict[str, Any]) -> str | None:
    from jsonschema import Draft7Validator, ValidationError, exceptions, validators
    from referencing import Registry

    def pattern(_validator: Any, wanted: str, text: Any, _schema: Any) -> Iterator[ValidationError]:
        if isinstance(text, str) and not _search(wanted, text):
            yield ValidationError(f"{text!r} does not match {wanted!r}")

    draft = validators.validator_for(schema, Draft7Validator)
    timed = validators.extend(draft, {"pattern": pattern})
    # `$schema` would bring back the untimed validator. The empty registry keeps references from being fetched.
    own = {name: member for name, member in schema.items() if name != "$schema"}
    validator = timed(
        _with_names_matched(own, _names_in(value)), registry=Registry(), format_checker=draft.FORMAT_CHECKER
    )
    error = exceptions.best_match(validator.iter_errors(value))
    return error and one_line(f"at {error.json_path}, {error.message}", 200)
