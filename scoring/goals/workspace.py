"""The `workspace` scorer: what the agent left, whatever it says that it did."""

from bakeoff.core.case import Case
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import one_line, plural
from bakeoff.core.trial import Trial
from bakeoff.scoring.goals.findings import Finding, findings
from bakeoff.scoring.goals.verification import verification
from bakeoff.tools.workspace.records import Evidence, Goal

_ENDINGS = {"truncated": "truncation", "limit": "limit", "failed": "gave up"}
_STEPS = {"listed": "Listed the workspace", "read": "Read its files", "ran": "Ran its code or tests"}
_NOTHING = "The goal names no file, asks for no tests and has no hidden check."


class WorkspaceScorer(Scorer):
    version = "2"
    measures = (
        Measure(name="correct", summary="Expected files exist and parse, and all checks and tests pass."),
        Measure(name="checks_passed", summary="The share of those that hold, also if it did not finish."),
        Measure(
            name="verified", summary="It listed the workspace, read its files and ran them: a third each."
        ),
        Measure(name="cause", unit="category", better=None, summary="Why a wrong trial went wrong."),
    )

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        goal, evidence = Goal.of(case), Evidence.of(trial)
        if goal is None:
            return [Score.not_applicable(each.name, "The case is not a goal.") for each in self.measures]
        if evidence is None:
            return [Score.unscored(each.name, "The trial records no workspace.") for each in self.measures]
        found = findings(goal, evidence)
        # Tests that an agent adds unasked can fail its work, but cannot be all that passes it.
        if not is_checkable(case):
            correct, share, cause = (
                Score.not_applicable(name, _NOTHING) for name in ("correct", "checks_passed", "cause")
            )
        else:
            (correct, cause), share = _correct(goal, found, trial), _share(found)
        return [correct, share, _verified(goal, evidence, trial), cause]


def is_checkable(case: Case) -> bool:
    goal = Goal.of(case)
    return bool(goal and (goal.files or goal.checks or goal.wants_tests))


def _correct(goal: Goal, found: list[Finding], trial: Trial) -> tuple[Score, Score]:
    """With its cause."""
    failed = [each for each in found if each.passed is False]
    passed = plural(sum(bool(each.passed) for each in found), "check")
    names = one_line("; ".join(each.name for each in failed), 200)
    reason = f"Failed: {names}." if failed else f"{passed} passed."
    if trial.status != "ok":
        cause = Score(name="cause", label=_ENDINGS[trial.status], reason=one_line(trial.problem or "", 200))
        return Score(name="correct", value=0, reason=f"It did not finish. {reason}"), cause
    if failed:
        first = one_line(f"{failed[0].name}: {failed[0].detail}", 300)
        cause = Score(name="cause", label=failed[0].cause, reason=first)
        return Score(name="correct", value=0, reason=reason), cause
    if not goal.checks and (unknown := next((each for each in found if each.passed is None), None)):
        return Score.unscored("correct", unknown.line), Score.not_applicable("cause", "The work is unscored.")
    return Score(name="correct", value=1, reason=reason), Score.not_applicable("cause", "The work is right.")


def _share(found: list[Finding]) -> Score:
    if not (known := [each.passed for each in found if each.passed is not None]):
        return Score.unscored("checks_passed", found[0].line)
    return Score(name="checks_passed", value=sum(known) / len(known), reason=f"{sum(known)} of {len(known)}.")


def _verified(goal: Goal, evidence: Evidence, trial: Trial) -> Score:
    if trial.tool_calls is None:
        return Score.not_applicable("verified", "The trial does not record its tool calls.")
    done = verification(goal, evidence, trial)
    seqs = [seq for seq in done.values() if seq is not None]
    return Score(
        name="verified",
        value=len(seqs) / len(done),
        reason=" ".join(f"{_STEPS[step]}: {'no' if seq is None else 'yes'}." for step, seq in done.items()),
        events=tuple(sorted(set(seqs))),
        details={step: seq is not None for step, seq in done.items()},
    )
