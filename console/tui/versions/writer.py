"""The dialog that comes before a writer is asked, in which it can be chosen and set."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from textual.app import ComposeResult
from textual.widgets import Static

from bakeoff.console.tui.dialogs import Ask, Choose, Dialog, required
from bakeoff.console.tui.page import Page
from bakeoff.console.tui.styling import Part, styled
from bakeoff.core.errors import UserError
from bakeoff.core.model import setting_text
from bakeoff.core.trial import MAIN
from bakeoff.engine.run.improve.writer import LONGEST_REPLY, WriterChoice
from bakeoff.engine.run.versions import Version


class Setting(NamedTuple):
    value: str
    change: Callable[[], Dialog]


class Offer(Choose[str]):
    """Its first row starts the work. Each of the others shows a setting, and changes it."""

    def __init__(
        self, title: str, about: Part, start: Callable[[], object], settings: Mapping[str, Setting]
    ) -> None:
        def chosen(name: str) -> object:
            return self.app.push_screen(settings[name].change()) if name else start()

        rows = [("", "Start", ""), *((name, name, each.value) for name, each in settings.items())]
        super().__init__(title, rows, chosen)
        self._about = about

    def body(self) -> ComposeResult:
        yield Static(styled(self._about, "\n"))
        yield from super().body()


def whole_number(text: str) -> int:
    digits = text.replace(",", "")
    if not digits.isdecimal() or len(digits) > 9 or not int(digits):
        raise UserError("Type a whole number above 0, such as 600.")
    return int(digits)


def writer_settings(page: Page, version: Version, changed: Callable[[], object]) -> dict[str, Setting]:
    """What is chosen here is kept until the console is closed."""
    choice, main = chosen_writer(page), version.contender.models.get(MAIN)

    def keep(new: WriterChoice) -> None:
        page.app_state.writer = new
        changed()

    model, longest = choice.model or (main.ref if main else ""), choice.max_tokens or LONGEST_REPLY
    thinking = version.run.experiment.sampling.thinking if choice.thinking is None else choice.thinking
    levels = [(name, name, "") for name in ("off", "on", "low", "medium", "high")]
    return {
        "Writer": Setting(
            model or "Name one.",
            lambda: Ask(
                "Writer",
                "PROVIDER:NAME",
                required("a model"),
                lambda ref: keep(choice._replace(model=ref)),
                model,
            ),
        ),
        "Its thinking": Setting(
            "the model's default" if thinking is None else setting_text(thinking),
            lambda: Choose(
                "The writer's thinking", levels, lambda level: keep(choice._replace(thinking=level))
            ),
        ),
        "Its longest reply": Setting(
            f"{longest:,} tokens",
            lambda: Ask(
                "The writer's longest reply",
                "In tokens, thinking included.",
                whole_number,
                lambda tokens: keep(choice._replace(max_tokens=tokens)),
            ),
        ),
    }


def chosen_writer(page: Page) -> WriterChoice:
    return page.app_state.writer or WriterChoice()
