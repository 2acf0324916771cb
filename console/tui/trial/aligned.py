"""Two trials side by side, opened at the first point where they differ."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.page import BACK, Page
from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, TOOL, WARN, colours_of, dotted, mark, styled
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Text, beside, wrap
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.engine.analysis.alignment import Alignment, Kind, Row, Step, align
from bakeoff.engine.analysis.trial_report import TrialDetails, extracted
from bakeoff.engine.store import Store

_LEADS: dict[Kind, tuple[str, str]] = {
    "message": ("» ", MUTED),
    "handover": ("⇒ ", "bold"),
    "thinking": ("  ", f"italic {MUTED}"),
    "reply": ("  ", ""),
    "call": ("⚙ ", TOOL),
    "result": ("→ ", TOOL),
    "violation": ("↺ ", WARN),
    "answer": ("◆ ", ""),
    "ending": ("✗ ", BAD),
}
_LONGEST = 1200


class AlignedPage(Page):
    BINDINGS = keys(key("d", "first", "first difference", "Go to the first difference"), BACK)
    about = "two trials aligned"

    def __init__(self, left: int, right: int) -> None:
        super().__init__()
        self._ids = left, right
        self._trials: list[TrialDetails] = []
        self._first: Block | None = None
        self.heads, self.document = Painted(self._heads, id="heads"), Document("Step by step")

    def body(self) -> ComposeResult:
        yield self.heads
        yield self.document

    def on_mount(self) -> None:
        self.attempt(self._read)

    async def _read(self) -> None:
        def read(store: Store) -> tuple[list[TrialDetails], Alignment]:
            left, right = (TrialDetails.read(store, trial) for trial in self._ids)
            return [left, right], align(left.trial, right.trial)

        self._trials, alignment = await self.app_state.ask(read)
        blocks: list[Block] = [Drawn(partial(_row, row)) for row in alignment.rows]
        if (first := alignment.first_difference) is None:
            blocks.insert(0, Text(("✓ They did the same at every step.", GOOD)))
        else:
            self._first = Drawn(
                lambda width: [styled((f" first difference, at step {first + 1} ".center(width, "─"), WARN))]
            )
            blocks.insert(first, self._first)
        if len({details.case.key for details in self._trials}) > 1:
            blocks.insert(0, Text(("These are trials of different cases.", WARN)))
        self.document.show(blocks)
        self.heads.repaint()
        self.action_first()

    def _heads(self, width: int) -> list[Content]:
        heads = [[_head(each)] for each in self._trials]
        return beside(heads, [(width - 3) // 2] * len(heads), "   ")

    def action_first(self) -> None:
        if self._first:
            self.document.reveal(self._first)

    def subject(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.run.id for each in self._trials))


def _head(details: TrialDetails) -> Content:
    trial, primary = details.trial, details.primary
    outcome = mark(trial.status, primary.value if primary else None)
    return dotted(
        (trial.contender, f"bold {colours_of(details.run)[trial.contender]}"),
        (f"{outcome.symbol} {extracted(details.scores) or outcome.word}", outcome.style),
        (f"{trial.run} case {trial.case}", MUTED),
    )


def _row(row: Row, width: int) -> list[Content]:
    side = (width - 3) // 2
    sides = [list(_side(row.left, row.right, side)), list(_side(row.right, row.left, side))]
    return beside(sides, [side, side], (" │ ", "$line") if row.same else (" ┃ ", WARN))


def _side(step: Step | None, other: Step | None, width: int) -> Iterator[Content]:
    if step is None:
        return
    lead, style = _LEADS[step.kind]
    words = _words(step)
    if step == other:
        text = styled(("".join(words), FAINT))
    else:
        matcher = SequenceMatcher(None, words, _words(other) if other else words)
        # Marking the words that differ helps only where most are shared.
        near = matcher.ratio() > 0.6
        text = styled(
            *(
                ("".join(words[start:end]), f"bold {WARN}" if near and change != "equal" else style)
                for change, start, end, _, _ in matcher.get_opcodes()
            )
        )
    yield from wrap(text, width, (lead, FAINT if step == other else style))


def _words(step: Step) -> list[str]:
    return re.findall(r"\w+\s*|\W\s*", step.text[:_LONGEST] + "…" * (len(step.text) > _LONGEST))
