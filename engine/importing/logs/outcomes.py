"""Matching the user's outcome files to logs. An outcome that could belong to two logs is refused."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.text import encodable, one_line, plural
from bakeoff.datasets.logs.outcomes import Outcome, read_outcomes
from bakeoff.datasets.names import plain
from bakeoff.engine.importing.logs.buffer import BufferedLog

_SYSTEMS = ("openhands", "swe-agent", "mini-swe-agent", "live-swe-agent", "metagpt")


class OutcomeFile(NamedTuple):
    path: Path
    contender: str | None
    outcomes: list[Outcome]


def outcome_file(given: str) -> OutcomeFile:
    """Read the file of an `--outcomes FILE` or `--outcomes CONTENDER=FILE`."""
    is_path = os.path.exists(given) or "=" not in given
    contender, path = ("", given) if is_path else given.split("=", 1)
    file = Path(path).expanduser()
    return OutcomeFile(file, contender or None, read_outcomes(file))


def attach(files: Sequence[OutcomeFile], items: Sequence[BufferedLog]) -> list[str]:
    """Set each log's outcome from the files. Returns remarks for the user."""
    remarks, overruled = [], 0
    for file in files:
        matches = _matches(file, _logs_addressed(file, items))
        _refuse_other_systems_file(file, [item for item, _ in matches])
        if not matches:
            wanted = next((each.task or each.file for each in file.outcomes), "")
            remarks.append(
                f"{file.path.name} is about none of these logs: it names tasks such as '{one_line(wanted, 60)}', "
                f"and they are of tasks such as '{one_line(items[0].case.id, 60)}' by {items[0].contender.label}."
            )
        for item, solved in matches:
            if item.given and item.outcome != solved:
                raise UserError(
                    f"{' and '.join(dict.fromkeys([item.outcome_source, file.path.name]))} would make task "
                    f"'{one_line(item.case.id, 60)}' of {item.contender.label} both solved and not solved. "
                    "Give one outcome for it."
                )
            overruled += item.outcome not in (None, solved)
            item.outcome, item.outcome_source, item.given = solved, encodable(file.path.name), True
    if overruled:
        remarks.append(
            f"In {plural(overruled, 'log')}, the outcome given replaces the opposite one that it states."
        )
    return remarks


def _logs_addressed(file: OutcomeFile, items: Sequence[BufferedLog]) -> Sequence[BufferedLog]:
    """The logs that a file is for. SWE-bench names reports `SYSTEM.RUN.json`, so the name can tell."""
    labels = list(dict.fromkeys(item.contender.label for item in items))
    if file.contender is not None:
        if file.contender not in labels:
            raise UserError(
                f"--outcomes names '{file.contender}', which is no contender of these logs."
                f"{suggest(file.contender, labels)} They have: {', '.join(labels)}."
            )
        return [item for item in items if item.contender.label == file.contender]
    named = [label for label in labels if plain(label) in _name_parts(file)]
    if len(named) != 1 or any(each.contender for each in file.outcomes):
        return items
    return [item for item in items if item.contender.label == named[0]]


def _name_parts(file: OutcomeFile) -> set[str]:
    return {plain(part) for part in file.path.stem.split(".")}


def _refuse_other_systems_file(file: OutcomeFile, matched: Sequence[BufferedLog]) -> None:
    parts = _name_parts(file)
    named = [system for system in _SYSTEMS if plain(system) in parts]
    if not named or file.contender or any(each.contender or each.file for each in file.outcomes):
        return
    for contender in (item.contender for item in matched):
        if not parts & {plain(contender.label), plain(contender.agent)}:
            raise UserError(
                f"By its name, {file.path} has the outcomes of {named[0]}, but the logs are of {contender.label}. "
                f"Give their own outcomes, or if these are, say so with --outcomes {contender.label}={file.path}"
            )


def _matches(file: OutcomeFile, items: Sequence[BufferedLog]) -> list[tuple[BufferedLog, bool]]:
    index: defaultdict[tuple[str, str], list[BufferedLog]] = defaultdict(list)
    for item in items:
        index["task", item.case.id].append(item)
        index["file", item.path.name].append(item)
    matches, unnamed = [], set()
    for outcome in file.outcomes:
        parts = PurePosixPath(outcome.file.replace("\\", "/")).parts
        found = index["task", outcome.task] if outcome.task else index["file", "".join(parts[-1:])]
        found = [item for item in found if _is_about(outcome, parts, item)]
        if not outcome.contender and not outcome.file:
            unnamed |= {item.contender.label for item in found}
        if len(unnamed) > 1:
            raise UserError(
                f"{file.path} does not say whether its outcomes are of {' or '.join(sorted(unnamed))}. "
                f"Say so with --outcomes CONTENDER={file.path}, or import each system by itself."
            )
        if len(found) > 1:
            raise UserError(
                f"{file.path} has one outcome for '{one_line(outcome.task or outcome.file, 60)}', but there are "
                f"{len(found):,} logs of it (one is in {found[0].path}). "
                "Tell them apart in a column 'file' or 'repeat', or import each with its own outcomes and one --tag."
            )
        matches += [(item, outcome.solved) for item in found]
    return matches


def _is_about(outcome: Outcome, parts: tuple[str, ...], item: BufferedLog) -> bool:
    names = (plain(item.contender.label), plain(item.contender.agent))
    return (
        (not outcome.contender or plain(outcome.contender) in names)
        and (not parts or Path(os.path.abspath(item.path)).parts[-len(parts) :] == parts)
        and (not outcome.repeat or outcome.repeat == str(item.repeat))
    )
