"""The `diagnosis` scorer: why a trial was wrong, and which role of a team fixed or broke a draft."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from pydantic import JsonValue

from bakeoff.core.answers.kinds import kind_of
from bakeoff.core.answers.marks import READ_LIMIT, without_thinking
from bakeoff.core.answers.numbers import Number, agree, numbers_in
from bakeoff.core.case import Case
from bakeoff.core.events import ROOT, USER, Answered, Event, ModelReplied, Noted, Said
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line, plural
from bakeoff.core.transcript import replies, tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.answer import FollowsCorrect, checked_turns, deciding
from bakeoff.scoring.answers.check import Check, check, reference_number, why_uncheckable
from bakeoff.scoring.checks import has_checks, with_checks
from bakeoff.scoring.equations import slips_in
from bakeoff.scoring.loops import find_loops
from bakeoff.scoring.turns import PlayedTurn, played_turns

_LOOPING_REPEATS = 5
_DECLINED = re.compile(
    r"\W*(?:unknown|n/a|(?:I )?(?:do not|don['’]t) know|(?:it )?(?:cannot|can['’]t) be determined)\W*", re.I
)


class DiagnosisScorer(FollowsCorrect):
    version = "2"
    measures = (
        Measure(name="cause", unit="category", better=None, summary="Why a wrong trial went wrong."),
        Measure(name="revisions", unit="category", better=None, summary="Who fixed or broke a draft."),
    )

    async def score(self, case: Case, trial: Trial, judged: Score | None = None) -> list[Score]:
        cause = await _cause_score(case, trial)
        if judged and judged.state != "not_applicable":
            cause = await _as_judged(cause, case, trial, judged)
        return [cause, await _revisions_score(case, trial)]


async def _as_judged(cause: Score, case: Case, trial: Trial, correct: Score) -> Score:
    """The cause, in line with what the judge made of an answer or a rubric."""
    if correct.value != 0:
        return Score.not_applicable("cause", f"The answer is {'right' if correct.value else 'unscored'}.")
    if cause.label:
        return cause
    if has_checks(case):
        return _cause("failed check", correct.reason, correct.events)
    return cause_of(WrongTurn(case, trial, *deciding(await checked_turns(case, trial))))


async def _cause_score(case: Case, trial: Trial) -> Score:
    checked = await checked_turns(case, trial)
    if has_checks(case) and not any(result.right is False for _, result in checked):
        if trial.status != "ok":
            return why_unanswered(case, trial)
        own = await with_checks(Score.not_applicable("cause", ""), case, trial)
        if own.value == 0:
            return _cause("failed check", own.reason, own.events)
        return Score.not_applicable("cause", own.reason)
    if not checked:
        return Score.not_applicable("cause", why_uncheckable(case) or "")
    played, result = deciding(checked)
    if result.right is not False:
        return Score.not_applicable("cause", f"The answer is {'right' if result.right else 'unscored'}.")
    return cause_of(WrongTurn(case, trial, played, result))


def _cause(label: str, reason: str, events: tuple[int, ...] = ()) -> Score:
    return Score(name="cause", label=label, reason=reason, events=events)


@dataclass(frozen=True)
class WrongTurn:
    case: Case
    trial: Trial
    played: PlayedTurn
    check: Check

    @property
    def given(self) -> Number | None:
        return self.check.extracted.number if self.check.extracted else None

    def is_right(self, number: Number) -> bool:
        reference = reference_number(self.played.turn)
        return reference is not None and agree(number, reference, self.case.tolerance)

    def texts(self) -> list[tuple[tuple[int, ...], str]]:
        """What the agent wrote, with the event that holds it."""
        written = [((event.seq,), event.reply.text) for event in replies(self.played.events)]
        return [*written] or [((), without_thinking(self.played.answer or ""))]


def cause_of(wrong: WrongTurn) -> Score:
    """The first explanation that fits, from the most to the least certain."""
    answered = wrong.played.answer is not None
    finders = (
        [_ignored_result, _declined, _format_miss, _slip, _misuse, _loop, _reasoning]
        if answered
        else [_loop, _no_answer]
    )
    found = (cause for finder in finders if (cause := finder(wrong)))
    return next(found, _cause("unexplained", "The trial shows no working that explains its answer."))


def why_unanswered(case: Case, trial: Trial) -> Score:
    """The cause for a trial that ended without an answer. It applies to any kind of task."""
    played = next(each for each in played_turns(case, trial) if each.answer is None)
    return cause_of(WrongTurn(case, trial, played, Check(False, "There is no answer.")))


def _loop(wrong: WrongTurn) -> Score | None:
    for event in replies(wrong.played.events)[-1:]:
        if event.reply.finish == "repetition":
            return _cause("loop", "The model repeated itself until it was cut off.", (event.seq,))
        lines = Counter(re.findall(r"[^.\n]{20,}", (event.reply.text or event.reply.thinking)[-READ_LIMIT:]))
        if event.reply.cut and (repeats := max(lines.values(), default=0)) >= _LOOPING_REPEATS:
            reason = f"The model wrote the same sentence at least {repeats} times, until its output ran out."
            return _cause("loop", reason, (event.seq,))
    if loops := find_loops(wrong.played.events):
        loop = max(loops, key=lambda loop: len(loop.events))
        reason = f"It repeated {plural(loop.length, 'action')} {loop.repeats} times, with the same results."
        return _cause("loop", reason, loop.events)
    return None


def _no_answer(wrong: WrongTurn) -> Score:
    last = tuple(event.seq for event in replies(wrong.played.events)[-1:])
    problem = one_line(wrong.trial.problem or "", 200)
    if wrong.trial.status == "truncated":
        return _cause("truncation", problem or "Output or context ran out before an answer.", last)
    if wrong.trial.status == "limit":
        return _cause("limit", problem or "The budget was spent before an answer.", last)
    if any(event.kind == "noted" and event.topic == "traceback" for event in wrong.played.events):
        return _cause("gave up", f"The agent's code raised an error. {problem}".strip(), last)
    return _misuse(wrong) or _cause("gave up", problem or "The agent stopped without an answer.", last)


def _ignored_result(wrong: WrongTurn) -> Score | None:
    results = [
        (use.returned, numbers)
        for use in tool_uses(wrong.played.events)
        if use.returned and not use.returned.failed and len(use.returned.text) < 200
        if (numbers := numbers_in(use.returned.text))
    ]
    given = wrong.given
    if not results or given is None:
        return None
    last, numbers = results[-1]
    if any(map(wrong.is_right, numbers)):
        reason = f"The last tool result was {one_line(last.text)}, which is right, but the answer was {given.text}."
        return _cause("tool result ignored", reason, (last.seq,))
    # An answer that some other tool result gives is not an ignored result.
    if any(agree(given, number) for _, numbers in results for number in numbers):
        return None
    for returned, numbers in results:
        if any(map(wrong.is_right, numbers)):
            reason = f"A tool returned {one_line(returned.text)}, which is right; none returned {given.text}."
            return _cause("tool result ignored", reason, (returned.seq,))
    return None


def _declined(wrong: WrongTurn) -> Score | None:
    found = wrong.check.extracted
    if found and _DECLINED.fullmatch(found.text[:100]):
        return _misuse(wrong) or _cause("gave up", f"It answered '{found.text}'.", wrong.texts()[-1][0])
    return None


def _format_miss(wrong: WrongTurn) -> Score | None:
    found = wrong.check.extracted
    events = wrong.texts()[-1][0]
    # A formula where a number is expected is an answer, only a wrong one.
    formula = found is not None and not found.hedged and kind_of(found.text[:300], "") == "symbolic"
    if found is None or (wrong.check.right is False and wrong.check.canonical is None and not formula):
        return _misuse(wrong) or _cause("format miss", wrong.check.reason, events)
    last_line = without_thinking(wrong.played.answer or "").strip()[-READ_LIMIT:].rpartition("\n")[2]
    unmarked = found.rule == "last number" and "=" not in last_line
    if unmarked and any(map(wrong.is_right, numbers_in(last_line))):
        reason = f"No answer was marked. The last line has the right number, but ends on {found.text}."
        return _cause("format miss", reason, events)
    return None


def _slip(wrong: WrongTurn) -> Score | None:
    texts = wrong.texts()
    ending = f"{texts[-1][1][-READ_LIMIT:]}\n{(wrong.played.answer or '')[-READ_LIMIT:]}"
    results = {use.returned.text: use.returned for use in tool_uses(wrong.played.events) if use.returned}
    for position, (events, text) in enumerate(texts, 1):
        for slip in slips_in(text):
            # A slip in an earlier reply that the ending does not repeat was dropped or corrected.
            if position < len(texts) and all(each.value != slip.stated.value for each in numbers_in(ending)):
                continue
            said, actual = f"It says {one_line(slip.equation)}", one_line(slip.actual)
            if slip.other:
                return _cause("arithmetic slip", f"{said}, but that is {actual} and {slip.other}.", events)
            if (returned := results.get(slip.actual)) and (not events or returned.seq < events[0]):
                reason = f"{said}, though a tool had returned {actual}."
                return _cause("tool result ignored", reason, (returned.seq, *events))
            return _cause("arithmetic slip", f"{said}, but that is {actual}.", events)
    return None


def _misuse(wrong: WrongTurn) -> Score | None:
    """The cause `tool misuse`, if the turn's last tool call failed."""
    uses = tool_uses(wrong.played.events)
    if not uses or not (returned := uses[-1].returned) or not returned.failed:
        return None
    reason = (
        f"The last call, to {one_line(uses[-1].called.call.name)}, failed: {one_line(returned.text, 160)}"
    )
    return _cause("tool misuse", reason, (uses[-1].called.seq, returned.seq))


def _reasoning(wrong: WrongTurn) -> Score | None:
    texts = wrong.texts()
    thought = any(event.reply.thinking for event in replies(wrong.played.events))
    has_working = any("=" in text or len(text[:READ_LIMIT].split()) > 12 for _, text in texts)
    if thought or has_working or tool_uses(wrong.played.events):
        reason = "Its working leads to another answer, and no false equation or tool fault was found in it."
        return _cause("no fault found", reason, texts[-1][0])
    return None


async def _revisions_score(case: Case, trial: Trial) -> Score:
    tally: dict[str, Counter[str]] = {}
    changes: list[int] = []
    drafted = False
    for played in played_turns(case, trial):
        answers = [event for event in played.events if isinstance(event, Answered)]
        if all(answer.final for answer in answers) or why_uncheckable(played.turn):
            continue
        drafted = True
        right = {answer.seq: (await check(answer.text, played.turn, case)).right for answer in answers}
        for before, after in pairwise(answers):
            between = [event for event in played.events if before.seq < event.seq < after.seq]
            if {right[before.seq], right[after.seq]} == {True, False}:
                outcome = "fixed" if right[after.seq] else "broke"
                tally.setdefault(_credited_role(before, after, between), Counter())[outcome] += 1
                changes += [before.seq, after.seq]
    if not drafted:
        return Score.not_applicable("revisions", "There are no drafts to check against a reference.")
    details: dict[str, JsonValue] = {
        actor: {"fixed": own["fixed"], "broke": own["broke"]} for actor, own in tally.items()
    }
    net = sum(own["fixed"] - own["broke"] for own in tally.values())
    summary = "; ".join(
        f"{actor} fixed {own['fixed']} and broke {own['broke']}" for actor, own in tally.items()
    )
    return Score(
        name="revisions",
        label="fixed" if net > 0 else "broke" if net < 0 else "unchanged",
        reason=f"{summary or 'No revision changed whether the answer was right'}.",
        events=tuple(dict.fromkeys(changes)),
        details=details,
    )


def _credited_role(before: Answered, after: Answered, between: list[Event]) -> str:
    """A new draft is credited to its author, and a redo to the role that sent the first draft back."""
    if after.actor != before.actor and not after.final:
        return after.actor
    others = [
        event.actor
        for event in between
        if event.actor not in (before.actor, ROOT, USER)
        if isinstance(event, Said | Noted) or (isinstance(event, ModelReplied) and event.billed)
    ]
    return others[-1] if others else after.actor
