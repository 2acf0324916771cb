"""The work on a goal: its checks, its marks and its files."""

from collections.abc import Iterator

from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, styled
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, Fold, Text
from bakeoff.core.rubric import RUBRIC, Rubric
from bakeoff.core.text import plural
from bakeoff.scoring.goals.findings import findings
from bakeoff.scoring.goals.goal_tables import MARKS, size_of
from bakeoff.scoring.goals.rubric import marks_of
from bakeoff.tools.workspace.records import Evidence, Goal


def checks(details: TrialDetails) -> Iterator[Block]:
    goal, evidence = Goal.of(details.case), Evidence.of(details.trial)
    if goal is None or evidence is None:
        return
    for finding in findings(goal, evidence):
        colour = {True: GOOD, False: BAD, None: FAINT}[finding.passed]
        yield Text(finding.name, lead=(f"{MARKS[finding.passed]} ", colour))
        if finding.detail:
            yield Text((finding.detail, MUTED), lead="  ")
    if evidence.tests and evidence.tests.output:
        yield _folded("What pytest printed", "", evidence.tests.output)


def rubric(details: TrialDetails) -> Iterator[Block]:
    frozen, marks = Rubric.of(details.case), marks_of(details.scores.get(RUBRIC))
    for item, mark in zip(frozen.items if frozen else (), marks, strict=False):
        earned = f"{mark.earned:.3g}/{item.points:.3g}"
        yield Text(item.text, (f"  {item.category}", FAINT), lead=(f"{earned:<10}", "bold"))
        yield Text((mark.reason, MUTED), lead=" " * 10)


def files(details: TrialDetails) -> Iterator[Block]:
    if (evidence := Evidence.of(details.trial)) is None:
        return
    for file in evidence.files:
        yield _folded(
            file.path, size_of(file), "Its content is not stored." if file.text is None else file.text
        )
    total = plural(len(evidence.files) + evidence.unlisted, "file")
    yield Text((f"{total} · sandbox: {evidence.sandbox}", MUTED))


def _folded(name: str, about: str, text: str) -> Fold:
    return Fold(lambda: styled(name, (f"  {about}", MUTED)), lambda: [Text(text.rstrip())])
