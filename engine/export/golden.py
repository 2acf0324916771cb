"""Saving a good trial as a golden case: a line of a JSON Lines file that loads as a dataset."""

import json
import os
import shutil
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from bakeoff.core.answers.extraction import extract
from bakeoff.core.answers.kinds import kind_of
from bakeoff.core.answers.marks import without_thinking
from bakeoff.core.case import Case
from bakeoff.core.decoding import decode, read_bytes
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run, Selection
from bakeoff.core.folders import cache_folder
from bakeoff.core.orders import LAST_LINE, without
from bakeoff.core.record import fingerprint
from bakeoff.core.registry import optional_environments
from bakeoff.core.score import Measure
from bakeoff.core.secrets import redact
from bakeoff.core.text import encodable, plural
from bakeoff.core.transcript import tool_uses
from bakeoff.datasets.load import load
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.scoring.trajectory import shows_calls
from bakeoff.scoring.turns import PlayedTurn, played_turns

Line = dict[str, Any]


class Saved(NamedTuple):
    path: Path
    added: list[str]
    """The ids of the new cases in the file."""
    known: list[str]
    """The ids of the cases that the file already had."""
    flags: list[str]
    """The flags that a run of the file needs, so that the agent has the tools of the reference calls."""

    @property
    def sentence(self) -> str:
        if not self.added:
            return f"{self.path} already has {plural(len(self.known), 'such case')}, so nothing was added."
        known = f" It already had {len(self.known):,}." if self.known else ""
        flags = f" Run it with {' '.join(self.flags)}." if self.flags else ""
        return f"Saved {plural(len(self.added), 'golden case')} to {self.path}.{known}{flags}"


def best_trials(store: Store, run: Run, cases: Sequence[str], contender: str | None) -> list[int]:
    """Each case's best-scored answer, the earliest of equals. Without `cases`, only those that scored 1."""
    measure = store.scores.measures(run.id).get(run.primary) or Measure(name=run.primary)
    sign = -1 if measure.better == "lower" else 1
    rows = store.trials.rows(Filter(runs=(run.id,), contender=contender, statuses=("ok",)))
    ranked = sorted(rows, key=lambda row: (row.score is not None, sign * (row.score or 0), -row.id))
    best = {row.case: row for row in ranked}
    for case in cases:
        if store.runs.case(run.id, case).id not in best:
            raise UserError(f"No trial of case {case} has an answer. See why with: bakeoff show {run.id}")
    full = (case for case, row in best.items() if row.score == 1 and (measure.unit, sign) == ("share", 1))
    if not (chosen := {best[case].id for case in cases or full}):
        raise UserError(f"No trial of {run.id} has full marks in {run.primary}. Choose cases with --case ID.")
    return sorted(chosen)


def save_golden(store: Store, trials: Sequence[int], path: Path | None = None) -> Saved:
    """Saves all the trials or none. A case whose prompts are already in the file is not added again."""
    path = path or Path(os.environ.get("BAKEOFF_GOLDEN", "").strip() or "golden.jsonl")
    path = Path(os.path.expanduser(path))
    if path.suffix.lower() not in (".jsonl", ".ndjson"):
        raise UserError(f"Golden cases are saved as JSON Lines. Name a file that ends in .jsonl, not {path}.")
    made = [_golden(store, trial) for trial in trials]
    try:
        real = path.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        draft = real.with_name(f".{os.getpid()}.{real.name}")
        with FileLock(cache_folder() / "locks" / f"{fingerprint(str(real))}.lock"):
            try:
                added, known = _append(path, draft, [line for line, _ in made])
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"{path} could not be written: {error.strerror}. Name another file.") from None
    return Saved(path, added, known, list(dict.fromkeys(flag for _, flags in made for flag in flags)))


def _golden(store: Store, trial_id: int) -> tuple[Line, list[str]]:
    trial = store.trials.get(trial_id)
    case, correct = store.runs.case(trial.run, trial.case), store.scores.of(trial_id).get("correct")
    refusal = f"{trial.contender}'s trial of case {case.id} cannot be a golden case"
    if trial.status != "ok" or trial.answer is None:
        raise UserError(f"{refusal}: it has no answer ({trial.status}). Choose one that has.")
    if correct and correct.value == 0:
        raise UserError(f"{refusal}: its answer is wrong. Choose a right one.")
    if environments := [name for name, settings in case.environment.items() if settings.keys() - {"path"}]:
        raise UserError(
            f"{refusal}: a line cannot hold its environment '{environments[0]}'. Keep using its dataset."
        )
    turns = [_turn(case, played, shows_calls(trial)) for played in played_turns(case, trial)]
    line = {"id": case.id, **({"turns": turns} if case.followups else turns[0])}
    if case.tolerance is not None:
        line["tolerance"] = case.tolerance
    if redact(text := _written(line)) != text:
        raise UserError(f"{refusal}: it holds a secret from the environment. Write the case by hand.")
    tools = [":".join([name, *map(str, settings.values())]) for name, settings in case.environment.items()]
    tools += store.runs.get(trial.run).experiment.tools
    return line, [f"--tool {tool}" for tool in tools if tool not in optional_environments()]


def _turn(case: Case, played: PlayedTurn, calls_known: bool) -> Line:
    turn = played.turn
    # Loading a dataset adds the instruction on the answer's form again. Any other instructions are part of the task.
    prompt = "\n\n".join(filter(None, [turn.prompt, without(LAST_LINE, case.instructions)]))
    line: Line = {"prompt": prompt, "answer": turn.expected or _answer(played.answer or "")}
    if turn.alternatives:
        line["answer"] = [*turn.references]
    if turn.expected and turn.answer_type != kind_of(turn.expected, prompt):
        line["answer_type"] = turn.answer_type
    if turn.checks:
        line["checks"] = [check.model_dump(exclude_defaults=True) for check in turn.checks]
        line["answer"] = turn.expected  # the checks say what is right, not this one reply
    if calls_known:
        uses = tool_uses(played.events)
        ran = (use.called.call for use in uses if not (use.returned and use.returned.failed))
        line["reference_trajectory"] = [{"tool_name": c.name, "tool_input": c.arguments} for c in ran]
    return line


def _answer(reply: str) -> str:
    found = extract(reply, "text")
    return found.text if found and found.rule == "answer line" else without_thinking(reply).strip()


def _written(line: Line) -> str:
    return encodable(json.dumps(line, ensure_ascii=False)) + "\n"


def _append(path: Path, draft: Path, lines: list[Line]) -> tuple[list[str], list[str]]:
    """Replaces the file only after checking that the new version loads. Returns the added and known ids."""
    before = _content(path)
    old = load(Selection(datasets=(str(path.absolute()),))).cases if before.strip() else []
    taken = {case.id for case in old}
    for line in lines:
        names = (line["id"] if copy == 1 else f"{line['id']}-{copy}" for copy in count(1))
        line["id"] = next(name for name in names if name not in taken)
        taken.add(line["id"])
    ids = {_asked(case): case.id for case in reversed(old)}
    added, known = [], []
    for line, case in zip(lines, _loaded(path, draft, before, lines)[len(old) :], strict=True):
        if _asked(case) in ids:
            known.append(ids[_asked(case)])
        else:
            ids[_asked(case)] = case.id
            added.append(line)
    if added:
        _loaded(path, draft, before, added)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())
    return [line["id"] for line in added], known


def _content(path: Path) -> str:
    found = decode(read_bytes(path), str(path)) if path.exists() else None
    if found and found.guessed:
        raise UserError(f"{path} is not UTF-8, so adding to it could corrupt its text. Save it as UTF-8.")
    text = found.text.rstrip() if found else ""
    if text and not all(line.strip()[:1] in ("{", "#", "/", "") for line in text.split("\n")):
        raise UserError(f"{path} is not JSON Lines, with a case on each line. Name another file.")
    return f"{text}\n" if text else ""


def _loaded(path: Path, draft: Path, before: str, lines: Sequence[Line]) -> list[Case]:
    draft.write_text(before + "".join(map(_written, lines)), encoding="utf-8", newline="")
    try:
        return load(Selection(datasets=(str(draft),))).cases
    except UserError as error:
        cause = str(error).replace(str(draft), str(path))
        raise UserError(f"Nothing was saved, because {path} would no longer load. {cause}") from None


def _asked(case: Case) -> tuple[str, ...]:
    return tuple(turn.prompt for turn in case.turns)
