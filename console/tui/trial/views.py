"""A trial's findings, and the three views of its events: the transcript, the exact prompts and the raw events."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, Part, colours_of, dotted, styled
from bakeoff.console.tui.transcript.builder import Transcript
from bakeoff.console.tui.transcript.entries import TextEntry
from bakeoff.console.tui.widgets.blocks import Block, Fold, Text
from bakeoff.console.tui.widgets.render import render
from bakeoff.core.events import Event, ModelCalled
from bakeoff.core.score import Score, score_words
from bakeoff.core.text import one_line
from bakeoff.core.transcript import prompt_of
from bakeoff.engine.analysis.trial_report import LEADING, TrialDetails, cause, findings
from bakeoff.scoring.judge.steps import step_numbers


class _Section(Fold):
    def __init__(self, title: str, body: list[Block], *, opened: bool) -> None:
        super().__init__(lambda: (title, f"bold {MUTED}"), lambda: body, opened=opened)
        self.title = title


def summary(details: TrialDetails, before: Sequence[Block] = ()) -> list[Block]:
    """The outcome and what decided it, then the rest folded. What was unfolded in `before` stays so."""
    opened = {each.title for each in before if isinstance(each, _Section) and each.opened}
    sections = list(findings(details))
    rest = (
        _Section(each.title, render(each.blocks), opened=each.title in opened)
        for each in sections
        if each.title not in LEADING
    )
    return [*render(each for each in sections if each.title in LEADING), Text(), *rest]


class Pointer(NamedTuple):
    """An event that the reason of a score refers to."""

    score: str
    seq: int
    remark: str


def pointers(details: TrialDetails) -> list[Pointer]:
    """The events that the scores refer to, score by score."""
    numbers = step_numbers(details.trial.events)
    return [
        Pointer(score.name, seq, _remark(score, numbers.get(seq)))
        for score in details.scores.values()
        for seq in score.events
    ]


def _remark(score: Score, number: int | None) -> str:
    """What the score says of that step, if it judged steps one by one; else its whole reason."""
    parts = score.details.get("parts")
    own = [
        str(part["remark"])
        for part in (parts if isinstance(parts, list) else ())
        if isinstance(part, dict) and part.get("place") == f"step {number}" and part.get("value") != 1
    ]
    place = f", step {number}" if number else ""
    return f"{score_words(score.name)}{place}: {one_line(' '.join(own) or score.reason, 400)}"


def transcript(details: TrialDetails, pointer: Pointer | None = None) -> list[Block]:
    """The step that `pointer`, or else the trial's cause, points at is marked."""
    built = Transcript(colours_of(details.run)[details.trial.contender], whole=True)
    for event in details.trial.events:
        built.add(event)
    built.end()
    found = cause(details.scores)
    if pointer and (entry := built.by_seq.get(pointer.seq)):
        entry.remark = pointer.remark
    elif found and (entry := built.by_seq.get(max(found.events, default=0))):
        entry.remark = found.label or ""
    if not built.blocks and details.trial.answer:
        return [TextEntry("", details.trial.answer, long=True)]
    return built.blocks


def prompts(details: TrialDetails) -> list[Block]:
    """Exactly what each model call was sent."""
    by_seq = {event.seq: event for event in details.trial.events}
    calls = [event for event in details.trial.events if isinstance(event, ModelCalled)]
    colour = colours_of(details.run)[details.trial.contender]
    return [
        Fold(partial(_call_title, number, call, colour), partial(_sent, call, by_seq), opened=number == 1)
        for number, call in enumerate(calls, 1)
    ]


def _call_title(number: int, call: ModelCalled, colour: str) -> Part:
    seed = None if call.seed is None else (f"seed {call.seed}", FAINT)
    return dotted((f"call {number}", "bold"), (call.actor, colour), (call.model or "", MUTED), seed)


def _sent(call: ModelCalled, by_seq: Mapping[int, Event]) -> Iterator[Block]:
    messages, tools = prompt_of(call, by_seq)
    for message in messages:
        lead = (f"{message.role:<10}", f"bold {MUTED}")
        calls = (f"⚙ {each.name} {each.malformed or _json(each.arguments)}" for each in message.calls)
        yield Text("\n".join(filter(None, (message.text, *calls))), lead=lead)
    for tool in tools:
        lead = (f"{'offered':<10}", f"bold {MUTED}")
        yield Text((tool.name, TOOL), " ", tool.description, " ", (_json(tool.parameters), FAINT), lead=lead)
    yield Text()


def events(details: TrialDetails) -> list[Block]:
    """Every event, as it is stored."""
    return [Fold(partial(_event_title, event), partial(_stored, event)) for event in details.trial.events]


def _event_title(event: Event) -> Part:
    fields = event.model_dump(exclude={"seq", "time", "span", "actor", "kind"}, exclude_defaults=True)
    gist = fields.get("text") or fields.get("reply", {}).get("text") or _json(fields)
    time = "" if event.time is None else f"{event.time:.2f}s"
    return styled(
        (f"{event.seq:>4} {time:>7} ", FAINT),
        (f"{event.kind:<14}", TOOL),
        (f"{event.actor} ", MUTED),
        one_line(gist, 200),
    )


def _stored(event: Event) -> list[Block]:
    return [Text((_json(event.model_dump(), indent=2), MUTED))]


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


VIEWS: dict[str, Callable[[TrialDetails], list[Block]]] = {
    "Transcript": transcript,
    "Prompts": prompts,
    "Events": events,
}
