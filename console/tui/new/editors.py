"""How each setting of an experiment is shown and changed, on the New screen and when a stored run is scored."""

from __future__ import annotations

import ast
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Ask, Checklist, Choose, FileDialog, required
from bakeoff.core.decoding import MEGABYTE, read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.model import setting_text
from bakeoff.core.registry import entries
from bakeoff.core.score import score_words
from bakeoff.core.text import one_line
from bakeoff.engine.config.flags import FLAGS, Flag
from bakeoff.engine.config.overrides import as_pairs, settings_from
from bakeoff.engine.config.settings import labels_of, validated
from bakeoff.engine.config.sweep import joined_values, same_setting, varied_from

if TYPE_CHECKING:
    from bakeoff.console.tui.page import Page
    from bakeoff.core.case import Dataset

FLAG = {flag.name: flag for flag in FLAGS}
_NAMES = {
    "tool": "tools",
    "mcp-config": "MCP servers",
    "scorer": "scorers",
    "primary": "primary score",
    "trace": "tracing",
    "prompt-field": "prompt column",
    "answer-field": "answer column",
    "id-field": "id column",
}
_UNSET = {
    **dict.fromkeys(
        ("temperature", "thinking", "top-p", "top-k", "judge-context", "judge-thinking"), "the model's"
    ),
    **dict.fromkeys(("tool", "scorer", "primary", "cluster-by"), "the dataset's"),
    **dict.fromkeys(("prompt-field", "answer-field", "id-field", "encoding", "python"), "detected"),
    **dict.fromkeys(("max-tokens", "context", "concurrency", "judge-max-tokens"), "default"),
    **dict.fromkeys(("sample", "max-cases", "case"), "all cases"),
    "against": "all pairs",
    **dict.fromkeys(("set", "vary"), "nothing"),
    "label": "any",
    "sample-rate": "every call",
    "embedder": "local",
    "simulator": "rules",
    "trace": "off",
}
_CHOICES = {
    "thinking": [
        ("", "the model's", "In Ollama, on if the model can think."),
        ("on", "on", "Thinks before it answers."),
        ("off", "off", "Answers at once."),
        ("on, off", "on and off", "Compares the two."),
        *((level, level, "For models that have levels.") for level in ("low", "medium", "high")),
    ],
    "judge-thinking": [
        ("", "the model's", "In Ollama, on if the model can think."),
        ("on", "on", "Thinks before each verdict."),
        ("off", "off", "Judges far sooner."),
        *((level, level, "For models that have levels.") for level in ("low", "medium", "high")),
    ],
    "isolation": [
        ("trial", "trial", "Your code starts afresh for every trial."),
        ("run", "run", "What one trial changes is there in the next."),
    ],
}
_TRACING = [
    ("otlp", "otlp", "To OTEL_EXPORTER_OTLP_ENDPOINT."),
    ("langfuse", "langfuse", "With LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY."),
    ("langsmith", "langsmith", "With LANGSMITH_API_KEY."),
]


def name_of(flag: Flag) -> str:
    return _NAMES.get(flag.name, flag.name.replace("-", " "))


def unset_text(flag: Flag) -> str:
    """What a setting shows while it has no value."""
    return _UNSET.get(flag.name, "none")


def _title(flag: Flag) -> str:
    return name_of(flag)[0].upper() + name_of(flag)[1:]


def as_text(experiment: Experiment, flag: Flag) -> str:
    value: Any = reduce(getattr, flag.field.split("."), experiment)
    if flag.kind is bool:
        return "yes" if value else "no"
    if flag.field == "set":
        return shlex.join(as_pairs(value))
    if flag.field == "vary":
        return " ".join(f"{name}={joined_values(levels)}" for name, levels in value.items())
    if varied := _varied_name(experiment, flag):
        return ", ".join(experiment.vary[varied])
    if flag.kind is list:
        return ", ".join(value)
    if flag.kind is dict:
        return ", ".join(f"{label}={each}" for label, values in value.items() for each in values)
    return "" if value is None else setting_text(value)


def _varied_name(experiment: Experiment, flag: Flag) -> str | None:
    return next(
        (name for name in experiment.vary if "." in flag.field and same_setting(name, flag.field)), None
    )


def _varied(experiment: Experiment, pairs: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Values are shown by their short names, so a name that is typed back keeps the value that it stood for."""
    return {
        name: {key: experiment.vary.get(name, {}).get(str(text), text) for key, text in levels.items()}
        for name, levels in varied_from(pairs).items()
    }


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UserError("A quotation mark is not closed.") from None


def with_setting(experiment: Experiment, flag: Flag, text: str) -> Experiment:
    settings = experiment.model_dump(exclude_unset=True)
    section, _, name = flag.field.rpartition(".")
    place = settings.setdefault(section, {}) if section else settings
    place.pop(name, None)
    if text and name in ("sample", "max_cases"):  # one replaces the other
        place.pop("max_cases" if name == "sample" else "sample", None)
    if varied := _varied_name(experiment, flag):
        del settings["vary"][varied]
    # Without a space, 0,7 and 32,768 are more likely one number than two.
    if section and "," in text and not re.fullmatch(r"\d+,\d+", text):
        pair = f"{flag.name.replace('-', '_')}={text}"
        for each in text.split(","):
            with_setting(experiment, flag, each.strip())  # refuses a value that the setting cannot take
        settings["vary"] = settings.get("vary", {}) | _varied(experiment, [pair])
    elif flag.field == "vary":
        place[name] = _varied(experiment, re.split(r"\s+(?=[\w.-]+=)", text) if text else [])
    elif flag.field == "set":
        # The field has one line, so a value that was not touched is kept with its line ends.
        whole = {pair.replace("\n", " ").replace("\t", " "): pair for pair in as_pairs(experiment.set)}
        place[name] = settings_from([whole.get(pair, pair) for pair in split_words(text)])
    elif flag.kind is list:
        place[name] = [each.strip() for each in text.split(",") if each.strip()]
    elif text:
        place[name] = labels_of(text.split(",")) if flag.kind is dict else text
    return validated(settings, lambda _: _title(flag))


@dataclass(frozen=True)
class Editor:
    """Asks for a new value of one setting, and gives `then` the experiment with it."""

    page: Page
    experiment: Experiment
    flag: Flag
    then: Callable[[Experiment], object]
    dataset: Dataset | None = None

    def open(self) -> None:
        name, value = self.flag.name, as_text(self.experiment, self.flag)
        if self.flag.kind is bool:
            self._set("no" if value == "yes" else "yes")
        elif name in _CHOICES:
            self.page.app.push_screen(Choose(_title(self.flag), _CHOICES[name], self._set, value))
        elif self.flag.metavar == "MODEL" and name != "embedder":
            self._model()
        elif name in ("prompt-field", "answer-field", "id-field"):
            self.page.attempt(self._column, "editor")
        elif name == "primary":
            self.page.attempt(self._primary, "editor")
        elif name == "case":
            self.page.attempt(self._cases, "editor")
        elif name == "mcp-config":
            self._servers()
        elif name in ("tool", "scorer", "trace"):
            self._several(getattr(self.experiment, self.flag.field))
        else:
            self._type()

    def _set(self, text: str) -> None:
        self.then(with_setting(self.experiment, self.flag, text))

    def _type(self) -> None:
        form = "Write NAME=VALUE, ... " if self.flag.field == "labels" else ""
        if "." in self.flag.field:
            form = "To compare several values, write them as A, B. "
        elif self.flag.field == "vary":
            form = "Any option of an agent too: temperature=0,0.7 prompt=@short.md,@careful.md. "
        elif self.flag.field == "against":
            form = "Write its name, or what tells it from the others: react,careful,temperature=0. "
        hint = f"{self.flag.help} {form}Leave it empty for the default."
        read, value = partial(with_setting, self.experiment, self.flag), as_text(self.experiment, self.flag)
        self.page.app.push_screen(Ask(_title(self.flag), hint, read, self.then, value))

    def _choose(
        self, options: Sequence[tuple[str, str, str]], other: str, ask: Callable[[], None] | None = None
    ) -> None:
        """Offers no value, then `options`, then a last row that asks for any other value."""

        def choose(value: str | None) -> None:
            if value is None:
                (ask or self._type)()
            else:
                self._set(value)

        rows: list[tuple[str | None, str, str]] = [
            ("", unset_text(self.flag), ""),
            *options,
            (None, other, ""),
        ]
        self.page.app.push_screen(
            Choose(_title(self.flag), rows, choose, as_text(self.experiment, self.flag))
        )

    def _model(self) -> None:
        used = self.experiment.models
        found = self.page.app_state.models
        self._choose(
            [(ref, ref, "also used by a contender" * (ref in used)) for ref in found], "Name a model…"
        )

    def _servers(self) -> None:
        hint = "A JSON file with mcpServers. The servers' tools are offered in every case."

        def ask() -> None:
            self.page.app.push_screen(FileDialog("MCP servers", hint, self._set, ".json"))

        if current := self.experiment.mcp_config:
            self._choose([(current, current, "")], "Another file…", ask)
        else:
            ask()

    async def _column(self) -> None:
        from bakeoff.datasets.load import column_samples

        samples = await in_thread(lambda: column_samples(self.experiment))
        options = [
            (name, one_line(name, 24), " | ".join(one_line(text, 40) for text in texts))
            for name, texts in samples.items()
        ]
        none = {"answer-field": "The cases have no reference answers.", "id-field": "Number the cases."}
        options += [("none", "none", none[self.flag.name])] if self.flag.name in none else []
        self._choose(options, "Type it…")

    async def _cases(self) -> None:
        from bakeoff.datasets.load import load

        def done(ids: list[str]) -> None:
            self.then(validated(self.experiment.model_dump(exclude_unset=True) | {"case_ids": ids}))

        whole = self.experiment.model_copy(update={"case_ids": ()})
        cases = (await in_thread(lambda: load(whole))).cases
        prompts = dict.fromkeys(self.experiment.case_ids, "") | {case.id: case.prompt for case in cases}
        options = [(name, one_line(name, 24), one_line(text, 120)) for name, text in prompts.items()]
        typing = ("Type ids…", "With none marked, all cases run", lambda _: self._type())
        self.page.app.push_screen(Checklist("Cases", options, self.experiment.case_ids, done, [typing]))

    async def _primary(self) -> None:
        if (dataset := self.dataset) is None:
            raise UserError("The scores depend on the cases, which have not been read.")

        def options() -> list[tuple[str, str, str]]:
            from bakeoff.engine.grading.setup import scoring_of

            measures = scoring_of(self.experiment, dataset, Path.cwd())[0].measures.values()
            return [(each.name, score_words(each.name), each.summary) for each in measures if each.better]

        self._choose(await in_thread(options), "Type it…")

    def _several(self, chosen: Sequence[str]) -> None:
        def done(refs: list[str]) -> None:
            self.then(validated(self.experiment.model_dump(exclude_unset=True) | {self.flag.field: refs}))

        def add(refs: list[str], ask: Callable[[Callable[[str], None]], None]) -> None:
            ask(lambda ref: self._several(list(dict.fromkeys([*refs, ref]))))

        options, more = _TRACING, []
        if self.flag.name == "tool":
            known = [each for each in entries("tool").values() if not each.traits & {"path", "of_cases"}]
            options = [(each.name, each.name, each.summary) for each in known]
            more = [("Your own…", "A Python file of functions", self._own_tools)]
            more += [("Documents…", "Search in a folder or a file of yours", self._documents)]
        elif self.flag.name == "scorer":
            given = self.dataset.scorers if self.dataset else ()
            known = [
                each for each in entries("scorer").values() if each.name in chosen or each.name not in given
            ]
            options = [(each.name, each.name.replace("_", " "), each.summary) for each in known]
            more = [("Your own…", "A function in a Python file", self._own_scorer)]
        own = [(ref, ref, "") for ref in chosen if ref not in {option[0] for option in options}]
        adders = [(name, remark, partial(add, ask=ask)) for name, remark, ask in more]
        self.page.app.push_screen(Checklist(_title(self.flag), [*own, *options], chosen, done, adders))

    def _own_tools(self, then: Callable[[str], None]) -> None:
        hint = "Choose a Python file for all its tools, or type FILE.py:NAME for one."
        self.page.app.push_screen(FileDialog("Your own tools", hint, then, ".py"))

    def _documents(self, then: Callable[[str], None]) -> None:
        hint = "Agents can search and read these. ./ is the whole folder."
        self.page.app.push_screen(
            FileDialog("Documents", hint, lambda path: then(f"documents:{path}"), folders=True)
        )

    def _own_scorer(self, then: Callable[[str], None]) -> None:
        async def choose(ref: str) -> None:
            found = await in_thread(lambda: _definitions(ref)) if ref.endswith(".py") else [(ref, ref, "")]
            if len(found) == 1:
                then(found[0][0])
            elif found:
                self.page.app.push_screen(Choose(f"Which scorer of {ref}?", found, then))
            else:
                hint = f"{ref} defines no function or class. Name what it imports, as FILE.py:NAME."
                self.page.app.push_screen(Ask("Your own scorer", hint, required("a name"), then, f"{ref}:"))

        hint = "Choose a Python file, or type FILE.py:NAME."
        self.page.app.push_screen(
            FileDialog("Your own scorer", hint, lambda ref: self.page.attempt(partial(choose, ref)), ".py")
        )


def _definitions(file: str) -> list[tuple[str, str, str]]:
    """The public functions and classes of a Python file, as options. The file is not run."""
    try:
        module = ast.parse(read_text(Path(file).expanduser(), 10 * MEGABYTE))
    except SyntaxError as error:
        raise UserError(f"{file} is not valid Python: {error.msg}, on line {error.lineno}.") from None
    return [
        (f"{file}:{node.name}", node.name, one_line(ast.get_docstring(node) or ""))
        for node in module.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.name[0] != "_"
    ]
