"""The keys with which a person reviews the trial on screen."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from bakeoff.console.tui.dialogs import Ask, Choose
from bakeoff.console.tui.keys import key
from bakeoff.console.tui.page import Page
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.text import listed, one_line
from bakeoff.engine.analysis.trial_report import TrialDetails
from bakeoff.engine.run import review
from bakeoff.engine.run.rescoring import RescoreListener
from bakeoff.engine.store import Store

KEYS = (
    key("plus,equals_sign", "mark(True)", "mark", "Mark it right, and go to the next trial"),
    key("minus", "mark(False)", "mark", "Mark it wrong, and go to the next trial"),
    key("C", "cause", "cause", "Give it a cause in your own words, and go to the next trial"),
    key("t", "note", "note", "Add a note to it"),
    key("u", "unmark", help="Withdraw your mark, cause and note"),
    key("R", "correct", help="Correct the case's reference, for all contenders"),
    key("Y", "markdown", help="Copy this trial as Markdown"),
)
ACTIONS = ("mark", "cause", "note", "unmark", "correct", "markdown")


class MarkingPage(Page):
    """The actions of KEYS."""

    def reviewed(self) -> TrialDetails | None:
        """The trial on screen. None while another is being read, so that no key marks a trial unseen."""
        raise NotImplementedError

    def show_again(self, *, advance: bool) -> None:
        raise NotImplementedError

    def _save(self, details: TrialDetails, *, advance: bool, **changes: Any) -> None:
        mark = review.mark_trial(self.app_state.store, details.trial.id, **changes)
        self.app.clear_notifications()
        self.app.tell(f"{details.trial.contender}, case {details.case.id}: {mark.summary or 'no mark'}.")
        self.show_again(advance=advance)

    def action_mark(self, right: bool) -> None:
        if details := self.reviewed():
            self._save(details, advance=True, right=right)

    def action_unmark(self) -> None:
        if details := self.reviewed():
            self._save(details, advance=False, clear=True)

    def action_note(self) -> None:
        if (details := self.reviewed()) is None:
            return

        def save(text: str) -> None:
            self._save(details, advance=False, note=text)

        self.app.push_screen(Ask("Note", "It is kept with the trial.", str, save, details.mark.note))

    def action_cause(self) -> None:
        if (details := self.reviewed()) is None:
            return
        earlier = {str(n): cause for n, cause in enumerate(self.app_state.store.marks.causes()[:9], 1)}
        offered = "".join(f"\n{number}  {one_line(cause, 60)}" for number, cause in earlier.items())
        hint = "Why it went wrong, in a few words." + f" Or the number of an earlier cause:{offered}" * bool(
            earlier
        )

        def read(text: str) -> str:
            return review.checked_cause(earlier.get(text.strip(), text))

        def save(cause: str) -> None:
            self._save(details, advance=bool(cause), cause=cause)

        self.app.push_screen(Ask("Cause", hint, read, save, details.mark.cause))

    def action_markdown(self) -> None:
        from bakeoff.engine.export.markdown import trial_markdown

        async def copy(trial: int) -> None:
            self.app.copy_to_clipboard(await self.app_state.ask(lambda store: trial_markdown(store, trial)))
            self.app.tell("Copied this trial as Markdown.")

        if details := self.reviewed():
            self.attempt(partial(copy, details.trial.id))

    def action_correct(self) -> None:
        if (details := self.reviewed()) is None:
            return
        case, options = details.case, list[tuple[Callable[[], None], str, str]]()
        for number, turn in enumerate(case.turns, 1):
            calls = None if turn.calls is None else review.calls_text(turn.calls)
            for name, text in (("expected", turn.expected), ("calls", calls)):
                title = f"Reference {'calls' if name == 'calls' else 'answer'}" + f" of turn {number}" * bool(
                    case.followups
                )
                if text is not None:
                    options.append((partial(self._ask_for, details, title, name, number, text), title, text))
        if not options:
            raise UserError("This case has no reference to correct. Mark its trials with + and - instead.")
        if len(options) == 1:
            options[0][0]()
        else:
            self.app.push_screen(Choose("Correct", options, lambda ask: ask()))

    def _ask_for(self, details: TrialDetails, title: str, name: str, turn: int, text: str) -> None:
        def read(given: str) -> Case:
            return review.corrected(details.case, turn=turn, **{name: given})

        async def correct(case: Case) -> None:
            remarks: list[str] = []

            def work(store: Store) -> list[str]:
                listener = RescoreListener(remark=remarks.append)
                return asyncio.run(review.correct_reference(store, details.run, case, listener))

            runs = await self.app_state.ask(work)
            self.app.tell(" ".join([review.CORRECTED.format(case=case.id, runs=listed(runs)), *remarks]))
            self.show_again(advance=False)

        hint = "Every contender's trials of this case are scored again."
        self.app.push_screen(Ask(title, hint, read, lambda case: self.attempt(partial(correct, case)), text))
