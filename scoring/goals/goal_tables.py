"""One goal: its validation, its checks, its rubric, how it was split, and the workspaces side by side."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from bakeoff.core.case import Case
from bakeoff.core.plan_progress import plan_progress
from bakeoff.core.report import Table
from bakeoff.core.rubric import RUBRIC, Rubric
from bakeoff.core.score import Score
from bakeoff.core.text import UNKNOWN, count, duration, one_line, percent, plural
from bakeoff.core.trial import Trial
from bakeoff.scoring.goals.findings import findings
from bakeoff.scoring.goals.rubric import Mark, marks_of
from bakeoff.scoring.goals.validation import Validation
from bakeoff.tools.workspace.records import Evidence, File, Goal

MARKS = {True: "✓", False: "✗", None: UNKNOWN}
_MOST_FILES = 40
_MOST_LINES = 2000
"""Longer files are not compared line by line, which takes quadratic time."""


def tables_for(
    case: Case, trials: Sequence[Trial], scores: Mapping[str, Mapping[str, Score]]
) -> Iterator[Table]:
    """`trials` has at most one trial for each contender. `scores` has the scores of those, by contender."""
    goal, rubric = Goal.of(case) or Goal(), Rubric.of(case)
    workspaces = {trial.contender: evidence for trial in trials if (evidence := Evidence.of(trial))}
    yield Table("validation", (), (), validation_notes(case, goal))
    if workspaces:
        yield _checks(goal, workspaces, trials, scores)
    if rubric:
        yield _rubric(rubric, scores)
    yield from filter(None, map(_decomposition, trials))
    if workspaces:
        yield _workspaces(workspaces)


def validation_notes(case: Case, goal: Goal) -> list[str]:
    notes, found = [f"It {goal.summary}"], Validation.of(case)
    if found is None:
        return [*notes, "It was not validated."]
    by = f"by rule and by the judge {found.judge}" if found.judge else "by rule alone"
    notes.append(f"Validated {by}: {plural(len(found.doubts), 'warning')}.")
    return [*notes, *found.doubts, *filter(None, [found.problem])]


def _checks(
    goal: Goal,
    workspaces: Mapping[str, Evidence],
    trials: Sequence[Trial],
    scores: Mapping[str, Mapping[str, Score]],
) -> Table:
    found = {name: findings(goal, evidence) for name, evidence in workspaces.items()}
    # Findings line up by position: only the last one, on the agent's own tests, may be missing.
    rows = [
        [line.name, *(MARKS[own[place].passed] if place < len(own) else UNKNOWN for own in found.values())]
        for place, line in enumerate(max(found.values(), key=lambda own: len(own)))
    ]
    verified = [scores[name].get("verified") for name in workspaces]
    steps = {"listed": "listed the workspace", "read": "read its files", "ran": "ran them"}
    for step, words in steps.items():
        done = (bool(score.details[step]) if score and step in score.details else None for score in verified)
        rows.append([f"Verification: {words}", *(MARKS[each] for each in done)])
    notes = [
        f"{trial.contender} did not finish. {one_line(trial.problem or '', 200)}"
        for trial in trials
        if trial.status != "ok"
    ]
    for name, own in found.items():
        notes += [f"{name}, {one_line(each.line, 300)}" for each in own if not each.passed][:5]
    sandboxes = dict.fromkeys(evidence.sandbox for evidence in workspaces.values())
    return Table("checks", ["", *workspaces], rows, [*notes, f"Sandbox: {', '.join(sandboxes)}."])


def _rubric(rubric: Rubric, scores: Mapping[str, Mapping[str, Score]]) -> Table:
    marked = {name: marks_of(own.get(RUBRIC)) for name, own in scores.items()}
    rows = [
        [
            item.category,
            item.text,
            f"{item.points:.3g}",
            *(f"{own[place].earned:.3g}" if own else UNKNOWN for own in marked.values()),
        ]
        for place, item in enumerate(rubric.items)
    ]
    totals = (
        f"{points(own[RUBRIC].value)} ({own['grade'].label})" if marked[name] else UNKNOWN
        for name, own in scores.items()
    )
    rows.append(["Total", "", "100", *totals])
    notes = ["The rubric came with the goal." if rubric.author == "goal" else "The judge drew up the rubric."]
    for name, marks in marked.items():
        unscored = [f"{name} is unscored. {scores[name][RUBRIC].reason}"] if RUBRIC in scores[name] else []
        notes += [f"{name}, {line}" for line in _extremes(rubric, marks)] if marks else unscored
    return Table("rubric", ["Category", "Criterion", "Points", *marked], rows, notes, words=2)


def _extremes(rubric: Rubric, marks: Sequence[Mark]) -> Iterator[str]:
    """Strengths are the criteria that earned most, and weaknesses those that lost most."""
    pairs = list(zip(rubric.items, marks, strict=True))
    strong = sorted(
        (pair for pair in pairs if pair[1].earned > 0.6 * pair[0].points), key=lambda pair: -pair[1].earned
    )
    weak = sorted(
        (pair for pair in pairs if pair not in strong), key=lambda pair: pair[1].earned - pair[0].points
    )
    for word, chosen in (("strength", strong), ("weakness", weak)):
        yield from (
            f"{word}: {item.text.rstrip('.')}. {one_line(mark.reason, 300)}" for item, mark in chosen[:3]
        )


def _decomposition(trial: Trial) -> Table | None:
    if not (progress := plan_progress(trial.events)):
        return None
    rows, notes = [], []
    for step, state, began, ended, tokens in progress:
        took = None if began is None or ended is None else ended - began
        name, after = f"{step.id}. {one_line(step.task, 100)}", ", ".join(step.needs) or UNKNOWN
        rows.append([name, after, state, duration(began), duration(took), count(tokens)])
        tools = ", ".join(step.tools) or "all tools"
        notes.append(f"Sub-task {step.id}, with {tools}. {one_line(step.why, 300)}".strip())
    header = ["Sub-task", "After", "State", "Began", "Took", "Tokens"]
    return Table(f"the plan of {trial.contender}", header, rows, notes)


def _workspaces(workspaces: Mapping[str, Evidence]) -> Table:
    files = {name: {file.path: file for file in evidence.files} for name, evidence in workspaces.items()}
    paths = sorted({path for own in files.values() for path in own})
    versions = {path: [own.get(path) for own in files.values()] for path in paths[:_MOST_FILES]}
    rows = [[path, *map(size_of, found), _alike(found)] for path, found in versions.items()]
    rows.append(
        ["All", *(plural(len(each.files) + each.unlisted, "file") for each in workspaces.values()), ""]
    )
    notes = [f"{plural(len(paths) - _MOST_FILES, 'more file')} not shown."] * (len(paths) > _MOST_FILES)
    for name, evidence in workspaces.items():
        if lacking := [word for word, holding in evidence.keywords.items() if not holding]:
            notes.append(f"Named in the goal, and in no file of {name}: {', '.join(lacking)}.")
    columns = len(workspaces) + 1 + (len(workspaces) > 1)
    return Table(
        "workspaces", ["File", *workspaces, "Lines alike"][:columns], [row[:columns] for row in rows], notes
    )


def points(share: float | None) -> str:
    return UNKNOWN if share is None else f"{100 * share:.3g}"


def size_of(file: File | None) -> str:
    if file is None:
        return UNKNOWN
    size = plural(file.size, "byte") if file.lines is None else plural(file.lines, "line")
    return "as given" if file.given else size if file.digest else "not a file"


def _alike(versions: Sequence[File | None]) -> str:
    """The share of lines that the versions have in common. Of several, the two that differ most count."""
    present = [file for file in versions if file and file.digest]
    if len(present) < 2:
        return UNKNOWN
    if len({file.digest for file in present}) == 1:
        return "identical"
    texts = [file.text.splitlines() for file in present if file.text is not None]
    if len(texts) < len(present) or max(map(len, texts)) > _MOST_LINES:
        return "differ"
    return percent(min(difflib.SequenceMatcher(None, a, b).ratio() for a, b in combinations(texts, 2)))
