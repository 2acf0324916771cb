"""What the screens share: the store, the run being watched, and the runs started from here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from concurrent.futures import wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.launcher import Launch
from bakeoff.console.tui.preferences import load_preferences
from bakeoff.core.experiment import Experiment

if TYPE_CHECKING:
    from bakeoff.console.tui.race.watched_run import WatchedRun
    from bakeoff.engine.run.improve.writer import WriterChoice
    from bakeoff.engine.store import Store

T = TypeVar("T")

_SECONDS_TO_STOP = 10


class AppState:
    store: Store
    """For quick reads on the UI thread, once `open` has returned. Use `ask` for anything slower."""

    def __init__(self, db: Path, defaults: Experiment, config: Path | None, flags: Mapping[str, Any]) -> None:
        self.db, self.defaults, self.flags = db, defaults, flags
        self.config = config
        """The experiment file that `defaults` was read from, or last saved to."""
        self.models: list[str] = []
        """The models that the providers offer, once the New screen has asked them."""
        self.is_open = False
        self.watched: WatchedRun | None = None
        self.launches: list[Launch] = []
        self.remarks: dict[str, list[str]] = {}
        """For each run id, the messages from the checks before the run."""
        self.comparing: tuple[str, ...] = ()
        self.writer: WriterChoice | None = None
        """The writer of prompts, once the user has set one."""

    async def open(self) -> None:
        """Open the store. It is imported in a thread, because the import would delay the first paint."""
        await self.ask(_install_sample)
        from bakeoff.engine.store import Store

        self.store, self.is_open = Store(self.db), True

    async def ask(self, work: Callable[[Store], T]) -> T:
        """Run `work` in a thread, with its own connection to the store."""

        def run() -> T:
            from bakeoff.engine.store import Store

            with Store(self.db) as store:
                return work(store)

        return await in_thread(run)

    async def load_run(self, run: str) -> WatchedRun:
        def load(store: Store) -> WatchedRun:
            from bakeoff.console.tui.race.watched_run import WatchedRun

            return WatchedRun(store, run)

        return await self.ask(load)

    @property
    def active(self) -> list[Launch]:
        return [launch for launch in self.launches if not launch.ended.done()]

    @property
    def starting(self) -> Launch | None:
        return next((launch for launch in self.launches if not launch.begun.done()), None)

    def close(self) -> None:
        for launch in self.active:
            launch.stop()
        wait([launch.ended for launch in self.launches if launch.begun.done()], _SECONDS_TO_STOP)
        if self.is_open:
            self.is_open = False
            self.store.close()


def _install_sample(store: Store) -> None:
    from bakeoff.engine.store import sample

    if store.runs.is_empty() and not load_preferences().sample_deleted:
        sample.install(store)
