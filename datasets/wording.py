"""What a case asks of the agent beyond its prompt: the form of the answer, and the tools to use."""

from collections.abc import Sequence

from pydantic import JsonValue

from bakeoff.core.case import AnswerType, Case, Dataset, Turn

# Small models copy a sample such as "ANSWER: <number>" word for word, so these hold none.
_LAST_LINE = "End your reply with a line that starts with ANSWER: and then gives {}."
INSTRUCTIONS: dict[AnswerType, str] = {
    "number": _LAST_LINE.format("your result in digits"),
    "symbolic": _LAST_LINE.format("your result in exact form"),
    "choice": _LAST_LINE.format("the letter of the right option"),
    "text": _LAST_LINE.format("your answer in as few words as possible"),
}
LONGEST_EXACT_TEXT = 6
"""In words. Nobody words a longer reference the same way, so exact matching cannot check it."""


def is_free_text(turn: Turn) -> bool:
    return turn.answer_type == "text" and len((turn.expected or "").split()) > LONGEST_EXACT_TEXT


def instructions_for(turns: Sequence[Turn]) -> str:
    """Nothing for a conversation or an essay, which a demand for a short last line would spoil."""
    if any(map(is_free_text, turns)):
        return ""
    if all(turn.expected is None and turn.calls is not None for turn in turns):
        return ""
    kinds = {turn.answer_type for turn in turns}
    return INSTRUCTIONS[kinds.pop() if len(kinds) == 1 else "text"]


def environment_for(turns: Sequence[Turn]) -> dict[str, dict[str, JsonValue]]:
    if any(turn.calls is not None for turn in turns):
        # A tool that the reference does not know would count against an agent that uses it.
        wanted = any(call.name == "calculator" for turn in turns for call in turn.calls or ())
    else:
        wanted = any(turn.answer_type in ("number", "symbolic") for turn in turns)
    return {"calculator": {}} if wanted else {}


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


def dataset_of(name: str, cases: list[Case], remarks: Sequence[str] = ()) -> Dataset:
    """A dataset with the scorers that fit its references."""
    dataset = Dataset(name=name, cases=cases, remarks=tuple(remarks))
    turns = [turn for case in cases for turn in case.turns]
    free = sum(map(is_free_text, turns))
    changes: dict[str, object] = {}
    if any(turn.calls is not None for turn in turns):
        changes["scorers"] = (*dataset.scorers, "trajectory")
        checkable = sum(turn.expected is not None for turn in turns) - free
        if checkable * 2 <= len(turns):
            changes["primary"] = "trajectory_in_order_match"
    if free:
        advice = (
            "the verdict rests on the tool calls"
            if "primary" in changes
            else "`correct` will count a reworded answer as wrong; let a judge score `response_match`"
        )
        remark = f"{free:,} of {len(turns):,} references are too long to match exactly: {advice}."
        changes["remarks"] = (*remarks, remark)
    return dataset.model_copy(update=changes)
