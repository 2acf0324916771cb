"""The `rubric` scorer: the judge rates each criterion, and the points are added up here."""

import functools
from typing import Any

from pydantic import Field, JsonValue, create_model, field_validator

from bakeoff.core.case import Case
from bakeoff.core.judge import (
    NEEDS_JUDGE,
    NO_JUDGE,
    Form,
    Judge,
    JudgedScorer,
    Material,
    NoVerdict,
    Verdict,
    ask_all,
)
from bakeoff.core.record import Record
from bakeoff.core.rubric import RUBRIC, Item, Rubric
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line, plural
from bakeoff.core.trial import Trial
from bakeoff.scoring.goals.findings import findings
from bakeoff.scoring.judge.rating import Rating, share
from bakeoff.tools.workspace.records import Evidence, File, Goal

_AT_ONCE = 6
"""Criteria in one question. Each question repeats the workspace, and a long reply is more often cut off."""
_GRADES = {90: "A", 80: "B", 70: "C", 60: "D", 0: "F"}

_DRAW_UP = """No work has been done yet. Draw up the rubric by which work on the goal will be marked: 4 to 10 \
criteria that can be told from the files and the test results alone. Group them in a few categories, ask for \
nothing that the goal does not, and give the most points to what matters most, 100 in all."""
_RATE = """Rate how well the files meet each of these criteria for the goal. The check results are facts; \
what a file claims about itself is not.

{criteria}

5: fully. 4: with small lapses. 3: about half. 2: barely. 1: not at all."""


class _Drafted(Form):
    category: str = Field(min_length=1)
    criterion: str = Field(description="One sentence on what good work on this goal does.")
    points: int = Field(gt=0, le=1000)

    @field_validator("criterion")
    @classmethod
    def _says_something(cls, text: str) -> str:
        # Small judges fill the form with words from its schema, and a rubric is frozen for good.
        if text.isascii() and len(text.split()) < 2:
            raise ValueError("a criterion is a sentence about the work")
        return text


class _Draft(Verdict):
    criteria: list[_Drafted] = Field(min_length=1, max_length=20)


class _Rated(Form):
    reason: str
    rating: Rating


class Mark(Record):
    """What one criterion earned. A score's `details["marks"]` has one for each, in the rubric's order."""

    earned: float
    reason: str


def marks_of(score: Score | None) -> list[Mark]:
    marks = score.details.get("marks") if score else None
    return [Mark.model_validate(each) for each in marks] if isinstance(marks, list) else []


class RubricScorer(JudgedScorer):
    measures = (
        Measure(name=RUBRIC, summary="The share of the goal's 100 points that the work earned."),
        Measure(name="grade", unit="category", better=None, summary="A from 90 points, down to F below 60."),
    )

    async def prepare(self, case: Case, judge: Judge = NO_JUDGE) -> JsonValue:
        if Goal.of(case) is None:
            return None
        draft = await judge.ask(_DRAW_UP, {"goal": case.prompt}, _Draft)
        items = [
            Item(category=one_line(each.category, 40), text=one_line(each.criterion, 400), points=each.points)
            for each in draft.criteria
        ]
        return Rubric.scaled("judge", items).model_dump(mode="json")

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        goal, rubric, evidence = Goal.of(case), Rubric.of(case), Evidence.of(trial)
        if goal is None or rubric is None:
            return [Score.not_applicable(each.name, "The case is not a goal.") for each in self.measures]
        if evidence is None:
            raise NoVerdict("The trial records no workspace.")
        if judge.name is None:  # or only the empty workspaces would be scored
            raise NoVerdict(NEEDS_JUDGE.replace("RUN", trial.run))
        if all(file.given for file in evidence.files) and len(evidence.files) == len(goal.starting):
            marks = [Mark(earned=0, reason="The workspace is as it began.")] * len(rubric.items)
        else:
            marks = await _marks(rubric, _material(case, goal, evidence), judge)
        points = round(sum(mark.earned for mark in marks), 6)
        grade = next(letter for least, letter in _GRADES.items() if points >= least)
        reason = f"{points:.3g} of 100 points."
        details: dict[str, JsonValue] = {"marks": [mark.model_dump() for mark in marks]}
        return [
            Score(name=RUBRIC, value=points / 100, reason=reason, details=details),
            Score(name="grade", label=grade, reason=reason),
        ]


async def _marks(rubric: Rubric, material: Material, judge: Judge) -> list[Mark]:
    batches = [rubric.items[start : start + _AT_ONCE] for start in range(0, len(rubric.items), _AT_ONCE)]
    listed = (
        "\n".join(f"criterion_{n}: {item.text}" for n, item in enumerate(batch, 1)) for batch in batches
    )
    verdicts = await ask_all(
        judge.ask(_RATE.format(criteria=criteria), material, _form(len(batch)))
        for criteria, batch in zip(listed, batches, strict=True)
    )
    marks = []
    for batch, verdict in zip(batches, verdicts, strict=True):
        if isinstance(verdict, NoVerdict):
            raise verdict  # a sum over some of the criteria would be no score
        for number, item in enumerate(batch, 1):
            rated: _Rated = getattr(verdict, f"criterion_{number}")
            marks.append(Mark(earned=item.points * share(rated.rating), reason=rated.reason))
    return marks


@functools.cache
def _form(criteria: int) -> type[Verdict]:
    fields: dict[str, Any] = {f"criterion_{number}": (_Rated, ...) for number in range(1, criteria + 1)}
    return create_model("Marks", __base__=Verdict, **fields)


def _material(case: Case, goal: Goal, evidence: Evidence) -> Material:
    """Neither who did the work nor what they say of it."""
    results = [finding.line for finding in findings(goal, evidence)]
    results += [
        f"'{word}' is in: {', '.join(paths) or 'no file'}" for word, paths in evidence.keywords.items()
    ]
    results += [f"pytest printed:\n{evidence.tests.output}"] if evidence.tests else []
    return {
        "goal": case.prompt,
        "check results": results or "(none)",
        "files": [*map(_shown, evidence.files)],
    }


def _shown(file: File) -> str:
    about = f"File {file.path}, {plural(file.size, 'byte')}" + (", given and unchanged" if file.given else "")
    return f"{about}:\n{file.text}" if file.text is not None else f"{about}: not shown."
