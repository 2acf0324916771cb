"""The Models panel: each provider's status and the models that it offers."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Ask, Confirm, Read, required, tick
from bakeoff.console.tui.new.panel import Item, Panel, dialog_item
from bakeoff.console.tui.styling import FAINT, GOOD, MUTED, TOOL, WARN, dotted, styled
from bakeoff.console.tui.widgets.blocks import Text
from bakeoff.console.tui.widgets.table import toggled
from bakeoff.core.experiment import Experiment
from bakeoff.core.model import Sampling
from bakeoff.core.text import one_line, plural

if TYPE_CHECKING:
    from bakeoff.providers.pool import ModelInfo, Progress, ProviderReport


class Models(Panel):
    heading = "Models"
    reports: Sequence[ProviderReport] | None = None
    _default = ("", "")

    async def discover(self) -> None:
        self.when_empty("Looking for models…")
        wanted = not self.experiment.models
        reports, default = await in_thread(lambda: asyncio.run(_survey(self.experiment, wanted)))
        self.reports, self._default = sorted(reports, key=lambda report: not report.healthy), default
        self.page.app_state.models = [model.ref for report in self.reports for model in report.models]
        self.page.change(models=self.experiment.models or ([default[0]] if default[0] else []))

    @property
    def is_default(self) -> bool:
        return self.experiment.models == self._default[:1]

    def confirmation(self) -> str:
        """The warning to confirm before running a model that the user did not choose. Empty if none is needed."""
        ref, why = self._default
        if not self.is_default or ref.startswith("ollama:"):
            return ""
        return " ".join(self.notes()) if ref.startswith("embedded:") else f"{why} Its calls may cost money."

    def notes(self) -> Iterator[str]:
        """Notes on the chosen models, such as why the default was picked."""
        ref, why = self._default
        if why and self.experiment.models == ((ref,) if ref else ()):
            yield why
        for model in (model for report in self.reports or () for model in report.models):
            if model.note and model.ref in self.experiment.models:
                yield f"{model.ref.partition(':')[2].rpartition('/')[2]} is {model.note}."

    def summary(self) -> str:
        return one_line(", ".join(map(_short, self.experiment.models)), 32)

    def items(self) -> Iterator[Item]:
        if self.reports is None:
            return
        listed = {model.ref for report in self.reports for model in report.models}
        for ref in (ref for ref in self.experiment.models if ref not in listed):
            remark = ("not listed; checked at the start", WARN)
            yield Item(styled(tick(True), " ", ref), remark, partial(self._toggle, ref))
        for report in self.reports:
            name = styled(
                ("● ", GOOD) if report.healthy else ("○ ", FAINT), (report.provider, f"bold {MUTED}")
            )
            status = report.address if report.healthy else report.problem
            yield Item(name, (status, FAINT), partial(self._explain, report))
            for model in report.models:
                name = styled("  ", tick(model.ref in self.experiment.models), " ", _short(model.ref))
                yield Item(name, _abilities(model), partial(self._toggle, model.ref))
        yield dialog_item("Shootout…", "rank your models", self.page.action_shootout)
        yield dialog_item("Pull a model…", "into Ollama", self.pull)
        yield dialog_item("Name a model…", "PROVIDER:NAME", self.name_one)

    def _toggle(self, ref: str) -> None:
        self.page.change(models=toggled(self.experiment.models, ref))

    def _explain(self, report: ProviderReport) -> None:
        state = report.problem or f"Running at {report.address}, with {plural(len(report.models), 'model')}."
        self.app.push_screen(Read(report.provider, [Text(state)]))

    async def shootout(self) -> None:
        """Offers a shootout of the marked models. With fewer than two marked, it takes all of Ollama's."""
        from bakeoff.engine.run.shootout import announcement, plan_shootout

        names = self.experiment.models if len(self.experiment.models) > 1 else ()
        # The other settings on this screen were chosen for another dataset.
        thinking = Sampling(thinking=self.experiment.sampling.thinking)
        given = Experiment(endpoints=self.experiment.endpoints, sampling=thinking)
        with self.page.working("Planning the shootout"):
            plan = await in_thread(lambda: asyncio.run(plan_shootout(names, given)))
            await self.page.app.opened.wait()
            text = await self.page.app_state.ask(lambda store: announcement(store, plan))

        def begin() -> None:
            self.page.attempt(lambda: self.page.app.launch(plan.experiment))

        self.app.push_screen(Confirm("Shootout", f"{text} Start?", begin))

    def name_one(self) -> None:
        hint = "PROVIDER:NAME, such as ollama:qwen3:8b, openai:gpt-4o-mini or embedded:FOLDER."
        self.app.push_screen(Ask("Model", hint, required("a name"), self._toggle))

    def pull(self) -> None:
        def start(name: str) -> None:
            self.page.attempt(lambda: self._pull(f"ollama:{name.removeprefix('ollama:')}"))

        hint = "The model's name, such as qwen3:8b."
        self.app.push_screen(Ask("Pull into Ollama", hint, required("a name"), start))

    async def _pull(self, ref: str) -> None:
        with self.page.working(f"Pulling {ref}"):
            await in_thread(lambda: asyncio.run(_pull(self.experiment, ref, self.page.show_download)))
        await self.discover()
        listed = {model.ref for report in self.reports or () for model in report.models}
        ref = ref if ref in listed else f"{ref}:latest"
        self.page.change(models=dict.fromkeys([*self.experiment.models, ref]).keys())
        self.page.app.tell(f"Pulled {ref}.")


def _short(ref: str) -> str:
    provider, _, name = ref.partition(":")
    return name.rpartition("/")[2] if provider == "embedded" else name


def _abilities(model: ModelInfo) -> Content:
    tools = {True: ("tools", TOOL), False: ("text tools", MUTED), None: None}[model.tools]
    size = f"{model.size / 1e9:.1f} GB" if model.size else ""
    context = f"{model.context / 1024:.0f}k context" if model.context else ""
    return dotted(
        tools, ("thinks" * bool(model.thinking), TOOL), (size, MUTED), (context, MUTED), (model.note, MUTED)
    )


async def _survey(experiment: Experiment, default: bool) -> tuple[list[ProviderReport], tuple[str, str]]:
    from bakeoff.providers.pool import NoDefaultModel, Providers

    async with Providers(endpoints=experiment.endpoints) as providers:
        reports = await providers.survey()
        try:
            return reports, await providers.default() if default else ("", "")
        except NoDefaultModel as error:
            return reports, ("", str(error))


async def _pull(experiment: Experiment, ref: str, progress: Progress) -> None:
    from bakeoff.providers.pool import Providers

    async with Providers(endpoints=experiment.endpoints, progress=progress) as providers:
        await providers.pull(ref)
