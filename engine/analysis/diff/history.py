"""A contender's versions as a list: where each came from, what it changed and how it scored."""

from collections.abc import Sequence

from bakeoff.core.record import Record
from bakeoff.core.text import one_line, quantity
from bakeoff.engine.analysis.diff.changes import changes
from bakeoff.engine.run.versions import Lineage, Version
from bakeoff.engine.store import Store

HEADER = ("version", "run", "from", "cases", "score", "changed", "note")


class VersionRow(Record):
    label: str
    run: str
    tag: str | None
    note: str
    parent: str | None
    parent_run: str | None
    changed: tuple[str, ...]
    """The names of the settings and files in which it differs from its parent."""
    cases: int
    picked: bool
    """Its cases were picked, so its score cannot be set beside the others."""
    mean: float | None
    unit: str

    @property
    def cells(self) -> list[str]:
        return [
            self.label,
            f"{self.run} {self.tag or ''}".strip(),
            self.parent or "",
            f"{self.cases:,}" + " picked" * self.picked,
            quantity(self.mean, self.unit),
            one_line(", ".join(self.changed), 60),
            one_line(self.note, 60),
        ]


def history(store: Store, chosen: Sequence[Version]) -> list[VersionRow]:
    """The families of these versions, each oldest first. A version that was run twice has two rows."""
    lineage = Lineage(store)
    family = {each.ref: each for version in chosen for each in lineage.family(version)}
    return [_row(store, each, family.get(each.parent) if each.parent else None) for each in family.values()]


def _row(store: Store, version: Version, parent: Version | None) -> VersionRow:
    run, label = version.run, version.contender.label
    totals = [each for each in store.trials.totals([run.id]) if each.contender == label]
    scored, measure = sum(each.scored for each in totals), store.scores.measures(run.id).get(run.primary)
    return VersionRow(
        label=label,
        run=run.id,
        tag=run.tag,
        note=run.note,
        parent=version.parent.label if version.parent else None,
        parent_run=version.parent.run if version.parent else None,
        changed=tuple(each.name for each in changes(store, parent, version)) if parent else (),
        cases=scored if run.search else run.cases,
        picked=bool(run.experiment.case_ids or run.search),
        mean=sum(each.score_sum for each in totals) / scored if scored else None,
        unit=measure.unit if measure else "share",
    )
