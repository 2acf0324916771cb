"""Ways to read a trial's events."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, Part, dotted, styled
from bakeoff.console.tui.transcript.builder import Transcript
from bakeoff.console.tui.transcript.entries import Passage
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.trial.evidence import Pointer
from bakeoff.console.tui.trial.findings import cause
from bakeoff.console.tui.widgets.blocks import Block, Fold, Text
from bakeoff.core.events import Event, ModelCalled
from bakeoff.core.text import one_line
from bakeoff.core.transcript import prompt_of


def transcript(details: TrialDetails, pointer: Pointer | None = None) -> list[Block]:
    """The step that `pointer`, or else the trial's cause, points at is marked."""
    built = Transcript(details.colour, whole=True)
    for event in details.trial.events:
        built.add(event)
    built.end()
    found = cause(details.scores)
    if pointer and (entry := built.by_seq.get(pointer.seq)):
        entry.remark = pointer.remark
    elif found and (entry := built.by_seq.get(max(found.events, default=0))):
        entry.remark = found.label or ""
    if not built.blocks and details.trial.answer:
        return [Passage("", details.trial.answer, long=True)]
    return built.blocks


def prompts(details: TrialDetails) -> list[Block]:
    """Exactly what each model call was sent."""
    by_seq = {event.seq: event for event in details.trial.events}
    calls = [event for event in details.trial.events if isinstance(event, ModelCalled)]
    return [
        Fold(
            partial(_call_title, number, call, details.colour),
            partial(_sent, call, by_seq),
            opened=number == 1,
        )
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
