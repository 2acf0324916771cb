"""Which role of a team turned a wrong draft right, or a right one wrong."""

from collections import Counter
from itertools import pairwise

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.events import ROOT, USER, Answered, Event, ModelReplied, Noted, Said
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.answers.check import check, why_uncheckable
from bakeoff.scoring.turns import played_turns

NAME = "revisions"


async def revisions(case: Case, trial: Trial) -> Score:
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
                tally.setdefault(_reviser(before, after, between), Counter())[outcome] += 1
                changes += [before.seq, after.seq]
    if not drafted:
        return Score.not_applicable(NAME, "There are no drafts to check against a reference.")
    details: dict[str, JsonValue] = {
        actor: {"fixed": own["fixed"], "broke": own["broke"]} for actor, own in tally.items()
    }
    net = sum(own["fixed"] - own["broke"] for own in tally.values())
    told = "; ".join(f"{actor} fixed {own['fixed']} and broke {own['broke']}" for actor, own in tally.items())
    return Score(
        name=NAME,
        label="fixed" if net > 0 else "broke" if net < 0 else "unchanged",
        reason=f"{told or 'No revision changed whether the answer was right'}.",
        events=tuple(dict.fromkeys(changes)),
        details=details,
    )


def _reviser(before: Answered, after: Answered, between: list[Event]) -> str:
    """A new draft is its author's doing. A redo is the doing of whoever sent the first one back."""
    if after.actor != before.actor and not after.final:
        return after.actor
    others = [
        event.actor
        for event in between
        if event.actor not in (before.actor, ROOT, USER)
        if isinstance(event, Said | Noted) or (isinstance(event, ModelReplied) and event.billed)
    ]
    return others[-1] if others else after.actor
