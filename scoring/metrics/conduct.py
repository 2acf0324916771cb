"""The `conduct` scorer: the trajectory metrics that need no model."""

from bakeoff.core.case import Case
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.scoring.answer import checked_turns, deciding
from bakeoff.scoring.judge.steps import NO_STEPS, listed, step_numbers
from bakeoff.scoring.loops import REPEATS, find_loops
from bakeoff.scoring.metrics import team
from bakeoff.scoring.metrics.carried import tokens_carried
from bakeoff.scoring.outcome import recorded_outcome

_SUCCESS = {right: Score(name="task_success", value=float(right)) for right in (False, True)}
_NO_LOOP = Score(name="loop_detection", value=0)
_ALONE = [Score.not_applicable(name, team.ALONE) for name in ("path_redundancy", "invocation_distribution")]
_LOOPS_NAMED = 3


class ConductScorer(Scorer):
    measures = (
        Measure(name="task_success", summary="M1.1: solved, by its recorded outcome or its reference."),
        Measure(
            name="loop_detection", better="lower", summary="M2.1: it repeated actions, with their results."
        ),
        Measure(
            name="tool_usage_efficiency",
            unit="tokens",
            better="lower",
            summary="M3.3: tokens of tool results, times the later model calls that held them.",
        ),
        Measure(name="path_redundancy", better="lower", summary="M5.3: hand-overs that went back and forth."),
        Measure(
            name="invocation_distribution", better=None, summary="M5.4: how evenly the agents took turns."
        ),
    )

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        success, events = await _success(case, trial), trial.events
        if not (workers := team.workers(events)):
            rest = self.measures[1:]
            return [
                success,
                *(Score.not_applicable(each.name, NO_STEPS) for each in rest),
            ]
        shared = (
            [team.path_redundancy(events), team.invocation_distribution(events)]
            if len(workers) > 1
            else _ALONE
        )
        return [success, _loops(trial), tokens_carried(events), *shared]


async def _success(case: Case, trial: Trial) -> Score:
    if recorded := recorded_outcome(trial):
        return recorded.model_copy(update={"name": "task_success"})
    if trial.source:
        # As for `correct`: another benchmark's reference is for its own checker to apply.
        return Score.not_applicable("task_success", "The imported log has no outcome.")
    if not (checked := await checked_turns(case, trial)):
        return Score.not_applicable(
            "task_success", "There is no outcome, and no reference that can be checked."
        )
    result = deciding(checked)[1]
    if result.right is None:
        return Score.unscored("task_success", result.reason)
    return _SUCCESS[result.right]


def _loops(trial: Trial) -> Score:
    # Most trials are too short to hold one, and looking takes longer than all else here.
    kinds = [event.kind for event in trial.events]
    is_short = max(kinds.count("tool_called"), kinds.count("model_replied")) < REPEATS
    if is_short or not (loops := find_loops(trial.events)):
        return _NO_LOOP
    numbers = step_numbers(trial.events)
    sentences = [
        f"{plural(loop.length, 'action')} repeated {loop.repeats} times, "
        f"in {listed(numbers[seq] for seq in loop.events)}."
        for loop in loops[:_LOOPS_NAMED]
    ]
    if len(loops) > _LOOPS_NAMED:
        sentences.append(f"And {plural(len(loops) - _LOOPS_NAMED, 'more loop')}.")
    events = tuple(sorted(seq for loop in loops for seq in loop.events))
    return Score(name="loop_detection", value=1, reason=" ".join(sentences), events=events)
