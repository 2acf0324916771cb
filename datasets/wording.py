"""What a case asks of the agent beyond its prompt: the form of the answer, and the tools to use."""

from collections.abc import Sequence

from bakeoff.core.case import AnswerType, Case, Dataset, ReferenceCall, Turn, is_free_text
from bakeoff.core.orders import LAST_LINE
from bakeoff.core.score import score_words

INSTRUCTIONS: dict[AnswerType, str] = {
    "number": LAST_LINE.format("your result in digits"),
    "symbolic": LAST_LINE.format("your result in exact form"),
    "quantity": LAST_LINE.format("your result in digits, with its unit"),
    "date": LAST_LINE.format("the date, with the month as a word unless another form is asked for"),
    "time": LAST_LINE.format("the time in hours and minutes, with AM or PM if it is a time of day"),
    "boolean": LAST_LINE.format("yes or no"),
    "code": LAST_LINE.format("your answer alone, with every character exactly as it should be written"),
    "list": LAST_LINE.format("all the items in order, separated by commas"),
    "set": LAST_LINE.format("all the items, separated by commas"),
    "choice": LAST_LINE.format("the letter of the right option"),
    "text": LAST_LINE.format("your answer in as few words as possible"),
}
OPEN_INSTRUCTIONS = LAST_LINE.format("your final answer")
# The agent is offered the pair of words that the reference is one of.
_EITHER_OR = {
    word: LAST_LINE.format(pair) for pair in ("yes or no", "true or false") for word in pair.split()[::2]
}


def instructions_for(expected: str, kind: AnswerType) -> str:
    """The instruction on how to answer. Free text gets none, since a short last line would spoil it."""
    if not expected or (kind == "text" and is_free_text(expected)):
        return ""
    if kind == "boolean" and expected.lower() in ("t", "f"):
        return _EITHER_OR["true"]
    return _EITHER_OR.get(expected.lower(), INSTRUCTIONS[kind])


def instructions_for_all(turns: Sequence[Turn]) -> str:
    """One instruction that fits all the turns of a case, since every turn repeats it."""
    wanted = {instructions_for(turn.expected, turn.answer_type) for turn in turns if turn.expected}
    if "" in wanted:
        return ""
    return OPEN_INSTRUCTIONS if len(wanted) > 1 else "".join(wanted)


def wants_calculator(expected: str, kind: AnswerType, calls: Sequence[ReferenceCall] | None) -> bool:
    if calls is not None:
        # A tool that the reference does not know would count against an agent that uses it.
        return any(call.name == "calculator" for call in calls)
    return kind not in ("text", "boolean", "code", "date", "time") or not expected


def wording_with_checks(turns: Sequence[Turn]) -> tuple[str, bool]:
    """The instruction for a case with checks, and whether it gets the calculator."""
    checks = [check for turn in turns for check in turn.checks]
    calculator = any(
        check.kind == "number" or (check.kind, check.value) == ("called", "calculator") for check in checks
    ) or any(
        wants_calculator(turn.expected or "", turn.answer_type, turn.calls)
        for turn in turns
        if turn.expected or turn.calls is not None
    )
    equals = [check.value for check in checks if check.kind == "equals" and not check.negated]
    kinds = {check.kind for check in checks if not check.negated}
    # An ANSWER: line would spoil a reply whose whole form is checked.
    if "json" in kinds or any(not isinstance(value, str) or "\n" in value for value in equals):
        return "", calculator
    if any(turn.expected for turn in turns):
        return instructions_for_all(turns), calculator
    if kinds & {"regex", "starts_with"}:
        return "", calculator
    return INSTRUCTIONS["number"] if "number" in kinds else OPEN_INSTRUCTIONS * bool(equals), calculator


def word_problem(id: str, prompt: str, expected: str, difficulty: str, steps: int, **labels: str) -> Case:
    return Case(
        id=id,
        prompt=prompt,
        expected=expected,
        instructions=INSTRUCTIONS["number"],
        environment={"calculator": {}},
        labels={"difficulty": difficulty, **labels},
        steps=steps,
    )


def dataset_of(
    name: str, cases: list[Case], remarks: Sequence[str] = (), strict_calls: bool = False
) -> Dataset:
    """A dataset with the scorers that fit its references. `strict_calls` is ADK's rule: no further calls."""
    dataset = Dataset(name=name, cases=cases)
    scorers, primary = dataset.scorers, dataset.primary
    turns = [*cases, *(turn for case in cases for turn in case.followups)]
    answers = sum(turn.expected is not None for turn in turns)
    free = sum(
        all(map(is_free_text, turn.references))
        for turn in turns
        if turn.expected and turn.answer_type == "text"
    )
    checked = sum(bool(turn.checks) for turn in turns)
    if rubrics := sum(check.kind == "rubric" for turn in turns for check in turn.checks):
        scorers = tuple("answer_judged" if scorer == "answer" else scorer for scorer in scorers)
        remarks = [
            *remarks,
            f"Rubrics among the checks: {rubrics:,}. Their cases are unscored without --judge.",
        ]
    if any(turn.calls is not None for turn in turns):
        scorers = (*scorers, "trajectory")
        if strict_calls or max(answers - free, checked) * 2 <= len(turns):
            primary = "trajectory_exact_match" if strict_calls else "trajectory_in_order_match"
            remarks = [*remarks, f"The verdict rests on the tool calls: {score_words(primary)}."]
    if free:
        scorers = (*scorers, "response_match")
        primary = "response_match" if free == answers and not checked and primary == "correct" else primary
        remarks = [
            *remarks,
            f"{free:,} of {answers:,} answers are free text, which `correct` cannot check. "
            "A judge scores them as `response_match`: name one with --judge.",
        ]
    return dataset.model_copy(update={"scorers": scorers, "primary": primary, "remarks": tuple(remarks)})
