"""Running new versions of a stored run's contenders, as a new run on the same stored cases."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from pydantic import JsonValue

from bakeoff.core.case import Case, Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import ContenderRef, Experiment, Rerun, Run, Variant
from bakeoff.core.model import Sampling
from bakeoff.core.trial import MAIN, Contender
from bakeoff.datasets.selecting import by_id
from bakeoff.engine.config.overrides import Settings, flattened, place_of, with_files_read_again
from bakeoff.engine.run.versions import Lineage
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.loading import folder_of


class RerunPlan(NamedTuple):
    """What `launch.start` takes in place of an experiment."""

    experiment: Experiment
    """Each of its contenders has its parent's label, until `versions` names it."""
    parent: Run
    source: Run
    """The run whose stored cases are used."""
    name: str | None = None

    @property
    def folder(self) -> Path:
        return folder_of(self.parent)

    def with_code(
        self,
        agents: Sequence[str] = (),
        tools: Sequence[str] | None = None,
        scorers: Sequence[str] | None = None,
    ) -> "RerunPlan":
        """The plan with another agent, other tools or other scorers of the user's own."""
        experiment = self.experiment
        if agents and len(agents) + len(experiment.contenders) > 2:
            raise UserError("agent= replaces the code of one contender. Choose it with contender=.")
        variants = [each.model_copy(update={"agent": agents[0]}) for each in experiment.contenders if agents]
        changes = {"contenders": variants or None, "tools": tools, "scorers": scorers}
        given = {name: tuple(value) for name, value in changes.items() if value is not None}
        kept = tuple(ref for ref in self.parent.scorers if scorers is None or ref not in experiment.scorers)
        parent = self.parent.model_copy(update={"scorers": kept})
        return self._replace(experiment=experiment.model_copy(update=given), parent=parent)

    def dataset(self, store: Store) -> Dataset:
        refs = (
            *(each.agent for each in self.experiment.contenders),
            *self.experiment.tools,
            *self.parent.scorers,
        )
        if names := [ref.partition(":")[2] for ref in refs if in_memory.is_missing(ref)]:
            raise UserError(
                f"Run {self.parent.id} uses code that was passed from Python and is not stored: {', '.join(names)}. "
                f'Pass it again: bakeoff.rerun_sync("{self.parent.id}", agent=…, tools=…, scorers=…)'
            )
        cases = store.runs.cases(self.source.id)
        whole = Dataset(
            name=self.source.dataset,
            cases=cases,
            scorers=self.parent.scorers,
            primary=self.parent.primary,
            cluster_by=self.parent.cluster_by,
            extent=self.source.extent,
        )
        return by_id(whole, self.experiment.case_ids)

    def versions(self, store: Store, contenders: Sequence[Contender]) -> tuple[list[Contender], Rerun]:
        """The loaded contenders under their new names, and the record of where they came from."""
        lineage, named, parents = Lineage(store), [], dict[str, ContenderRef]()
        for each in contenders:
            parent = ContenderRef(run=self.parent.id, label=each.label)
            family = lineage.family(lineage.versions[parent]) if parent in lineage.versions else []
            if any(old.label == self.name and old.id != each.id for _, old in family):
                raise UserError(f"Another version is already named '{self.name}'. Choose another name.")
            label = self.name or lineage.name_for(each, parent, list(parents))
            parents[label] = parent
            named.append(each.model_copy(update={"label": label}))
        picked = bool(self.experiment.case_ids) and len(self.experiment.case_ids) < self.source.cases
        return named, Rerun(source=self.source.id, parents=parents, picked=picked)


def plan_rerun(
    store: Store,
    run: str,
    *,
    contenders: Sequence[str] = (),
    settings: Settings = MappingProxyType({}),
    only: str = "all",
    cases: Sequence[str] = (),
    name: str | None = None,
    tag: str | None = None,
) -> RerunPlan:
    """A run of these contenders (by default all) with these settings changed. Users' files are read afresh.

    It takes the `cases` that are named and, with `only="wrong"`, those that any of the contenders got wrong.
    With neither, it takes all the cases of the first run in the line of reruns.
    """
    parent = store.runs.get(run)
    parent.check_own()
    if parent.origin == "import":
        raise UserError(f"Run {parent.id} was imported, so it has no agent to run again.")
    if only not in ("wrong", "all"):
        raise UserError(f"--only cannot be '{only}'. It takes wrong or all.")
    labels = dict.fromkeys(parent.contender(each).label for each in contenders)
    chosen = [parent.contender(label) for label in labels] or parent.finalists
    if name is not None and (not (name := " ".join(name.split())) or len(name) > 60):
        raise UserError("A version's name takes 1 to 60 characters.")
    if name and len(chosen) > 1:
        raise UserError(
            f"A name is for one version, and {parent.id} has several. Choose one with --contender."
        )
    ids = [*cases, *(wrong_cases(store, parent, chosen) if only == "wrong" else ())]
    if only == "wrong" and not ids:
        raise UserError(f"Run {parent.id} has no wrong trial to run again. Leave out --only wrong.")
    source = source_of(store, parent)
    changes = {
        "agents": (),
        "contenders": tuple(
            with_files_read_again(variant_of(parent, each), parent.text_files) for each in chosen
        ),
        "set": dict(settings),
        "vary": {},
        "sampling": _shared_sampling(parent.experiment.sampling, chosen),
        "case_ids": tuple(dict.fromkeys(ids)) or source.experiment.case_ids,
        "max_cases": source.experiment.max_cases,
        "primary": parent.primary,
        "tag": tag,
        "against": None,
        "until_decided": False,
        "knockout": False,
        "budget": None,
        "dry_run": False,
    }
    return RerunPlan(parent.experiment.model_copy(update=changes), parent, source, name)


def source_of(store: Store, run: Run) -> Run:
    """The run that has all the cases: the first in the line of reruns, unless it has been deleted."""
    try:
        source = store.runs.get(run.rerun.source) if run.rerun else run
    except UserError:
        return run
    return source if source.cases >= run.cases else run


def wrong_cases(store: Store, run: Run, contenders: Sequence[Contender]) -> list[str]:
    """The cases on which any trial of these contenders scored below 1, in order."""
    measure = store.scores.measures(run.id).get(run.primary)
    if measure and (measure.unit, measure.better) != ("share", "higher"):
        raise UserError(f"{run.primary} does not say which trials are wrong. Name the cases with --case.")
    labels = {each.label for each in contenders}
    rows = store.trials.rows(Filter(runs=(run.id,), wrong=True), "case")
    return list(dict.fromkeys(row.case for row in rows if row.contender in labels))


def other_cases(store: Store, run: Run) -> list[Case]:
    """The cases that a rerun has left out so far."""
    if (source := source_of(store, run)).id == run.id:
        return []
    known = {row.id for row in store.runs.case_rows(run.id)}
    return [case for case in store.runs.cases(source.id) if case.id not in known]


def variant_of(run: Run, contender: Contender) -> Variant:
    """A stored contender as an experiment would describe it.

    Options and sampling that nobody set are left out, so that they follow an edited file or another model.
    """
    main = contender.models.get(MAIN)
    roles = {role: spec.ref for role, spec in contender.models.items() if role != MAIN}
    return Variant(
        agent=contender.agent,
        label=contender.label,
        model=main.ref if main else None,
        roles=roles | {role: member.url for role, member in contender.members.items()},
        options={name: contender.options[name] for name in _options_set(run, contender)},
        tool_descriptions=contender.tool_descriptions,
        sampling=_sampling_set(run, contender) if main else None,
        limits=contender.limits,
    )


def _options_set(run: Run, contender: Contender) -> Collection[str]:
    given: list[Mapping[str, JsonValue]] = [
        each.options for each in run.experiment.contenders if each.agent == contender.agent
    ]
    places = _places_set(run, contender)
    if run.search:
        given += [{each.option: each.text} for each in run.search.proposals]
    return [
        name
        for name, value in contender.options.items()
        if ("options", name) in places or any(name in each and each[name] == value for each in given)
    ]


def _sampling_set(run: Run, contender: Contender) -> Sampling:
    own = (each.sampling for each in run.experiment.contenders if each.agent == contender.agent)
    given = {pair for each in (run.experiment.sampling, *own) if each for pair in each}
    places, used = _places_set(run, contender), contender.models[MAIN].sampling
    return Sampling(
        **{name: value for name, value in used if (name, value) in given or ("sampling", name) in places}
    )


def _places_set(run: Run, contender: Contender) -> list[tuple[str, str] | None]:
    names = [*(name for name, _ in flattened(run.experiment.set)), *run.experiment.vary]
    return [place_of(name, contender.options) for name in names]


def _shared_sampling(sampling: Sampling, contenders: Sequence[Contender]) -> Sampling:
    """Leaves out what a contender has unset, which it would otherwise inherit from the experiment again."""
    own = [each.models[MAIN].sampling for each in contenders if each.models]
    return sampling.model_copy(update={name: None for each in own for name, value in each if value is None})
