"""Which agents race."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Choose, FileDialog, tick
from bakeoff.console.tui.new.panel import Item, Panel, flipped, further
from bakeoff.console.tui.styling import MUTED, colours, styled
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Variant
from bakeoff.core.registry import Entry, entries


class Agents(Panel):
    heading = "Agents"
    known: Mapping[str, Entry] = {}
    _own: tuple[str, ...] = ()

    async def discover(self) -> None:
        """Other packages' agents are found by importing those packages, which may be slow."""
        self.known = await in_thread(lambda: entries("agent"))
        usual = tuple(entry.name for entry in self.known.values() if "default" in entry.traits)
        self.page.change(agents=self.experiment.agents or (() if self.experiment.contenders else usual))

    def summary(self) -> str:
        return f"{len(self.experiment.agents) + len(self.experiment.contenders)} marked"

    def items(self) -> Iterator[Item]:
        if not self.known:
            return
        chosen, variants = self.experiment.agents, self.page.app_state.defaults.contenders
        self._own = tuple(dict.fromkeys([*self._own, *(name for name in chosen if name not in self.known)]))
        names = [*self.known, *self._own]
        for name, colour in zip(names, colours(names), strict=True):
            summary = self.known[name].summary if name in self.known else "Your own agent"
            flip = partial(self.page.change, agents=flipped(chosen, name))
            yield Item(styled(tick(name in chosen), " ", (name, colour)), (summary, MUTED), flip)
        for variant in variants:
            label = styled(tick(variant in self.experiment.contenders), " ", variant.label or variant.agent)
            yield Item(
                label, (f"{variant.agent}, from the experiment file", MUTED), partial(self._flip, variant)
            )
        yield further("Your own…", "FILE.py:NAME or MODULE:NAME", self.add_own)

    def _flip(self, variant: Variant) -> None:
        chosen, variants = self.experiment.contenders, self.page.app_state.defaults.contenders
        self.page.change(contenders=[each for each in variants if (each in chosen) != (each == variant)])

    def add_own(self) -> None:
        hint = "Choose a Python file, or type FILE.py:NAME, MODULE:NAME or a URL."
        self.app.push_screen(FileDialog("Your own agent", hint, self._try, suffix=".py"))

    def _try(self, ref: str) -> None:
        async def load() -> None:
            with self.page.working(f"Loading {ref}"):
                refs = await in_thread(lambda: _agents_in(ref, self.experiment))
            if refs == [ref]:
                self.page.change(agents=dict.fromkeys([*self.experiment.agents, ref]).keys())
                self.move_to([*self.known, *self._own].index(ref))
            else:
                options = [(each, each.rpartition(":")[2], "") for each in refs]
                self.app.push_screen(Choose(f"Which agent of {ref}?", options, self._try))

        self.page.attempt(load, "agent")


def _agents_in(ref: str, experiment: Experiment) -> list[str]:
    """The reference itself if it names an agent; for a whole file, what could be taken from it."""
    from bakeoff.engine.remote.address import checked, is_remote
    from bakeoff.engine.trial.user_code.agents import resolve_agent
    from bakeoff.engine.trial.user_code.loading import load, offered_by

    if is_remote(ref):
        checked(ref)  # the launch finds out whether it answers
        return [ref]
    if not ref.endswith(".py"):
        resolve_agent(ref, Path.cwd(), experiment.prices)
        return [ref]
    if names := offered_by(load("agent", ref, Path.cwd()).target):
        return [f"{ref}:{name}" for name in names]
    raise UserError(f"{ref} has no function or graph that could be an agent.")
