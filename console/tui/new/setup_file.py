"""The experiment file that the New screen's set-up is opened from and saved to."""

from __future__ import annotations

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Ask, Confirm, FileDialog
from bakeoff.core.errors import UserError
from bakeoff.core.text import listed
from bakeoff.engine.config.experiment_file import read_experiment_file
from bakeoff.engine.config.settings import experiment_from

if TYPE_CHECKING:
    from bakeoff.console.tui.new.page import NewPage

PROJECT_FILE = Path("bakeoff.toml")


class SetupFile:
    def __init__(self, page: NewPage) -> None:
        self._page, self._state = page, page.app_state

    @property
    def changed(self) -> bool:
        """Whether the screen differs from the file, other than by a model that bakeoff chose itself."""
        saved, shown = self._state.defaults, self._page.experiment
        if not saved.models and self._page.models.is_default:
            shown = shown.model_copy(update={"models": ()})
        return shown != saved

    @property
    def caption(self) -> str:
        return f"{path.name}{' · changed, S saves' * self.changed}" if (path := self._state.config) else ""

    @property
    def command(self) -> str:
        """The command that runs the file, if that is what the screen shows."""
        path = self._state.config
        return shlex.join(["bakeoff", "run", "--config", str(path)]) if path and not self.changed else ""

    def offer(self) -> None:
        """It asks first, because the file can name code to run and servers to contact."""
        if self._state.config is None and PROJECT_FILE.is_file():
            question = f"This folder has a {PROJECT_FILE}. Start from the agents, cases and settings in it?"
            accept = partial(self._open, PROJECT_FILE, with_flags=True)
            self._page.app.push_screen(Confirm("Your project", question, accept))

    def ask_to_open(self) -> None:
        hint = "An experiment file. It takes the place of all that is chosen on this screen."
        self._page.app.push_screen(
            FileDialog("Open a set-up", hint, lambda name: self._open(Path(name).expanduser()), ".toml")
        )

    def _open(self, path: Path, *, with_flags: bool = False) -> None:
        async def read() -> None:
            experiment = await in_thread(
                lambda: experiment_from(self._state.flags if with_flags else {}, path)
            )
            self._state.config, self._state.defaults = path, experiment
            self._page.set_experiment(experiment)
            self._page.discover()
            if (db := read_experiment_file(path).get("db")) and db.resolve() != self._state.db.resolve():
                self._page.app.tell(
                    f"{path} keeps its runs in {db}, which is not open here. To use it, start: bakeoff --config {path}",
                    failure=True,
                )

        self._page.attempt(read, "file")

    def ask_to_save(self) -> None:
        def read(text: str) -> Path:
            if not text.endswith(".toml"):
                raise UserError("Name a file that ends in .toml.")
            return Path(text).expanduser()

        def check(path: Path) -> None:
            own = self._state.config is not None and path.resolve() == self._state.config.resolve()
            save = partial(self._page.attempt, partial(self._save, path, own), "file")
            kept = self._page.experiment.contenders
            lost = [each.label or each.agent for each in self._state.defaults.contenders if each not in kept]
            if own and lost:
                question = f"{path} would lose what is not marked: {listed(lost)}. Save anyway?"
                self._page.app.push_screen(Confirm("Save", question, save))
            elif path.exists() and not own:
                self._page.app.push_screen(Confirm("Save", f"{path} exists. Replace its settings?", save))
            else:
                save()

        hint = f"All that is chosen on this screen. A {PROJECT_FILE} is offered when you start in its folder."
        name = str(self._state.config or PROJECT_FILE)
        self._page.app.push_screen(Ask("Save the set-up in", hint, read, check, name))

    async def _save(self, path: Path, own: bool) -> None:
        from bakeoff.engine.config.saving import save_experiment

        experiment = self._page.experiment
        await in_thread(lambda: save_experiment(experiment, path, self._state.defaults if own else None))
        self._state.config, self._state.defaults = path, experiment
        self._page.set_experiment(experiment)
        self._page.app.tell(f"Saved {path}. From a script: bakeoff run --config {path}")
