"""The Settings panel: the most used settings first, then the rest in folded groups. Every flag has a row."""

from collections.abc import Iterator
from functools import partial

from bakeoff.console.tui.new.editors import FLAG, Editor, as_text, name_of, unset_text
from bakeoff.console.tui.new.panel import Item, Panel, dialog_item
from bakeoff.console.tui.styling import FAINT, MUTED, styled
from bakeoff.core.experiment import Experiment
from bakeoff.core.family import with_default_limits
from bakeoff.core.score import score_words
from bakeoff.core.text import one_line
from bakeoff.engine.config.flags import Flag, grouped

_FIRST = ("sample", "repeats", "vary", "tool", "mcp-config", "scorer", "primary", "judge", "thinking")
_COLUMNS = ("prompt-field", "answer-field")
_IN_OTHER_PANELS = ("agent", "model", "dataset", "question", "expected")
# Where a list is offered, the flag's help on what to type does not fit.
_REMARKS = {
    "vary": "Compare several prompts, options or settings.",
    "tool": "More tools for the agents, such as your own.",
    "mcp-config": "Offer the tools of your MCP servers.",
    "scorer": "More ways to score, such as your own.",
    "judge": "A model that gives judged scores.",
    "thinking": "Whether the model thinks first.",
    "prompt-field": "The column that holds the task.",
    "answer-field": "The column that holds the right answer.",
}


class Settings(Panel):
    heading = "Settings"
    _unfolded: frozenset[str] = frozenset()

    def items(self) -> Iterator[Item]:
        self._effective = with_default_limits(self.experiment)
        self._defaults = with_default_limits(
            Experiment(datasets=self.experiment.datasets, question=self.experiment.question)
        )
        first = (*_FIRST[:2], *_COLUMNS * self.page.datasets.is_file, *_FIRST[2:])
        yield from (self._item(FLAG[name]) for name in first)
        for title, flags in grouped().items():
            if rest := [flag for flag in flags if flag.name not in (*first, *_IN_OTHER_PANELS)]:
                opened = title in self._unfolded
                name = styled(("▾ " if opened else "▸ ", FAINT), (title, MUTED))
                yield Item(name, (", ".join(map(name_of, rest)), FAINT), partial(self._fold, title))
                # A setting that was changed is never out of sight.
                yield from (self._item(flag, "  ") for flag in rest if opened or self._changed(flag))
        yield dialog_item("Save the set-up…", "to an experiment file", self.page.action_save_setup)
        yield dialog_item("Open a set-up…", "from an experiment file", self.page.action_open_setup)

    def _changed(self, flag: Flag) -> bool:
        return as_text(self._effective, flag) != as_text(self._defaults, flag)

    def _item(self, flag: Flag, indent: str = "") -> Item:
        value, style = as_text(self._effective, flag), "bold" if self._changed(flag) else MUTED
        value = one_line(score_words(value) if flag.name == "primary" else value, 200)
        shown = styled(
            f"{indent}{name_of(flag):<15} ", (value, style) if value else (unset_text(flag), FAINT)
        )
        return Item(
            shown,
            (_REMARKS.get(flag.name) or flag.help.partition("Default:")[0], FAINT),
            partial(self.edit, flag),
        )

    def _fold(self, title: str) -> None:
        self._unfolded ^= {title}
        self.fill()
        if title in self._unfolded:
            self.scroll_to(y=self.cursor, animate=False, force=True)

    def edit(self, flag: Flag) -> None:
        experiment = with_default_limits(self.experiment)
        Editor(self.page, experiment, flag, self.page.set_experiment, self.page.dataset).open()

    def choose_columns(self) -> None:
        def ask_for_answer(experiment: Experiment) -> None:
            self.page.set_experiment(experiment)
            self.edit(FLAG["answer-field"])

        Editor(self.page, self.experiment, FLAG["prompt-field"], ask_for_answer).open()
