"""The New screen. It holds one experiment, which its panels edit, and shows the plan for running it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Grid, Horizontal
from textual.content import Content
from textual.widgets import Button

from bakeoff.console.tui.background import explain, in_thread
from bakeoff.console.tui.dialogs import Confirm, Read
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import download_status
from bakeoff.console.tui.new.agents import Agents
from bakeoff.console.tui.new.cases import Datasets, preview
from bakeoff.console.tui.new.models import Models
from bakeoff.console.tui.new.panel import Panel
from bakeoff.console.tui.new.settings import Settings
from bakeoff.console.tui.new.setup_file import SetupFile
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.preferences import initial_experiment, save_choices
from bakeoff.console.tui.styling import FAINT, MUTED, TOOL, WARN, bar, dotted, problem, styled
from bakeoff.console.tui.widgets.blocks import Text, clip, fit, wrap
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.core.case import Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Selection
from bakeoff.core.text import dollars, plural, rough_duration
from bakeoff.engine.config.command import command_for, experiment_toml, needs_file
from bakeoff.engine.config.settings import validated

if TYPE_CHECKING:
    from bakeoff.engine.store import Store


@dataclass(frozen=True)
class RunPreview:
    """The lines of the Plan panel: the number of trials, the estimated time and cost, and warnings."""

    size: Content = field(default_factory=Content)
    forecast: Content = field(default_factory=Content)
    warnings: Sequence[Content] = ()


class NewPage(Page):
    BINDINGS = keys(
        key("r", "start", "run", "Start the run"),
        key("x", "cancel", "cancel", "Cancel the run that is starting"),
        key("left,h,up,k", "panel(-1)", "panel", "Previous panel", palette=False),
        key("right,l,down,j", "panel(1)", "panel", "Next panel", palette=False),
        key("a", "ask", "ask", "Ask one question, and race the agents on it"),
        key("o", "open", "open file", "Open a dataset from a file"),
        key(
            "c", "columns", help="Choose the columns of the dataset file that hold the prompt and the answer"
        ),
        key("S", "save_setup", "save", "Save the whole set-up to an experiment file"),
        key("O", "open_setup", help="Open a set-up from an experiment file"),
        key("y", "copy", "copy command", "Copy this run as a command"),
        key("A", "own_agent", help="Add an agent of your own"),
        key("s", "shootout", "shootout", "Rank the marked models, or all of Ollama's, on a short mix"),
        key("p", "pull", help="Pull a model into Ollama"),
        key("m", "survey", help="Look for models again"),
        key("v", "preview", help="Read the preview of the dataset at full size"),
    )
    AUTO_FOCUS = "#start"
    activity: tuple[str, float | None] | None = None
    """The current slow task and the share of it that is done. Other threads may set it."""
    failure = ""
    dataset: Dataset | None = None
    _loaded: object = None
    _run_preview = RunPreview()

    def body(self) -> ComposeResult:
        given = self.app_state.defaults
        self.experiment, self.file = (
            given if self.app_state.config else initial_experiment(given),
            SetupFile(self),
        )
        self.agents, self.models, self.datasets = Agents(self), Models(self), Datasets(self)
        self.settings, self.preview = Settings(self), Document("Preview", id="cases")
        self.plan, self.remark = Painted(self._plan, id="summary"), Painted(self._remark, id="remark")
        yield Grid(self.agents, self.datasets, self.models, self.preview, self.settings, id="choices")
        yield self.remark
        with Horizontal(id="plan", classes="panel") as box:
            box.border_title = "Plan"
            yield self.plan
            yield Button("▶ Run", id="start", compact=True, action="screen.start")

    def on_mount(self) -> None:
        self.settings.fill()
        self.every(0.2, self.plan.repaint)
        self.call_after_refresh(self.discover)
        self.call_after_refresh(self.file.offer)

    def discover(self) -> None:
        for panel in (self.agents, self.datasets, self.models):
            self.attempt(panel.discover, panel.heading)

    def on_screen_resume(self) -> None:
        if self.dataset:
            self.attempt(self._estimate, "estimate")

    def on_descendant_focus(self) -> None:
        self.set_class(self.focused in (self.datasets, self.preview), "-previewing")
        self.remark.repaint()

    def on_table_moved(self) -> None:
        self.remark.repaint()

    def _remark(self, width: int) -> list[Content]:
        """The description of the row in focus, in full, because narrow panels cut descriptions short."""
        item = self.focused.current if isinstance(self.focused, Panel) else None
        return [fit(styled(item.remark).plain if item else "", width).stylize(MUTED)]

    def change(self, **changes: Any) -> None:
        self.set_experiment(validated(self.experiment.model_dump(exclude_unset=True) | changes))

    def set_experiment(self, experiment: Experiment) -> None:
        if experiment != self.experiment:
            self.experiment, self.failure = experiment, ""
        for panel in (self.agents, self.models, self.datasets, self.settings):
            panel.fill()
        self.query_one("#plan").border_subtitle = styled(self.file.caption)
        self.plan.repaint()
        selection = experiment.model_dump(include=set(Selection.model_fields))
        if selection != self._loaded:
            self._loaded, self.dataset, self._run_preview = selection, None, RunPreview()
            self.attempt(self._load, "dataset")
        elif self.dataset:
            self.attempt(self._estimate, "estimate")

    async def _load(self) -> None:
        def load() -> Dataset:
            from bakeoff.datasets.load import load
            from bakeoff.engine.run.dataset_check import checked

            return asyncio.run(checked(load(self.experiment, self.show_download)))

        self.workers.cancel_group(self, "estimate")
        self.preview.show([])
        try:
            with self.working("Reading the cases"):
                dataset = await in_thread(load)
                self.preview.show(await in_thread(lambda: preview(dataset)))
        except Exception as error:  # noqa: BLE001 - a dataset may be another package's code
            message = explain(error)
            if re.search("--(prompt|answer)-field", message):
                message = f"Press c to choose the columns. {message}"
            self._run_preview = RunPreview(problem(message))
            self.preview.show([Text(self._run_preview.size)])
        else:
            self.dataset = dataset
            self.attempt(self._estimate, "estimate")

    async def _estimate(self) -> None:
        await self.app.opened.wait()
        if dataset := self.dataset:
            self._run_preview = await self.app_state.ask(
                lambda store: preview_run(store, self.experiment, dataset)
            )
            self.plan.repaint()

    @contextmanager
    def working(self, what: str) -> Iterator[None]:
        self.activity, self.failure = (what, None), ""
        try:
            yield
        finally:
            self.activity = None

    def show_download(self, what: str, done: int, total: int | None) -> None:
        self.activity = download_status(what, done, total), done / total if total else None

    def report(self, message: str) -> None:
        self.failure = message
        self.plan.repaint()

    def _plan(self, width: int) -> list[Content]:
        activity = (self.app_state.starting.status, None) if self.app_state.starting else self.activity
        state = self._run_preview.forecast
        if activity:
            state = styled((f"◌ {activity[0]}… ", TOOL), "" if activity[1] is None else bar(activity[1], 12))
        notes = [*self._run_preview.warnings, *(styled((note, MUTED)) for note in self.models.notes())]
        if self.failure:
            notes = [problem(self.failure)]
        rows = 3 if self.has_class("-tall") else 1 if notes else 2
        command = clip(
            styled((self.file.command or command_for(self.experiment), MUTED)), width, rows, ("$ ", FAINT)
        )
        lines = [line for text in (self._run_preview.size, state, *notes) for line in wrap(text, width)]
        return [*lines[: self.size.height // 3], *command]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "columns":
            return self.datasets.is_file
        return bool(self.app_state.starting) if action == "cancel" else True

    def action_start(self) -> None:
        self.start()

    def start(self, once: Callable[[Experiment], Experiment] | None = None) -> None:
        """`once` changes the experiment for this run only."""

        async def check() -> None:
            if not self.experiment.models:
                with self.working("Looking for models"):
                    surveys = [each.wait() for each in self.workers if each.group == self.models.heading]
                    await asyncio.gather(*surveys)
            if self.agents.known and not (self.experiment.agents or self.experiment.contenders):
                raise UserError("No agent is marked. Mark one with Space.")
            if self.models.reports and not self.experiment.models and self.experiment.agents:
                raise UserError("No model is marked. Mark one with Space.")
            experiment = once(self.experiment) if once else self.experiment
            warnings = [self.models.confirmation()]
            if experiment.judge:
                with self.working("Checking the scorers"):
                    warnings.append(await in_thread(lambda: _unasked_metrics(experiment)))
            if warning := " ".join(filter(None, warnings)):
                self.app.push_screen(Confirm("Run", f"{warning} Continue?", lambda: begin(experiment)))
            else:
                begin(experiment)

        def begin(experiment: Experiment) -> None:
            if not self.app_state.starting:
                self.attempt(lambda: start(experiment), report=self._not_started)

        async def start(experiment: Experiment) -> None:
            self.failure = ""
            save_choices(self.experiment)
            self.call_after_refresh(self.refresh_bindings)
            try:
                await self.app.launch(experiment)
            finally:
                self.refresh_bindings()

        self.attempt(check)

    def _not_started(self, message: str) -> None:
        self.report(message)
        if not self.is_current:
            super().report(message)

    def action_cancel(self) -> None:
        if self.app_state.starting:
            self.app_state.starting.stop()

    def action_panel(self, by: int) -> None:
        ring = [self.agents, self.datasets, self.models, self.settings, self.query_one("#start")]
        here = ring.index(self.focused) if self.focused in ring else 1
        self.remove_class("-previewing")
        self.set_focus(ring[(here + by) % len(ring)])

    def action_ask(self) -> None:
        self.datasets.ask()

    def action_open(self) -> None:
        self.datasets.open_file()

    def action_columns(self) -> None:
        self.settings.choose_columns()

    def action_save_setup(self) -> None:
        self.file.ask_to_save()

    def action_open_setup(self) -> None:
        self.file.ask_to_open()

    def action_own_agent(self) -> None:
        self.agents.add_own()

    def action_shootout(self) -> None:
        self.attempt(self.models.shootout)

    def action_pull(self) -> None:
        self.models.pull()

    def action_survey(self) -> None:
        self.attempt(self.models.discover, self.models.heading)

    def action_preview(self) -> None:
        self.app.push_screen(Read("Preview", list(map(copy, self.preview.blocks))))

    def copied(self) -> str:
        """The run as a command. If some settings have no flag, the experiment file that it names follows."""
        if self.file.command:
            return self.file.command
        command = command_for(self.experiment)
        return f"# {command}\n{experiment_toml(self.experiment)}" if needs_file(self.experiment) else command


def _unasked_metrics(experiment: Experiment) -> str:
    """A warning if the judge would be called for scores that the user did not choose."""
    from bakeoff.datasets.load import load
    from bakeoff.engine.grading.setup import UNASKED_METRICS, scoring_of

    _, remarks = scoring_of(experiment, load(experiment), Path.cwd())
    unasked = any(remark.startswith(UNASKED_METRICS) for remark in remarks)
    return f"{UNASKED_METRICS} To judge less, say no and choose scorers under Settings." * unasked


def preview_run(store: Store, experiment: Experiment, dataset: Dataset) -> RunPreview:
    from bakeoff.engine.run.estimate import estimate, mismatches, pairings

    contenders, cases, repeats = len(pairings(experiment)), len(dataset.cases), experiment.repeats
    factors = [plural(contenders, "contender"), plural(cases, "case")]
    factors += [plural(repeats, "repeat")] if repeats > 1 else []
    trials = contenders * cases * repeats
    early = experiment.until_decided or experiment.knockout or bool(experiment.budget)
    total = "at most " * early + plural(min(trials, experiment.budget or trials), "trial")
    found = estimate(store, experiment, dataset)
    if found.seconds is None:
        forecast = styled(("No earlier run on these models to estimate time and cost from.", FAINT))
    else:
        cost = "cost unknown" if found.cost_usd is None else dollars(found.cost_usd)
        basis = f"based on {plural(found.basis, 'earlier trial')}"
        forecast = dotted(f"About {rough_duration(found.seconds)}", cost, (basis, MUTED))
    warnings = [styled((f"! {warning}", WARN)) for warning in mismatches(experiment, dataset)]
    return RunPreview(styled(" × ".join(factors), " = ", (total, "bold")), forecast, warnings)
