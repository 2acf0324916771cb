"""A run as a folder: the reports, each case with its rubric, and each trial's messages, calls and files."""

import json
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.events import ModelCalled, ModelReplied, Prompted, Said, SpanStarted, ToolReturned
from bakeoff.core.experiment import Run
from bakeoff.core.family import family_of
from bakeoff.core.record import fingerprint
from bakeoff.core.transcript import message_of, prompt_of, tool_uses
from bakeoff.core.trial import Trial
from bakeoff.engine.export import export
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import to_json
from bakeoff.engine.store.filters import Filter

_DEVICES = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)


def write_folder(store: Store, run: Run, folder: Path) -> None:
    """The files appear only once all are written. Nothing is overwritten."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} is there already and is not an empty folder. Name a new one.")
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".bakeoff-", dir=folder.resolve().parent) as draft:
            _write(store, run, Path(draft))
            folder.mkdir(exist_ok=True)
            for entry in Path(draft).iterdir():
                shutil.move(entry, folder)
    except OSError as error:
        raise UserError(f"{folder} could not be written: {error.strerror}. Name another place.") from error


def _write(store: Store, run: Run, root: Path) -> None:
    for format in ("md", "html", "json"):
        with (root / f"report.{format}").open("w", encoding="utf-8", errors="replace", newline="") as out:
            export(store, run, format, out)
    names = _SafeFiles(root / "cases")
    cases = {case.id: case for case in store.runs.cases(run.id)}
    for case in cases.values():
        for name, text in _case_files(case):
            names.put([case.id, name], text)
    for trial in map(store.trials.get, store.trials.ids(Filter(runs=(run.id,)))):
        repeat = [f"repeat-{trial.repeat + 1}"] if run.experiment.repeats > 1 else []
        place = [trial.case, "trials", trial.contender, *repeat]
        for name, text in _trial_files(store, trial):
            names.put([*place, name], text)
        case = cases[trial.case]
        for path, text in family.export_files(case, trial) if (family := family_of(case)) else ():
            names.put([*place, *path.split("/")], text)


def _case_files(case: Case) -> Iterator[tuple[str, str]]:
    yield family.prompt_file if (family := family_of(case)) else "prompt.md", case.text(case) + "\n"
    yield "case.json", _json(case)
    yield from ((f"{name}.json", _json(made)) for name, made in case.prepared.items())


def _trial_files(store: Store, trial: Trial) -> Iterator[tuple[str, str]]:
    by_seq = {event.seq: event for event in trial.events}
    openings = []
    for event in trial.events:
        if isinstance(event, ModelCalled) and event.extends is None:
            prompt, tools = prompt_of(event, by_seq)
            openings.append({"seq": event.seq, "actor": event.actor, "messages": prompt, "tools": tools})
    messages = [
        {"seq": event.seq, "time": event.time, "actor": event.actor, **message_of(event, by_seq).model_dump()}
        for event in trial.events
        if isinstance(event, Prompted | Said | SpanStarted | ModelReplied | ToolReturned)
    ]
    calls = [
        {
            "seq": use.called.seq,
            "actor": use.called.actor,
            **use.called.call.model_dump(include={"name", "arguments"}),
        }
        | (use.returned.model_dump(include={"text", "failed", "seconds"}) if use.returned else {})
        for use in tool_uses(trial.events)
    ]
    yield "prompts.json", _json(openings)
    yield "messages.json", _json(messages)
    yield "tool_calls.json", _json(calls)
    figures = trial.model_dump(exclude={"events", "evidence"})
    yield "metrics.json", _json(figures | {"scores": store.scores.of(trial.id)})
    yield "evidence.json", _json(trial.evidence)


def _json(value: object) -> str:
    return json.dumps(json.loads(to_json(value)), indent=2) + "\n"


class _SafeFiles:
    """Models and datasets choose these names, so each is made safe on any system, and stays distinct."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._owners: dict[tuple[Path, str], str] = {}

    def put(self, parts: list[str], text: str) -> None:
        path = self._root
        for part in parts:
            path /= self._safe(path, part)
        # A path too long for the system is left out: its text is in evidence.json.
        if len(str(path).encode()) < 1000:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", errors="replace", newline="")

    def _safe(self, parent: Path, part: str) -> str:
        name = re.sub(r"[^\w.+@ -]|^[- ]|[. ]$", "_", unicodedata.normalize("NFC", part))[:60] or "_"
        # git would obey a .git that a model wrote.
        name = f"_{name}" if _DEVICES.match(name) or name.lower() == ".git" else name
        if self._owners.setdefault((parent, name.casefold()), part) != part:
            return f"{fingerprint(part)[:8]}-{name}"
        return name
