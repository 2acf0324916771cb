"""Did each role earn its tokens, and would a vote of the cheapest contender have done as well?"""

from collections.abc import Iterator
from functools import partial

from textual.app import ComposeResult
from textual.content import Content

from bakeoff.console.tui.compare.settle import extendable
from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, Part, bar, styled
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Heading, Text, fit
from bakeoff.console.tui.widgets.document import Document
from bakeoff.core.text import count, dollars, duration, percent, plural
from bakeoff.engine.analysis.comparison.records import Standing


class Roles(Tab):
    heading = "Roles"
    BINDINGS = keys(key("v", "vote", "run the vote", "Run the repeats that the fair baseline needs"))

    def compose(self) -> ComposeResult:
        self.document = Document()
        yield self.document

    async def fill(self, compared: ComparisonState) -> None:
        blocks: list[Block] = []
        for team in (each for each in compared.comparison.contenders if each.roles):
            blocks.append(Heading(f"Roles of {team.contender}, per trial", gap=bool(blocks)))
            blocks.append(Drawn(partial(_roles, team, compared.colours[team.contender])))
            blocks += [Text((role.sentence, MUTED)) for role in team.roles if role.fixed or role.broke]
        blocks = blocks or [Text(("No contender here is a team.", MUTED))]
        if baseline := compared.comparison.baseline:
            blocks += [Heading("The fair baseline"), Text(compared.coloured(baseline.sentence))]
        self.document.show(blocks, keep_place=True)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        baseline = self.compared.comparison.baseline
        return action != "vote" or bool(baseline and baseline.votes < baseline.votes_needed)

    def action_vote(self) -> None:
        run, baseline = extendable(self.compared), self.compared.comparison.baseline
        repeats = max(baseline.votes_needed if baseline else 0, run.experiment.repeats)
        trials = (repeats - run.experiment.repeats) * run.cases * len(run.contenders)
        question = f"Raise {run.id} to {plural(repeats, 'repeat')}, which is {plural(trials, 'trial')} more?"
        self.page.extend("The fair baseline", question, Resumption(run.id, {"repeats": repeats}))


def _roles(team: Standing, colour: str, width: int) -> Iterator[Content]:
    meter = max(4, min(40, width - 68))

    def line(name: str, share: Part, *cells: Part) -> Content:
        return styled(fit(name, 13), fit(share, meter + 6), *(fit(cell, 8, right=True) for cell in cells))

    yield line("Role", "Share of tokens", "Calls", "Tokens", "Time", "Cost", "Fixed", "Broke").stylize(MUTED)
    for role in team.roles:
        yield line(
            role.role,
            styled(bar(role.token_share or 0, meter, colour), " ", percent(role.token_share)),
            *(count(role.calls), count(role.tokens), duration(role.seconds), dollars(role.cost_usd)),
            (f"{role.fixed:,}", GOOD if role.fixed else FAINT),
            (f"{role.broke:,}", BAD if role.broke else FAINT),
        )
