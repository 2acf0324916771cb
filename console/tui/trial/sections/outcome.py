"""What was asked, what came of it, and why."""

from collections.abc import Iterator

from bakeoff.console.tui.styling import FAINT, MUTED, dotted
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.trial.findings import extracted, why
from bakeoff.console.tui.widgets.blocks import Block, Text, fact
from bakeoff.core.text import one_line

_LONGEST_PROMPT = 1500


def outcome(details: TrialDetails) -> Iterator[Block]:
    trial, primary = details.trial, details.primary
    found = primary.details if primary else {}
    yield Text(details.mark.long.stylize("bold"), "  ", (primary.reason if primary else "", MUTED))
    if reason := why(trial, details.scores):
        yield Text(reason)
    if (answer := extracted(details.scores)) is not None:
        yield fact(
            "extracted",
            (answer, "bold"),
            (f"  by rule: {rule}" if (rule := found.get("rule")) else "", FAINT),
        )
    elif trial.answer:
        yield fact("answer", one_line(trial.answer, 300))
    if (expected := found.get("expected", details.case.expected)) is not None:
        yield fact("expected", (str(expected), "bold"))


def task(details: TrialDetails) -> Iterator[Block]:
    case = details.case
    for number, turn in enumerate(case.turns, 1):
        prompt = turn.prompt[:_LONGEST_PROMPT] + "…" * (len(turn.prompt) > _LONGEST_PROMPT)
        yield Text(prompt, lead=(f"{number}. " * bool(case.followups), MUTED))
    if case.labels:
        yield Text(dotted(*((f"{name}={value}", MUTED) for name, value in case.labels.items())))
