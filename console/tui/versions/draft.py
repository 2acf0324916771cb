"""A contender that is being edited: its settings and files as texts, and the rerun that they make."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from bakeoff.core.errors import UserError
from bakeoff.core.text import literal
from bakeoff.engine.analysis.diff.changes import offered_tools
from bakeoff.engine.config.flags import FLAGS
from bakeoff.engine.config.overrides import SIZE_LIMIT, as_text, settings_of
from bakeoff.engine.run.rerun import RerunPlan, plan_rerun, source_of, wrong_cases
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store
from bakeoff.engine.trial.user_code.loading import folder_of, split

_HELP = {flag.name.replace("-", "_"): flag.help for flag in FLAGS}


@dataclass
class Entry:
    """One thing that can be edited."""

    name: str
    kind: Literal["text", "value", "file", "name"]
    """A `value` is one line, such as a number or a model. `name` is the new version's."""
    original: str
    hint: str = ""
    path: Path | None = None
    text: str = field(init=False)

    def __post_init__(self) -> None:
        self.text = self.original

    @property
    def changed(self) -> bool:
        return self.text != self.original

    @property
    def is_plain(self) -> bool:
        """Whether a text box would keep the text as it is: no control characters, and one kind of line end."""
        text, ending = self.text, "\r\n" if "\r\n" in self.text else "\n"
        return literal(text) == text.replace("\r\n", "\n") and ending.join(
            text.splitlines()
        ) == text.removesuffix(ending)

    def read_file(self) -> None:
        if self.path:
            self.text = self.original = _text_of(self.path)

    def write_file(self) -> None:
        if not (self.path and self.changed):
            return
        if _text_of(self.path) != self.original:
            raise UserError(
                f"{self.name} was changed elsewhere meanwhile. Copy your edit, and open this screen again."
            )
        try:
            self.path.write_bytes(self.text.encode(errors="surrogateescape"))
        except OSError as error:
            raise UserError(f"{self.name} could not be written: {error.strerror}.") from error
        self.original = self.text


def _text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise UserError(f"{path} could not be read: {error.strerror}.") from error


@dataclass(frozen=True)
class Draft:
    version: Version
    entries: list[Entry]
    trial: int | None
    case: str | None
    wrong: list[str]
    """The ids of the cases that this version got wrong."""
    cases: int

    @classmethod
    def read(cls, store: Store, run_id: str, label: str, trial: int | None) -> Self:
        run = store.runs.get(run_id)
        run.check_own()
        if run.origin == "import":
            raise UserError(f"Run {run.id} was imported, so it has no agent to edit.")
        version = Version(run, run.contender(label))
        try:
            wrong = wrong_cases(store, run, [version.contender])
        except UserError:  # its score does not say what is wrong
            wrong = []
        case = store.trials.get(trial, events=False).case if trial else None
        return cls(version, _entries(store, version, trial), trial, case, wrong, source_of(store, run).cases)

    def plan(self, store: Store, cases: list[str]) -> RerunPlan:
        """Writes the files that were edited. With no cases, the plan is for all."""
        changed = [each for each in self.entries if each.changed]
        for each in changed:
            each.write_file()
        settings = {each.name: each.text for each in changed if each.kind == "text"}
        settings |= {each.name: each.text.strip() for each in changed if each.kind == "value"}
        name = next((each.text.strip() for each in changed if each.kind == "name"), "")
        run, contender = self.version
        return plan_rerun(
            store, run.id, contenders=[contender.label], settings=settings, cases=cases, name=name or None
        )


def _entries(store: Store, version: Version, trial: int | None) -> list[Entry]:
    """Prompts come first, then files, tools' descriptions and the other settings."""
    contender = version.contender
    tools = {f"tool.{name}": text for name, text in offered_tools(store, version, trial).items()}
    texts, values = list[Entry](), list[Entry]()
    for name, value in settings_of(contender).items():
        if name in contender.options and isinstance(value, str):
            texts.append(Entry(name, "text", value, "An option of the agent."))
        elif name.startswith("tool.") and name not in contender.options:
            tools[name] = as_text(value)
        else:
            hint = "An option of the agent." if name in contender.options else _HELP.get(name, "")
            values.append(Entry(name, "value", as_text(value), hint))
    described = [
        Entry(name, "text", text, "What the model reads about this tool.") for name, text in tools.items()
    ]
    named = Entry("version name", "name", "", "Leave it empty for the next number.")
    return [*texts, *_files(version), *described, *values, named]


def _files(version: Version) -> list[Entry]:
    own = split(version.contender.agent)[0]
    names = dict.fromkeys([*[own] * own.endswith(".py"), *version.contender.files])
    paths = {(folder_of(version.run) / Path(name).expanduser()).resolve(): name for name in names}
    hint = "Your file, as it is now. Running saves your edit to it."
    return [
        Entry(name, "file", _text_of(path), hint, path)
        for path, name in paths.items()
        if path.is_file() and path.stat().st_size <= SIZE_LIMIT
    ]
