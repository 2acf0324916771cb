"""The Settings panel. Names and help texts come from the command line's flags."""

import shlex
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

from bakeoff.console.tui.dialogs import Ask, Choose
from bakeoff.console.tui.new.panel import Item, Panel
from bakeoff.console.tui.styling import FAINT, MUTED, styled
from bakeoff.console.tui.widgets.blocks import fit
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.model import setting_text
from bakeoff.engine.config.flags import FLAGS, Flag
from bakeoff.engine.config.overrides import as_pairs, settings_from
from bakeoff.engine.config.settings import labels_of, validated

# The flags to list, each with the text to show while it has no value.
_SHOWN = {
    "sample": "all cases",
    "repeats": "",
    "temperature": "the model's",
    "thinking": "the model's",
    "max-tokens": "default",
    "max-steps": "",
    "time-limit": "",
    "token-limit": "none",
    "max-cost": "none",
    "max-tokens-total": "none",
    "until-decided": "",
    "knockout": "",
    "budget": "none",
    "against": "all pairs",
    "cluster-by": "the dataset's",
    "top-p": "the model's",
    "top-k": "the model's",
    "context": "default",
    "seed": "",
    "max-cases": "all",
    "shuffle": "",
    "concurrency": "default",
    "cache": "",
    "scheduler": "none",
    "isolation": "",
    "python": "detected",
    "set": "nothing",
    "label": "any",
    "case": "all",
    "prompt-field": "detected",
    "answer-field": "detected",
    "id-field": "detected",
    "encoding": "detected",
    "tag": "none",
    "judge": "none",
    "judge-context": "the model's",
    "sample-rate": "every call",
}


class Settings(Panel):
    heading = "Settings"

    def items(self) -> Iterator[Item]:
        flags, defaults = {flag.name: flag for flag in FLAGS}, Experiment()
        for name, unset in _SHOWN.items():
            value = _as_text(self.experiment, flags[name])
            style = MUTED if value == _as_text(defaults, flags[name]) else "bold"
            shown = styled(fit(name.replace("-", " "), 17), (value, style) if value else (unset, FAINT))
            edit = {"judge": self._choose_judge, "thinking": self._choose_thinking}.get(name, self.edit)
            yield Item(shown, (flags[name].help.partition("Default:")[0], FAINT), partial(edit, flags[name]))

    def _choose_judge(self, flag: Flag) -> None:
        def choose(ref: str | None) -> None:
            if ref is None:
                self.edit(flag)
            else:
                self.page.set_experiment(_with_setting(self.experiment, flag, ref))

        listed = (model.ref for report in self.page.models.reports or () for model in report.models)
        options: list[tuple[str | None, str, str]] = [
            ("", "none", "Judged scores stay unscored."),
            *((ref, ref, "also used by a contender" * (ref in self.experiment.models)) for ref in listed),
            (None, "Name a model…", "PROVIDER:NAME"),
        ]
        self.app.push_screen(Choose("Judge", options, choose, self.experiment.judge))

    def _choose_thinking(self, flag: Flag) -> None:
        def choose(level: str) -> None:
            self.page.set_experiment(_with_setting(self.experiment, flag, level))

        options = [
            ("", "the model's", "In Ollama, on if the model can think."),
            ("on", "on", "Thinks before it answers."),
            ("off", "off", "Answers at once."),
            *((level, level, "For models that have levels.") for level in ("low", "medium", "high")),
        ]
        self.app.push_screen(Choose("Thinking", options, choose, _as_text(self.experiment, flag)))

    def edit(self, flag: Flag) -> None:
        value, read = _as_text(self.experiment, flag), partial(_with_setting, self.experiment, flag)
        if flag.kind is bool:
            self.page.set_experiment(read("no" if value == "yes" else "yes"))
        else:
            form = "Write NAME=VALUE, ... " if flag.field == "labels" else ""
            hint = f"{flag.help} {form}Leave it empty for the default."
            self.app.push_screen(Ask(_title(flag), hint, read, self.page.set_experiment, value))


def _title(flag: Flag) -> str:
    return flag.name.replace("-", " ").capitalize()


def _as_text(experiment: Experiment, flag: Flag) -> str:
    value: Any = reduce(getattr, flag.field.split("."), experiment)
    if flag.kind is bool:
        return "yes" if value else "no"
    if flag.field == "set":
        return shlex.join(as_pairs(value))
    if flag.field == "case_ids":
        return ", ".join(value)
    if flag.kind is dict:
        return ", ".join(f"{label}={each}" for label, values in value.items() for each in values)
    return "" if value is None else setting_text(value)


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UserError("A quotation mark is not closed.") from None


def _with_setting(experiment: Experiment, flag: Flag, text: str) -> Experiment:
    settings = experiment.model_dump(exclude_unset=True)
    section, _, name = flag.field.rpartition(".")
    place = settings.setdefault(section, {}) if section else settings
    place.pop(name, None)
    if text and name in ("sample", "max_cases"):  # one replaces the other
        place.pop("max_cases" if name == "sample" else "sample", None)
    if flag.field == "set":
        # The field has one line, so a value that was not touched is kept with its line ends.
        whole = {pair.replace("\n", " ").replace("\t", " "): pair for pair in as_pairs(experiment.set)}
        place[name] = settings_from([whole.get(pair, pair) for pair in _words(text)])
    elif flag.field == "case_ids":
        place[name] = [each.strip() for each in text.split(",") if each.strip()]
    elif text:
        place[name] = labels_of(text.split(",")) if flag.kind is dict else text
    return validated(settings, lambda _: _title(flag))
