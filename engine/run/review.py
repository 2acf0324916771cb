"""A person's review of a stored run: marking trials, and correcting a case's reference."""

import json
from collections.abc import Sequence

from pydantic import TypeAdapter

from bakeoff.core.answers.kinds import kind_of
from bakeoff.core.case import Case, ReferenceCall, Turn
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.secrets import redact
from bakeoff.core.trial import COUNTED
from bakeoff.engine.run.rescoring import RescoreListener, rescore
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.marks import Mark, marked_scores

CORRECTED = "Corrected case {case} in {runs}, and scored its trials again. The dataset's file is unchanged."
_LONGEST_CAUSE = 200


def find_trial(store: Store, run: Run, case: str, contender: str | None, repeat: int | None) -> int:
    """The one trial that is meant. `repeat` counts from 0, as in exports."""
    store.runs.case(run.id, case)
    if contender is None and len(run.contenders) > 1:
        labels = ", ".join(each.label for each in run.contenders)
        raise UserError(f"Run {run.id} has several contenders. Choose one with --contender: {labels}.")
    label = run.contender(contender).label if contender is not None else None
    rows = store.trials.rows(Filter(runs=(run.id,), case=case, contender=label))
    chosen = [row for row in rows if repeat in (None, row.repeat)]
    if len(chosen) == 1:
        return chosen[0].id
    if not rows:
        raise UserError(f"Case {case} has no such trial yet. To run it: bakeoff resume {run.id}")
    repeats = ", ".join(map(str, sorted(row.repeat for row in rows)))
    raise UserError(f"Choose a repeat of case {case} with --repeat. They count from 0: {repeats}.")


def checked_cause(text: str) -> str:
    if len(cause := " ".join(redact(text).split())) > _LONGEST_CAUSE:
        raise UserError(f"A cause takes at most {_LONGEST_CAUSE} characters. Put the rest in the note.")
    return cause


def mark_trial(
    store: Store,
    trial_id: int,
    *,
    right: bool | None = None,
    cause: str | None = None,
    note: str | None = None,
    clear: bool = False,
) -> Mark:
    """Changes what is given, and keeps the rest of the trial's mark unless `clear` is set."""
    trial = store.trials.get(trial_id, events=False)
    run = store.runs.get(trial.run)
    if right is not None and trial.status not in COUNTED:
        raise UserError(
            f"This trial is left out of the figures ({trial.status}), so it is neither right nor wrong. "
            "It can take a cause or a note."
        )
    if right is not None and not marked_scores(run.primary, store.scores.measures(run.id)):
        raise UserError(f"Run {run.id} has no score of right or wrong to set. It can take a cause or a note.")
    cause = cause and checked_cause(cause)
    # One cause is totalled once, however it is capitalised.
    cause = cause and next(
        (each for each in store.marks.causes() if each.casefold() == cause.casefold()), cause
    )
    given = {"right": right, "cause": cause, "note": note and redact(note).strip()}
    with store.connection.transaction():
        before = store.marks.of(trial_id)
        mark = (Mark() if clear else before).model_copy(
            update={k: v for k, v in given.items() if v is not None}
        )
        if mark != before:
            store.scores.mark(trial_id, mark)
    return mark


def corrected(
    case: Case, expected: str | None = None, calls: str | None = None, turn: int | None = None
) -> Case:
    """The case with another reference answer, or other reference calls as JSON. `turn` counts from 1."""
    turns = list(case.turns)
    having = [
        at
        for at, each in enumerate(turns, 1)
        if (each.calls if expected is None else each.expected) is not None
    ]
    if not having:
        lacking = "calls" if expected is None else "answer"
        raise UserError(f"Case {case.id} has no reference {lacking} to correct. Mark its trials instead.")
    if turn is None and len(having) == 1:
        [turn] = having
    if turn is None or turn not in having:
        raise UserError(f"Choose a turn of case {case.id} with --turn: {', '.join(map(str, having))}.")
    changes = {} if expected is None else _answer(expected.strip(), turns[turn - 1], case.choices)
    changes |= {} if calls is None else {"calls": _calls(calls)}
    turns[turn - 1] = turns[turn - 1].model_copy(update=changes)
    own = {name: getattr(turns[0], name) for name in Turn.model_fields}
    changed = case.model_copy(update=own | {"followups": tuple(turns[1:])})
    return (
        case
        if changed == case
        else changed.model_copy(update={"uncorrected_key": case.uncorrected_key or case.key})
    )


def _answer(expected: str, turn: Turn, choices: Sequence[str]) -> dict[str, object]:
    if not expected:
        raise UserError("The reference is empty. Give the right answer.")
    kind = turn.answer_type
    if kind == "choice":
        letters = [chr(ord("A") + at) for at in range(len(choices) or 26)]
        if (expected := expected.upper()) not in letters:
            raise UserError(f"This case has options. Give the right one's letter, from A to {letters[-1]}.")
    elif kind not in ("code", "text"):  # any text can be compared as those
        found = kind_of(expected, turn.prompt)
        kind = kind if {kind, found} == {"list", "set"} else found
    if expected == turn.expected:
        return {}
    wrong = [each for each in (*turn.wrong_answers, turn.expected) if turn.wrong_answers and each != expected]
    return {"expected": expected, "answer_type": kind, "alternatives": (), "wrong_answers": tuple(wrong)}


def calls_text(calls: Sequence[ReferenceCall]) -> str:
    return json.dumps([call.model_dump(exclude_none=True) for call in calls], ensure_ascii=False)


def _calls(text: str) -> tuple[ReferenceCall, ...]:
    try:
        return TypeAdapter(tuple[ReferenceCall, ...]).validate_json(text)
    except ValueError:
        raise UserError(
            'Give the calls as JSON, such as [{"name": "refund", "arguments": {"amount": 18}}].'
        ) from None


async def correct_reference(
    store: Store, run: Run, case: Case, listener: RescoreListener | None = None
) -> list[str]:
    """Stores the `corrected` case and scores its trials again. Returns the ids of the runs in which it did.

    Those are the whole line of reruns, whose trials could otherwise no longer be paired.
    """
    source, original = run.rerun.source if run.rerun else run.id, case.uncorrected_key or case.key
    line = [
        each
        for each in store.runs.all(sample=True)
        if (each.rerun.source if each.rerun else each.id) == source
    ]
    having = [
        each for each in reversed(line) if any(row.id == case.id for row in store.figures.case_keys(each.id))
    ]
    if going := next((each for each in having if each.going), None):
        raise UserError(f"Run {going.id} has this case and is still running. Wait for it, or stop it first.")
    done = []
    for each in having:
        own = store.runs.case(each.id, case.id)
        if (own.uncorrected_key or own.key) == original:
            await rescore(store, each.id, Experiment(), listener, corrected=case)
            done.append(each.id)
    return done
