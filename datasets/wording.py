"""What a case asks of the agent beyond its prompt: the form of the answer, and the tools to use."""

from collections.abc import Sequence

from pydantic import JsonValue

from bakeoff.core.case import AnswerType, Case, Dataset, Turn, is_free_text

# Small models copy a sample such as "ANSWER: <number>" word for word, so these hold none.
_LAST_LINE = "End your reply with a line that starts with ANSWER: and then gives {}."
INSTRUCTIONS: dict[AnswerType, str] = {
    "number": _LAST_LINE.format("your result in digits"),
    "symbolic": _LAST_LINE.format("your result in exact form"),
    "choice": _LAST_LINE.format("the letter of the right option"),
    "text": _LAST_LINE.format("your answer in as few words as possible"),
}
OPEN_INSTRUCTIONS = _LAST_LINE.format("your final answer")
# "Yes" is no match for the reference "true", so the agent is told which pair of words to use.
_EITHER_OR = {
    word: _LAST_LINE.format(pair) for pair in ("yes or no", "true or false") for word in pair.split()[::2]
}


def _is_free(turn: Turn) -> bool:
    return turn.answer_type == "text" and is_free_text(turn.expected or "")


def instructions_for(turns: Sequence[Turn]) -> str:
    """Nothing for a conversation or an essay, which a demand for a short last line would spoil."""
    wanted = set()
    for turn in turns:
        if _is_free(turn):
            return ""
        if turn.expected is not None:
            wanted.add(_EITHER_OR.get(turn.expected.lower(), INSTRUCTIONS[turn.answer_type]))
    return OPEN_INSTRUCTIONS if len(wanted) > 1 else "".join(wanted)


def environment_for(turns: Sequence[Turn]) -> dict[str, dict[str, JsonValue]]:
    if any(turn.calls is not None for turn in turns):
        # A tool that the reference does not know would count against an agent that uses it.
        wanted = any(call.name == "calculator" for turn in turns for call in turn.calls or ())
    else:
        wanted = any(turn.answer_type != "text" or turn.expected is None for turn in turns)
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


def dataset_of(
    name: str, cases: list[Case], remarks: Sequence[str] = (), strict_calls: bool = False
) -> Dataset:
    """A dataset with the scorers that fit its references. `strict_calls` is ADK's rule: no further calls."""
    dataset = Dataset(name=name, cases=cases)
    scorers, primary = dataset.scorers, dataset.primary
    turns = [turn for case in cases for turn in case.turns]
    answers = sum(turn.expected is not None for turn in turns)
    free = sum(map(_is_free, turns))
    if any(turn.calls is not None for turn in turns):
        scorers = (*scorers, "trajectory")
        if strict_calls or (answers - free) * 2 <= len(turns):
            primary = "trajectory_exact_match" if strict_calls else "trajectory_in_order_match"
            remarks = [*remarks, f"The verdict rests on the tool calls: {primary}."]
    if free:
        remarks = [
            *remarks,
            f"{free:,} of {answers:,} answers are free text. `correct` leaves a reworded one unscored; "
            "a judge can score it as `response_match`.",
        ]
    return dataset.model_copy(update={"scorers": scorers, "primary": primary, "remarks": tuple(remarks)})
