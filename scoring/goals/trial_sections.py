"""What a trial on a goal adds to its page and its export: checks, rubric marks and the files it left."""

from collections.abc import Iterator, Mapping

from bakeoff.core.case import Case
from bakeoff.core.report import Block, Fold, Line, Section, Tone
from bakeoff.core.rubric import RUBRIC, Rubric
from bakeoff.core.score import Score
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.scoring.goals.findings import findings
from bakeoff.scoring.goals.goal_tables import MARKS, size_of
from bakeoff.scoring.goals.rubric import marks_of
from bakeoff.tools.workspace.records import Evidence, Goal

_TONES: dict[bool | None, Tone] = {True: "good", False: "bad", None: "faint"}


def sections(case: Case, trial: Trial, scores: Mapping[str, Score]) -> Iterator[Section]:
    goal, evidence = Goal.of(case), Evidence.of(trial)
    if goal and evidence:
        yield Section("Checks", [*_checks(goal, evidence)])
    if rubric := Rubric.of(case):
        yield Section("Rubric", [*_marks(rubric, scores.get(RUBRIC))])
    if evidence:
        yield Section("Workspace", [*_files(evidence)])


def workspace_files(case: Case, trial: Trial) -> list[tuple[str, str]]:
    files = evidence.files if (evidence := Evidence.of(trial)) else ()
    return [(f"workspace/{file.path}", file.text) for file in files if file.text is not None]


def _checks(goal: Goal, evidence: Evidence) -> Iterator[Block]:
    for finding in findings(goal, evidence):
        yield Line([finding.name], lead=[(f"{MARKS[finding.passed]} ", _TONES[finding.passed])])
        if finding.detail:
            yield Line([(finding.detail, "muted")], lead=["  "])
    if evidence.tests and evidence.tests.output:
        yield Fold(["What pytest printed"], evidence.tests.output.rstrip())


def _marks(rubric: Rubric, score: Score | None) -> Iterator[Block]:
    for item, mark in zip(rubric.items, marks_of(score), strict=False):
        earned = f"{mark.earned:.3g}/{item.points:.3g}"
        yield Line([item.text, (f"  {item.category}", "faint")], lead=[(f"{earned:<10}", "strong")])
        yield Line([(mark.reason, "muted")], lead=[" " * 10])


def _files(evidence: Evidence) -> Iterator[Block]:
    for file in evidence.files:
        text = "Its content is not stored." if file.text is None else file.text.rstrip()
        yield Fold([file.path, (f"  {size_of(file)}", "muted")], text)
    total = plural(len(evidence.files) + evidence.unlisted, "file")
    yield Line([(f"{total} · sandbox: {evidence.sandbox}", "muted")])
