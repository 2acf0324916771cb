"""Opening each of bakeoff's own exports as a database."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bakeoff.core.answers.kinds import kind_of
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import COUNTED, Contender, Trial
from bakeoff.engine.importing.ratings import known_measures
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now
from bakeoff.engine.store.marks import PERSON, Mark
from bakeoff.engine.store.transfer import Duplicate, opened_copy, scratch_store

_DATABASE = re.compile(rb"SQLite format 3\0.{52}BAKE", re.DOTALL)
_ARCHIVE = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"run":\s*\{\s*"id":\s*"[^"]*",\s*"created":')
_LINES = re.compile(rb'(\xef\xbb\xbf)?\s*\{"run": ?"[^"]*", ?"case": ?"')


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") if path.is_file() else io.BytesIO() as file:
            return file.read(200)
    except OSError:  # the reader of logs says why
        return b""


def is_export(path: Path) -> bool:
    return any(kind.match(_start(path)) for kind in (_DATABASE, _ARCHIVE, _LINES))


@contextmanager
def opened(path: Path, ours: Store) -> Iterator[tuple[Store, Counter[str]]]:
    """The file's runs. Lines do not say which run they are, so those that `ours` has are only counted, by run."""
    holders = Counter[str]()
    if _DATABASE.match(_start(path)):
        with opened_copy(path) as store:
            yield store, holders
        return
    with scratch_store() as store:
        try:
            with store.connection.transaction(), path.open(encoding="utf-8-sig") as file:
                if _ARCHIVE.match(_start(path)):
                    _add_archive(store, json.load(file))
                else:
                    new = defaultdict[str, list[dict[str, Any]]](list)
                    for line in map(json.loads, filter(str.strip, file)):
                        if holder := ours.imports.holder(_trial(line, "")):
                            holders[holder] += 1
                        else:
                            new[line["run"]].append(line)
                    for name, lines in new.items():
                        _add_lines(store, f"{name} of {path.name}", lines)
        except (Duplicate, ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            raise UserError(
                f"{path} starts like an export of bakeoff, but is cut off, changed or from a newer release. "
                "Export the run again, best with --output FILE.db."
            ) from None
        yield store, holders


def _trial(line: dict[str, Any], run: str) -> Trial:
    own = {name: value for name, value in line.items() if name in Trial.model_fields}
    return Trial.model_validate(own | {"run": run})


def _add_archive(store: Store, archive: dict[str, Any]) -> None:
    stated = Run.model_validate(archive["run"])
    cases = [Case.model_validate(case) for case in archive["cases"]]
    run = store.runs.add(stated, cases)
    store.runs.set_reason(run.id, stated.reason)
    store.scores.declare(run.id, map(Measure.model_validate, archive["measures"]))
    for line in archive["trials"]:
        trial = store.trials.add(_trial(line, run.id)).id
        scores = line["score_details"] | line.get("outranked_scores", {})
        store.scores.add(
            trial, [score for score in map(Score.model_validate, scores.values()) if score.scorer != PERSON]
        )
        for mark in line.get("marks", ()):
            created = str(mark.pop("created"))
            store.marks.record(trial, Mark.model_validate(mark), created)
        store.scores.apply_mark(trial)


def _add_lines(store: Store, name: str, lines: Sequence[dict[str, Any]]) -> None:
    """A line has a trial's result and its scores' values, without steps, reasons or the run's settings."""
    cases = {line["case"]: _case(line) for line in lines}
    contenders = {
        line["contender"]: Contender(label=line["contender"], agent=line["agent"], logged_model=line["model"])
        for line in lines
    }
    values = defaultdict[str, list[float]](list)
    for line in lines:
        for score, value in line["scores"].items():
            values[score] += [] if value is None else [value]
    names = [score for score in values if values[score]]
    plan = Run(
        origin="import",
        created=now(),
        dataset=name,
        primary=lines[0].get("primary")
        or ("correct" if "correct" in names else next(iter(names), "correct")),
        contenders=tuple(contenders.values()),
        experiment=Experiment(datasets=(), repeats=1 + max(line["repeat"] for line in lines)),
        state="done",
    )
    run, known = store.runs.add(plan, list(cases.values())), known_measures(store, [])
    # Which way is better is not in the file, so an unknown score gets a winner only if it is the primary share.
    plain = {score: Measure(name=score, unit="number", better=None) for score in names}
    shares = {
        score: Measure(name=score)
        for score in ("correct", run.primary)
        if all(0 <= v <= 1 for v in values[score])
    }
    measures = [(plain | shares | known)[score] for score in names]
    store.scores.declare(run.id, [*measures, Measure(name="cause", unit="category", better=None)])
    for line in lines:
        trial = store.trials.add(_trial(line, run.id))
        details = {"extracted": line["extracted"]} if line.get("extracted") is not None else {}
        scores = [
            Score(name=score, value=value, scorer="import", details=details if score == "correct" else {})
            for score, value in line["scores"].items()
            if value is not None
        ]
        scores += [Score(name="cause", label=line["cause"], scorer="import")] * bool(line.get("cause"))
        right = {"right": True, "wrong": False}.get(line.get("mark") or "")
        # The value of a marked trial is the person's, and the scorer's is not in the file.
        scores = [score for score in scores if right is None or score.name not in ("correct", run.primary)]
        store.scores.add(trial.id, scores if trial.status in COUNTED else [])
        if mark := Mark(right=right, note=line.get("note") or ""):
            store.scores.mark(trial.id, mark)


def _case(line: dict[str, Any]) -> Case:
    prompt, expected = line["prompt"], line["expected"]
    kind = kind_of(expected or "", prompt)
    return Case(id=line["case"], prompt=prompt, expected=expected, answer_type=kind, labels=line["labels"])
