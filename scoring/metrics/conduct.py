"""The `conduct` scorer: the trajectory metrics that need no model."""

from collections import defaultdict
from collections.abc import Sequence

from bakeoff.core.case import Case
from bakeoff.core.events import Event
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.scoring.answer import AnswerScorer, FollowsCorrect, checked_turns, deciding, recorded_outcome
from bakeoff.scoring.checks import has_checks
from bakeoff.scoring.judge.steps import NO_STEPS, listed, step_numbers
from bakeoff.scoring.loops import REPEATS, find_loops
from bakeoff.scoring.metrics import team

_SUCCESS = {right: Score(name="task_success", value=float(right)) for right in (False, True)}
_NO_LOOP = Score(name="loop_detection", value=0)
_ALONE = [Score.not_applicable(name, team.ALONE) for name in ("path_redundancy", "invocation_distribution")]
_LOOPS_NAMED = 3


class ConductScorer(FollowsCorrect):
    version = "2"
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

    async def score(self, case: Case, trial: Trial, judged: Score | None = None) -> list[Score]:
        success, events = await _success(case, trial, judged), trial.events
        if not (agents := team.workers(events)):
            return [success, *(Score.not_applicable(each.name, NO_STEPS) for each in self.measures[1:])]
        shared = _ALONE
        if len(agents) > 1:
            shared = [team.path_redundancy(events), team.invocation_distribution(events)]
        return [success, _loops(trial), _tool_result_tokens(events), *shared]


async def _success(case: Case, trial: Trial, judged: Score | None) -> Score:
    if recorded := recorded_outcome(trial):
        return recorded.model_copy(update={"name": "task_success"})
    if trial.source:
        # An imported reference is meant for its benchmark's own checker, so it is not checked here.
        return Score.not_applicable("task_success", "The imported log has no outcome.")
    if judged and judged.state != "not_applicable":
        return (
            Score.unscored("task_success", judged.reason)
            if judged.value is None
            else _SUCCESS[bool(judged.value)]
        )
    if has_checks(case):
        correct, _ = await AnswerScorer().score(case, trial)
        if correct.value is None:
            return Score.not_applicable(
                "task_success", "Rules cannot decide the case's checks: see `correct`."
            )
        return _SUCCESS[bool(correct.value)]
    if not (checked := await checked_turns(case, trial)):
        return Score.not_applicable("task_success", "There is no outcome, and no reference to check.")
    result = deciding(checked)[1]
    if result.right is None:
        return Score.unscored("task_success", result.reason)
    return _SUCCESS[result.right]


def _loops(trial: Trial) -> Score:
    # Most trials are too short to hold a loop, and the search is the slowest part of this scorer.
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


_CARRIED = "tool_usage_efficiency"
_CHARACTERS_PER_TOKEN = 4
_RESULTS_NAMED = 3
_NO_RESULTS = Score.not_applicable(_CARRIED, "No tool returned anything.")


def _tool_result_tokens(events: Sequence[Event]) -> Score:
    sizes: dict[int, float] = {}
    for event in events:
        if event.kind == "tool_returned":
            sizes[event.seq] = len(event.text) / _CHARACTERS_PER_TOKEN
        elif event.kind == "prompted" and event.message.role == "tool":  # one that the agent rewrote
            sizes[event.seq] = len(event.message.text) / _CHARACTERS_PER_TOKEN
    if not sizes:
        return _NO_RESULTS
    times_sent, assumed = _times_sent(events)
    totals = {seq: size * times_sent[seq] for seq, size in sizes.items()}
    heaviest = [seq for seq in sorted(totals, key=lambda seq: -totals[seq])[:_RESULTS_NAMED] if totals[seq]]
    calls = {event.seq: event.call.name for event in events if event.kind == "tool_called"}
    tools = {event.seq: calls.get(event.call) for event in events if event.kind == "tool_returned"}
    named = "; ".join(
        f"{tools.get(seq) or 'a result'}, {plural(round(sizes[seq]), 'token')} in {plural(times_sent[seq], 'call')}"
        for seq in heaviest
    )
    reason = f"Heaviest: {named}." if named else "No later model call held a tool's result."
    if assumed:
        reason += " The log does not say what each call was sent, so an agent is taken to keep every result."
    return Score(name=_CARRIED, value=sum(totals.values()), reason=reason, events=tuple(heaviest))


def _times_sent(events: Sequence[Event]) -> tuple[dict[int, int], bool]:
    """How many later model calls were sent each event, and whether that was assumed for lack of a record."""
    times_sent: dict[int, int] = defaultdict(int)
    extending: dict[int | None, int] = defaultdict(int)
    unrecorded: dict[tuple[int, str], int] = defaultdict(int)
    askers = {event.seq: (event.span, event.actor) for event in events if event.kind == "tool_called"}
    assumed = False
    for event in reversed(events):
        if event.kind == "model_called":
            calls = extending[event.seq] + 1
            extending[event.extends] += calls
            for seq in event.adds:
                times_sent[seq] += calls
        elif event.kind == "model_replied" and event.call is None and event.billed:
            unrecorded[event.span, event.actor] += 1
        elif event.kind == "tool_returned" and (later := unrecorded[askers.get(event.call, (0, ""))]):
            times_sent[event.seq] += later
            assumed = True
    return times_sent, assumed
