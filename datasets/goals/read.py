"""Goals as a dataset: one Markdown file, a folder of them, or the bundled ones."""

from collections.abc import Sequence
from pathlib import Path

from bakeoff.core.case import Case, Dataset
from bakeoff.core.decoding import MEGABYTE, decode, read_bytes
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.orders import FINAL_CHECK
from bakeoff.core.record import fingerprint
from bakeoff.core.rubric import RUBRIC
from bakeoff.datasets.goals import prose
from bakeoff.datasets.goals.document import (
    MOST_FILES,
    Document,
    expected_files,
    hidden_checks,
    own_rubric,
    read_document,
    starting_files,
)
from bakeoff.tools.workspace.records import WORKSPACE, Goal, is_python_test

ENDINGS = (".md", ".markdown")
MOST_LINES = 20_000
LONGEST_PROMPT = 100_000
VERIFICATION = "Work in your workspace. " + FINAL_CHECK.format(
    "in this order: list the workspace, read the files you made, run your code or its tests. "
    "Then report what you found"
)


def goal_files(folder: Path) -> list[Path]:
    """The Markdown files in a folder, except its README."""
    found = (path for path in folder.glob("[!.]*") if path.suffix.lower() in ENDINGS and path.is_file())
    return sorted(path for path in found if path.stem.lower() != "readme")


def read_path(name: str, selection: Selection) -> Dataset:
    """The goal in a Markdown file, or those in a folder."""
    path = Path(name)
    if path.is_dir():
        return read_goals(path.resolve().name, goal_files(path), selection.encoding)
    return read_goals(path.stem, [path], selection.encoding)


def read_goals(name: str, paths: Sequence[Path], encoding: str | None = None) -> Dataset:
    stems = [path.stem for path in paths]
    read = [_read(path, path.stem if stems.count(path.stem) == 1 else path.name, encoding) for path in paths]
    return Dataset(
        name=name,
        cases=[case for case, _ in read],
        scorers=(WORKSPACE, RUBRIC),
        remarks=tuple(remark for _, remarks in read for remark in remarks),
    )


def bundled(selection: Selection) -> Dataset:
    dataset = read_goals("goals", goal_files(Path(__file__).parent / "bundled"))
    # The files are numbered to keep them in order of size.
    cases = [case.model_copy(update={"id": case.id.partition("-")[2]}) for case in dataset.cases]
    remarks = ("These are the bundled goals. For the folder of that name, write: ./goals",)
    return dataset.model_copy(update={"cases": cases, "remarks": remarks * Path("goals").is_dir()})


def _read(path: Path, id: str, encoding: str | None) -> tuple[Case, list[str]]:
    decoded = decode(read_bytes(path, MEGABYTE), str(path), encoding)
    if decoded.text.count("\n") > MOST_LINES:
        raise UserError(f"{path} has more than {MOST_LINES:,} lines. Split the goal.")
    document = read_document(decoded.text, str(path))
    if len(document.prompt) > LONGEST_PROMPT:
        raise UserError(
            f"{path} tells the agent more than {LONGEST_PROMPT:,} characters. Move some to '## Starting files'."
        )
    if not document.sections.get("goal"):
        raise UserError(f"{path} has no goal. Write what is to be done, above any checks and rubric.")
    goal, rubric = _goal(document), own_rubric(document)
    if len(goal.files) > MOST_FILES:
        raise UserError(f"{path} names more than {MOST_FILES} files. Split the goal.")
    start = f"\n\nThe workspace starts with: {', '.join(goal.starting)}." if goal.starting else ""
    settings = goal.model_dump(mode="json", exclude_defaults=True)
    case = Case(
        id=id,
        prompt=document.prompt + start,
        answer_type="text",
        instructions=VERIFICATION,
        labels=document.labels,
        environment={WORKSPACE: settings},
        prepared={RUBRIC: rubric[0].model_dump(mode="json")} if rubric else {},
        # The id covers the checks, so that runs with different checks are never paired.
        task_id=fingerprint(document.prompt, settings),
    )
    remarks = [f"{id}: {goal.summary}"]
    if rubric and round(rubric[1], 2) != 100:
        remarks.append(f"{id}: the rubric's points add up to {rubric[1]:g}, and are scaled to 100.")
    if decoded.guessed or encoding:
        remarks.append(f"{id}: {decoded.remark()}")
    return case, remarks


def _goal(document: Document) -> Goal:
    text, listed = document.sections["goal"], expected_files(document)
    starting = starting_files(document)
    files, unsure = (listed, ()) if listed else prose.named_files(text)
    wants_tests = any(map(is_python_test, [*files, *starting])) or (not listed and prose.wants_tests(text))
    checks = hidden_checks(document)
    return Goal(
        starting=starting,
        files=files,
        inferred=not listed,
        unsure=tuple(name for name in unsure if name not in starting),
        wants_tests=wants_tests,
        wants_program=wants_tests and not (files or starting or checks) and prose.wants_program(text),
        checks=checks,
        keywords=prose.keywords(text),
    )
