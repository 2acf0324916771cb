"""The full-screen app: four screens over one store, and the loop that polls for runs."""

from __future__ import annotations

import asyncio
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen

from bakeoff.console.tui import styling
from bakeoff.console.tui.app_state import AppState
from bakeoff.console.tui.background import explain, freeze_gc, in_thread
from bakeoff.console.tui.dialogs import Confirm, Read, help_for
from bakeoff.console.tui.keys import available_actions, key, keys
from bakeoff.console.tui.launcher import Launch, Plan
from bakeoff.console.tui.preferences import load_preferences, save_preferences
from bakeoff.console.tui.widgets.blocks import Text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.text import literal


def open_console(
    db: Path, defaults: Experiment, config: Path | None = None, flags: Mapping[str, Any] | None = None
) -> None:
    """Returns when the user quits. Raises UserError if the database cannot be used."""
    freeze_gc()
    console = Console(db, defaults, config, flags)
    try:
        failure = console.run()
    finally:
        console.app_state.close()
    if failure:
        raise failure
    if console.return_code:
        raise SystemExit(console.return_code)


def _lazily(target: str) -> Callable[[], Screen[Any]]:
    return lambda: pkgutil.resolve_name(f"bakeoff.console.tui.{target}")()


class Console(App[UserError | None], inherit_bindings=False):
    TITLE = "bakeoff"
    CSS_PATH = "console.tcss"
    MODES = {  # noqa: RUF012 - Textual asks for a dict
        "new": _lazily("new.page:NewPage"),
        "live": _lazily("race.live:LivePage"),
        "runs": _lazily("runs.page:RunsPage"),
        "compare": _lazily("compare.page:ComparePage"),
    }
    DEFAULT_MODE = "new"
    BINDINGS = keys(
        key("1", "show('new')", help="New: set up a run"),
        key("2", "show('live')", help="Live: watch the race"),
        key("3", "show('runs')", help="Runs: find a run or a trial"),
        key("4", "show('compare')", help="Compare: the verdict and its evidence"),
        key("exclamation_mark", "doctor", help="Doctor: check the database, the settings and the providers"),
        key("T", "toggle_dark", help="Switch between dark and light"),
        key("ctrl+t", "change_theme", help="Choose a theme"),
        key("ctrl+p,colon", "command_palette", help="Search all actions", palette=False),
        key("q,ctrl+c,ctrl+q", "quit", "quit", "Quit"),
        key("question_mark", "help", "help", "Show the keys"),
    )

    def __init__(
        self,
        db: Path,
        defaults: Experiment,
        config: Path | None = None,
        flags: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.app_state = AppState(db, defaults, config, flags or {})
        self.opened = asyncio.Event()
        self.animation_level = "none"
        self.register_theme(styling.DARK)
        self.register_theme(styling.LIGHT)
        theme = load_preferences().theme
        self.theme = theme if theme in self.available_themes else styling.DARK.name

    def get_theme_variable_defaults(self) -> dict[str, str]:
        return styling.variables(self.current_theme)

    def on_ready(self) -> None:
        self.watch(self, "theme", lambda theme: save_preferences(theme=theme), init=False)
        self.run_worker(self._poll_runs(), group="watch")

    async def _poll_runs(self) -> None:
        """Keep the watched run up to date. If it is over, switch to a new one, whichever process started that."""
        state = self.app_state
        try:
            await state.open()
        except UserError as error:
            self.exit(error)
            return
        self.opened.set()
        known: set[str] = set()
        while True:
            try:
                going = await state.ask(lambda store: store.runs.going())
                new_runs = [run for run in going if run not in known]
                if new_runs and not (state.watched and state.watched.run.id in going):
                    state.watched = await state.load_run(new_runs[-1])
                known = set(going)
                for tick in range(8):
                    if state.watched and (tick == 0 or state.watched.run.going):
                        state.watched.poll(state.store)
                    await asyncio.sleep(0.15)
            except UserError:  # the run was deleted, or the database cannot be read for now
                state.watched = None
                await asyncio.sleep(1)

    async def launch(self, plan: Plan) -> None:
        """Start or resume a run and switch to Live."""
        await self._show_live(await self.begin(plan))

    async def begin(self, plan: Plan) -> str:
        """Start or resume a run, and return its id. Raises UserError if the checks before the run fail."""
        if self.app_state.starting:
            raise UserError("Another run is starting. Wait for it, or cancel it with x on the New screen.")
        self.app_state.launches.append(launch := Launch(self.app_state.db, plan))
        run = await asyncio.wrap_future(launch.begun)
        self.app_state.remarks[run] = launch.remarks
        self.run_worker(self._report_end(launch, run), group="watch")
        self.app_state.watched = await self.app_state.load_run(run)  # a short run may end between two polls
        return run

    async def _report_end(self, launch: Launch, run: str) -> None:
        try:
            await asyncio.wrap_future(launch.ended)
        except Exception as error:  # noqa: BLE001 - a failed run must not crash the console
            self.app_state.remarks[run] = [explain(error)]
            self.tell(f"Run {run} failed. {explain(error)}", failure=True)
        else:
            if self.current_mode != "live" and not self.screen.has_class("-shows-run"):
                self.tell(f"Run {run} has ended. Press 2 to see it.")

    async def watch_run(self, run: str) -> None:
        self.app_state.watched = await self.app_state.load_run(run)
        await self._show_live(run)

    async def _show_live(self, run: str) -> None:
        self.app_state.comparing = (run,)
        await self.action_show("live", top=True)
        if self.app_state.store.runs.get(run).search:
            from bakeoff.console.tui.versions.search import SearchPage

            self.push_screen(SearchPage(run))

    def tell(self, message: str, *, failure: bool = False) -> None:
        severity: SeverityLevel = "error" if failure else "information"
        self.notify(literal(message), severity=severity, timeout=10 if failure else 3, markup=False)

    async def run_action(
        self,
        action: str | ActionParseResult,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except UserError as error:
            self.tell(explain(error), failure=True)
            return True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for action in available_actions(screen):
            if action.in_palette:
                act = partial(self.run_action, action.binding.action, action.node)
                yield SystemCommand(action.binding.tooltip, " or ".join(action.names), act)

    async def action_show(self, name: str, top: bool = False) -> None:
        """Switch screen. Pages opened from it stay open, unless `top` is set or it is already showing."""
        if name != "new":
            await self.opened.wait()
        top = top or name == self.current_mode
        await self.switch_mode(name)
        while top and len(self.screen_stack) > 1:
            self.pop_screen()

    def action_toggle_dark(self) -> None:
        self.theme = (styling.LIGHT if self.current_theme.dark else styling.DARK).name

    def action_doctor(self) -> None:
        from bakeoff.console.cli.doctor import MARKS, examine

        async def show() -> None:
            tones = {"ok": styling.GOOD, "note": styling.MUTED, "problem": styling.BAD}
            try:
                found = await in_thread(lambda: examine(self.app_state.db, self.app_state.config))
            except Exception as error:  # noqa: BLE001 - a failed worker must not crash the console
                self.tell(explain(error), failure=True)
                return
            lines = [
                Text(text, lead=(f"{MARKS[state]} {check:<10} ", tones[state]))
                for check, state, text in found
            ]
            self.clear_notifications()
            self.push_screen(Read("Doctor", lines))

        self.tell("Checking…")
        self.run_worker(show(), group="doctor", exclusive=True)

    def action_help(self) -> None:
        self.push_screen(help_for(self.screen))

    async def action_quit(self) -> None:
        if any(launch.begun.done() for launch in self.app_state.active):
            question = (
                "A run is in progress. Stop it and quit? Finished trials are kept, and you can resume it."
            )
            self.push_screen(Confirm("Quit", question, self.exit))
        else:
            self.exit()
