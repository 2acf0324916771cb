"""Work on a stored run from the Runs screen: scoring it, adding ratings or scores to it, and the gate."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.console.tui.dialogs import Ask, Choose, Confirm, FileDialog, Form, FormRow, Read, Waiting
from bakeoff.console.tui.new.editors import FLAG, Editor, as_text, name_of, unset_text
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.styling import BAD, GOOD, MUTED, WARN
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.console.tui.widgets.render import render
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.score import score_words
from bakeoff.core.text import plural
from bakeoff.engine.config.flags import RESCORING
from bakeoff.engine.config.settings import labels_of
from bakeoff.engine.store import Store

if TYPE_CHECKING:
    from bakeoff.engine.analysis.gate.config import GateConfig
    from bakeoff.engine.grading.backlog import Progress
    from bakeoff.engine.importing import RatingsImport


def _warnings(remarks: Sequence[str]) -> list[Block]:
    return [Text(remark, lead=("! ", WARN)) for remark in remarks]


class _Unconfirmed(Exception):
    """The judge would be called, and the user has not yet agreed to that."""


class ScoreForm:
    """`bakeoff score`. No call goes to a judge before the user has seen how many there will be."""

    def __init__(self, page: Page, run: Run, done: Callable[[], object]) -> None:
        self._page, self._run, self._done = page, run, done
        self._given = run.experiment.model_copy(update={"scorers": ()})
        self._form = Form(f"Score {run.id}", self._rows)

    def show(self) -> None:
        self._page.app.push_screen(self._form)

    def _change(self, given: Experiment) -> None:
        self._given = given
        self._form.fill()

    def _rows(self) -> list[FormRow]:
        given = self._given
        start = partial(self._page.attempt, partial(self._score, given))
        rows: list[FormRow] = [(start, "Score", "the stored trials; no agent is called")]
        for flag in (FLAG["scorer"], *(flag for flag in FLAG.values() if flag.field in RESCORING)):
            unset = "the run's own" if flag.name == "scorer" else unset_text(flag)
            edit = Editor(self._page, given, flag, self._change).open
            rows.append((edit, name_of(flag), as_text(given, flag) or unset))
        return rows

    async def _score(self, given: Experiment, agreed: bool = False) -> None:
        from bakeoff.engine.run.rescoring import RescoreListener, rescore

        waiting, remarks = Waiting(f"Scoring {self._run.id}"), list[str]()

        def estimate(found: "Progress") -> None:
            if found.calls and not agreed:
                raise _Unconfirmed(" ".join([*remarks, found.sentence]))

        listener = RescoreListener(
            scoring=lambda done, total: waiting.say(f"{done:,} of {plural(total, 'trial')}"),
            estimate=estimate,
            judging=lambda progress: waiting.say(progress.sentence),
            download=lambda what, *_: waiting.say(f"Downloading {what}"),
            remark=remarks.append,
        )
        # Every setting of the form counts as given, also one that was put back to its default.
        changes = Experiment(**given.model_dump(include={"scorers", *RESCORING}))
        await self._page.app.push_screen(waiting)
        try:
            try:
                result = await self._page.app_state.ask(
                    lambda store: asyncio.run(rescore(store, self._run.id, changes, listener))
                )
            finally:
                await waiting.end()
                self._done()
        except _Unconfirmed as question:
            go = partial(self._page.attempt, partial(self._score, given, True))
            self._page.app.push_screen(Confirm("Judge", f"{question} Continue?", go))
            return
        table = result.table()
        table = table._replace(rows=[[score_words(str(name)), *rest] for name, *rest in table.rows])
        problems = dict.fromkeys(filter(None, [result.unfinished, *(each.problem for each in result.scores)]))
        usage = (Text((each.line, MUTED)) for each in result.judges)
        blocks = [*_warnings([*remarks * (not agreed), *problems]), *render([table]), *usage]
        self._page.app.push_screen(Read(f"Scored {plural(result.trials, 'trial')} of {result.run}", blocks))


_TABLES = {
    "rating": "CSV or another table, with a row per trial.",
    "score": "A table with a row per trial, or a folder of mas-evaluation's results.",
}


def offer_imports(page: Page, run: Run | None, done: Callable[[], object]) -> None:
    """`bakeoff import-ratings` and `import-scores`."""
    from bakeoff.engine.importing import import_ratings, import_scores

    def ask(
        noun: str, add: Callable[[Store, Path, Sequence[str], str | None], "RatingsImport"], into: list[str]
    ) -> None:
        async def work(file: str, who: str) -> None:
            result = await page.app_state.ask(
                lambda store: add(store, Path(file).expanduser(), into, who or None)
            )
            done()
            trials = f"{plural(result.trials, 'trial')} of {', '.join(result.runs)}"
            added = (
                f"Added {plural(result.added, noun)} to {trials}."
                if result.added
                else f"The {trials} already have them."
            )
            where = Text(("The Judge tab of Compare sets them against other scores.", MUTED))
            page.app.push_screen(Read(f"Import {noun}s", [Text(added), *_warnings(result.remarks), where]))

        def ask_who(file: str) -> None:
            hint = "Leave it empty to take the name from the file."
            page.app.push_screen(
                Ask("Who gave them?", hint, str, lambda who: page.attempt(partial(work, file, who)))
            )

        page.app.push_screen(FileDialog(f"Import {noun}s", _TABLES[noun], ask_who, folders=noun == "score"))

    rows: list[FormRow] = []
    if run:
        rows.append(
            (
                partial(ask, "rating", import_ratings, [run.id]),
                f"Ratings of {run.id}",
                "From 1 to 5, to check a judge against.",
            )
        )
        rows.append(
            (partial(ask, "score", import_scores, [run.id]), f"Scores of {run.id}", "Given by another tool.")
        )
    rows.append(
        (
            partial(ask, "score", import_scores, []),
            "Scores as a new run",
            "Each row becomes a trial without steps.",
        )
    )
    page.app.push_screen(Choose("Import", rows, lambda act: act()))


_GATE = {
    "min": "The lowest means allowed, as in correct=0.8. Put commas between several.",
    "max": "The highest allowed, as in seconds.p95=20, cost_usd.total=2.",
    "baseline": "A run's id or tag. Fail if worse than it, case by case.",
    "baseline contender": "The contender to compare with, in the baseline or else in this run.",
    "margin": "How much worse than the baseline it may be.",
    "score": "The score to compare with the baseline, in place of the primary one.",
    "contender": "Only these contenders. Put commas between several.",
    "label": "Only the cases with these labels, as NAME=VALUE.",
    "max missing": "The share of trials that may lack a value.",
    "cluster by": "The label whose groups of cases are alike; or none.",
    "adk config": "The path of ADK's test_config.json.",
}


class GateForm:
    """`bakeoff gate`. What is typed is kept, to check the next run in the same way."""

    def __init__(self, page: Page) -> None:
        self._page, self._given = page, dict.fromkeys(_GATE, "")

    def show(self, run: Run) -> None:
        def store(name: str, text: str) -> None:
            self._given[name] = text
            form.fill()

        def ask(name: str) -> None:
            self._page.app.push_screen(
                Ask(name.capitalize(), _GATE[name], str, partial(store, name), self._given[name])
            )

        def rows() -> list[FormRow]:
            check = partial(self._page.attempt, partial(self._check, run))
            settings = ((partial(ask, name), name, value or "–") for name, value in self._given.items())
            return [(check, "Check", "whether the run meets what is set below"), *settings]

        self._page.app.push_screen(form := Form(f"Gate {run.id}", rows))

    def _config(self) -> "GateConfig":
        from bakeoff.engine.analysis.gate.config import GateConfig, amount, read_adk_config, threshold

        def several(name: str) -> list[str]:
            return [each.strip() for each in given[name].split(",") if each.strip()]

        given = self._given
        if not any(given.values()):
            raise UserError("There is nothing to check. Set a min, a max or a baseline first.")
        return GateConfig(
            thresholds=[
                *(threshold("min", each) for each in several("min")),
                *(threshold("max", each) for each in several("max")),
            ],
            adk=read_adk_config(Path(given["adk config"]).expanduser()) if given["adk config"] else None,
            baseline=given["baseline"] or None,
            baseline_contender=given["baseline contender"] or None,
            score=given["score"] or None,
            margin=amount(given["margin"], "The margin") if given["margin"] else None,
            max_missing=amount(given["max missing"] or "0", "Max missing").value,
            contenders=several("contender"),
            labels=labels_of(several("label")),
            cluster_by=given["cluster by"] or None,
        )

    async def _check(self, run: Run) -> None:
        from bakeoff.engine.analysis.gate import gate
        from bakeoff.engine.export.gate import as_text

        try:
            decision = await self._page.app_state.ask(lambda store: gate(store, run.id, self._config()))
        except UserError:
            self.show(run)
            raise
        headline, *lines = as_text(decision).splitlines()
        tone = {"pass": GOOD, "fail": BAD}.get(decision.outcome, WARN)
        blocks = [Text((headline, f"bold {tone}"))]
        blocks += [Text(line.lstrip(), lead=" " * (len(line) - len(line.lstrip()))) for line in lines]
        self._page.app.push_screen(Read(f"Gate {run.id}", blocks))
