"""The Agents panel: which agents to run."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Choose, FileDialog, tick
from bakeoff.console.tui.new.panel import Item, Panel, dialog_item
from bakeoff.console.tui.styling import MUTED, colours, styled
from bakeoff.console.tui.widgets.table import toggled
from bakeoff.core.experiment import Variant
from bakeoff.core.registry import Entry, entries


class Agents(Panel):
    heading = "Agents"
    known: Mapping[str, Entry] = {}
    _own: tuple[str, ...] = ()

    async def discover(self) -> None:
        """List the agents in a thread, because finding other packages' agents imports those packages."""
        self.known = await in_thread(lambda: entries("agent"))
        defaults = tuple(entry.name for entry in self.known.values() if "default" in entry.traits)
        self.page.change(agents=self.experiment.agents or (() if self.experiment.contenders else defaults))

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
            toggle = partial(self.page.change, agents=toggled(chosen, name))
            yield Item(styled(tick(name in chosen), " ", (name, colour)), (summary, MUTED), toggle)
        for variant in variants:
            label = styled(tick(variant in self.experiment.contenders), " ", variant.label or variant.agent)
            yield Item(
                label, (f"{variant.agent}, from the experiment file", MUTED), partial(self._toggle, variant)
            )
        yield dialog_item("Your own…", "A file, a LangGraph project, a command or a URL", self.add_own)

    def _toggle(self, variant: Variant) -> None:
        chosen, variants = self.experiment.contenders, self.page.app_state.defaults.contenders
        self.page.change(contenders=[each for each in variants if (each in chosen) != (each == variant)])

    def add_own(self) -> None:
        hint = "Choose a Python file or a langgraph.json, or type MODULE:NAME, a URL, or cmd:node agent.js"
        self.app.push_screen(
            FileDialog("Your own agent", hint, self._load_agent, suffix=(".py", "langgraph.json"))
        )

    def _load_agent(self, ref: str) -> None:
        def find() -> tuple[str, list[str]]:
            """A question, and the references that answer it."""
            from bakeoff.engine.run.contenders import agents_in
            from bakeoff.engine.trial.user_code.results import Unclear, with_field

            try:
                return f"Which agent of {ref}?", agents_in(ref, self.experiment, Path.cwd())
            except Unclear as unclear:
                return unclear.question, [
                    with_field(ref, unclear.setting, name) for name in unclear.candidates
                ]

        async def load() -> None:
            with self.page.working(f"Loading {ref}"):
                question, refs = await in_thread(find)
            if refs == [ref]:
                self.page.change(agents=dict.fromkeys([*self.experiment.agents, ref]).keys())
                self.move_to([*self.known, *self._own].index(ref))
            else:
                options = [(each, re.split("[:=]", each)[-1], "") for each in refs]
                self.app.push_screen(Choose(question, options, self._load_agent))

        self.page.attempt(load, "agent")
