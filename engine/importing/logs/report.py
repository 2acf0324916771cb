"""What an import did. `import --json` prints these fields: add fields, but never change one."""

from collections.abc import Callable

from bakeoff.core.record import Record
from bakeoff.core.text import plural

Progress = Callable[[str, int, int], None]
"""Called with the current activity, the number done and the total."""


class FileProblem(Record):
    file: str
    problem: str
    """A sentence that names the file, the cause and the fix."""


class ContenderLogs(Record):
    """The logs of one contender that were given, whether or not they were new."""

    run: str
    contender: str
    agent: str
    model: str | None
    logs: int
    solved: int
    unsolved: int
    unknown: int


class Report(Record):
    run: str | None
    """The run that the new logs went into, or else the one that already had them."""
    imported: int
    duplicates: int
    """Logs that the database already had, or that were given twice."""
    updated: int
    """The number of duplicates whose outcome was added or changed."""
    contenders: list[ContenderLogs]
    refused: list[FileProblem]
    skipped: list[FileProblem]
    """Files in the given folders that are not logs."""
    remarks: list[str]
    marks: int = 0
    """Marks and ratings that an export of bakeoff added to trials that the database already had."""
    unit: str = "log"
    """What `imported` and `duplicates` count: `trial` for a run that bakeoff exported."""

    @property
    def headline(self) -> str:
        imported = f"Imported {plural(self.imported, self.unit)} into run {self.run}."
        said = [imported if self.imported else "Nothing new."]
        if self.marks:
            said = [*said[: bool(self.imported)], f"Added {plural(self.marks, 'mark')} to run {self.run}."]
        if self.duplicates:
            said.append(f"{plural(self.duplicates, self.unit)} had been imported already.")
        if self.updated:
            said.append(f"{plural(self.updated, 'outcome')} updated.")
        if self.refused:
            said.append(f"{len(self.refused):,} could not be read.")
        return " ".join(said)
