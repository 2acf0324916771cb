"""Versions of a contender. A rerun or a search records each one's parent, and everything here follows from that."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bakeoff.core.experiment import ContenderRef, Run
from bakeoff.core.trial import Contender
from bakeoff.engine.store import Store


class Version(NamedTuple):
    """A contender, in one of the runs that have it."""

    run: Run
    contender: Contender

    @property
    def ref(self) -> ContenderRef:
        return ContenderRef(run=self.run.id, label=self.contender.label)

    @property
    def parent(self) -> ContenderRef | None:
        if self.run.search and (label := self.run.search.parent_of(self.contender.label)):
            return ContenderRef(run=self.run.id, label=label)
        return self.run.rerun.parents.get(self.contender.label) if self.run.rerun else None


class Lineage:
    """Every stored contender, with its ancestors and their other descendants."""

    def __init__(self, store: Store) -> None:
        runs = reversed(store.runs.all(sample=True))
        self.versions = {
            each.ref: each for run in runs for each in (Version(run, one) for one in run.contenders)
        }
        """Oldest first."""

    def ancestors(self, version: Version) -> Iterator[Version]:
        """Nearest first, as far as their runs are still stored."""
        while version.parent in self.versions:
            yield (version := self.versions[version.parent])

    def family(self, version: Version) -> list[Version]:
        """The versions that descend from the same first one, oldest first."""
        root = self._root(version)
        return [each for each in self.versions.values() if self._root(each) == root]

    def baseline(self, version: Version) -> Version | None:
        """What to compare a version with: its nearest ancestor that was run on all of its cases.

        In a search, only the winner has one, which is the original.
        """
        if version.run.search:
            original, *winner = version.run.finalists
            return Version(version.run, original) if version.contender in winner else None
        ancestors = [each for each in self.ancestors(version) if each.contender in each.run.finalists]
        wanted = set(version.run.experiment.case_ids)
        for each in ancestors:
            chosen = set(each.run.experiment.case_ids)
            if each.run.cases >= version.run.cases and (not chosen or wanted <= chosen):
                return each
        return ancestors[-1] if ancestors else None

    def _root(self, version: Version) -> ContenderRef:
        oldest = [version, *self.ancestors(version)][-1]
        return oldest.parent or oldest.ref

    def name_for(self, new: Contender, parent: ContenderRef, taken: Sequence[str]) -> str:
        """The name that this very contender already has in the family, or else the next: `react v3`."""
        family = self.family(self.versions[parent]) if parent in self.versions else []
        same = [each.contender.label for each in family if each.contender.id == new.id]
        if same and same[-1] not in taken:
            return same[-1]
        first = family[0].contender if family else new
        stem = re.sub(r" v\d+$", "", first.label)
        if first.model != new.model or "," in stem:  # the label may name a setting that no longer holds
            stem = re.split("[@,]", stem)[0] or stem
        used = {*taken, *(each.contender.label for each in family)}
        numbers = [
            int(found[1]) for label in used if (found := re.fullmatch(rf"{re.escape(stem)} v(\d+)", label))
        ]
        return f"{stem} v{max([1, *numbers, len({each.contender.id for each in family})]) + 1}"
