"""Before and after: what changed between two versions, which cases that fixed and broke, and the verdict."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import dropwhile
from statistics import fmean
from typing import NamedTuple

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run, labels_meant
from bakeoff.core.score import Measure
from bakeoff.core.text import plural
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.review import review_notes
from bakeoff.engine.analysis.comparison.score_matrix import load
from bakeoff.engine.analysis.comparison.sentences import span
from bakeoff.engine.analysis.diff.changes import changes
from bakeoff.engine.analysis.diff.report import Diff, Side
from bakeoff.engine.run.versions import Lineage, Version
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.runs import CaseRow
from bakeoff.engine.store.trials import TrialRow
from bakeoff.scoring.stats.intervals import ALPHA

__all__ = ["Diff", "PairedCase", "diff", "diffs_of", "only_pair", "paired_cases", "pairs_to_diff"]

_VERSIONS_BEFORE_WARNING = 3


class PairedCase(NamedTuple):
    """One of the later version's cases, with both versions' trials of it."""

    case: CaseRow
    trials: tuple[Sequence[TrialRow], Sequence[TrialRow]]
    scores: tuple[float | None, float | None]
    """The mean over repeats, before and after."""

    @property
    def gain(self) -> float | None:
        before, after = self.scores
        return None if before is None or after is None else round(after - before, 12)


def pairs_to_diff(
    store: Store, before: str | None, after: str, labels: Sequence[str] = ()
) -> list[tuple[Version, Version]]:
    """Each contender of `after`, with the one that it replaces: in `before` or, without that, its baseline.

    One label chooses the pair that has it. Two name the contender before and the one after.
    """
    later, lineage = store.runs.get(after), Lineage(store)
    earlier = store.runs.get(before) if before else None
    if len(labels) > 2:
        raise UserError("Give --contender once, or twice: for before, and for after.")
    if len(labels) == 2:
        first = earlier or later
        pairs = [(Version(first, first.contender(labels[0])), Version(later, later.contender(labels[1])))]
    else:
        versions = [Version(later, each) for each in later.finalists]
        found = [
            _replaced(lineage, each, earlier) if earlier else lineage.baseline(each) for each in versions
        ]
        pairs = [(old, new) for old, new in zip(found, versions, strict=True) if old]
        if labels:
            meant = labels_meant(labels[0], [later, *(old.run for old, _ in pairs)])
            pairs = [pair for pair in pairs if any(each.contender.label in meant for each in pair)]
    if pairs := [(old, new) for old, new in pairs if old.ref != new.ref]:
        return pairs
    if later.search and earlier is None:
        raise UserError(
            f"Search {later.id} has tested no such pair. See its candidates: bakeoff show {later.id}"
        )
    if earlier is None and not labels:
        raise UserError(
            f"Run {later.id} is not a rerun of a stored run. Name both: bakeoff diff BEFORE {later.id}"
        )
    known = [
        f"{run.id} has {', '.join(each.label for each in run.contenders)}" for run in (earlier, later) if run
    ]
    raise UserError(
        f"It is not clear which two contenders to compare: {'; '.join(dict.fromkeys(known))}. "
        "Name them with --contender BEFORE --contender AFTER."
    )


def only_pair(pairs: Sequence[tuple[Version, Version]]) -> tuple[Version, Version]:
    """The one pair, or the one of several that changed."""
    changed = [(old, new) for old, new in pairs if old.contender.id != new.contender.id]
    if len(changed or pairs) > 1:
        labels = ", ".join(new.contender.label for _, new in pairs)
        raise UserError(f"There is a diff for each of {labels}. Choose one with --contender.")
    return (changed or pairs)[0]


def _replaced(lineage: Lineage, version: Version, run: Run) -> Version | None:
    """The contender of `run` that is of the same family, or else has the same label, or else the same agent."""
    others, new = [Version(run, each) for each in run.finalists], version.contender
    candidates = (
        [each for each in lineage.family(version) if each in others],
        [each for each in others if each.contender.label == new.label],
        [each for each in others if (each.contender.agent, each.contender.model) == (new.agent, new.model)],
        [each for each in others if each.contender.agent == new.agent],
        others if len(version.run.contenders) == 1 else [],
    )
    return next((found[0] for found in candidates if len(found) == 1), None)


def paired_cases(store: Store, before: Version, after: Version) -> list[PairedCase]:
    """Cases are matched by their content, and by their id too where two have the same."""
    earlier = store.runs.case_rows(before.run.id)
    copies = Counter(case.key for case in earlier)
    ids = {(case.key, case.id if copies[case.key] > 1 else ""): case.id for case in earlier}
    old, new, score = _trials(store, before), _trials(store, after), after.run.primary
    found = []
    for case in after.run.compared(store.runs.case_rows(after.run.id)):
        was = old[ids.get((case.key, case.id if copies[case.key] > 1 else ""), "")]
        scores = _mean(before.run, was, score), _mean(after.run, new[case.id], score)
        found.append(PairedCase(case, (was, new[case.id]), scores))
    return found


def _trials(store: Store, version: Version) -> defaultdict[str, list[TrialRow]]:
    by_case = defaultdict[str, list[TrialRow]](list)
    rows = store.trials.rows(Filter(runs=(version.run.id,), contender=version.contender.label))
    for row in sorted(rows, key=lambda row: row.repeat):
        by_case[row.case].append(row)
    return by_case


def _mean(run: Run, rows: Sequence[TrialRow], score: str) -> float | None:
    counted = [row for row in rows if row.status in COUNTED]
    values = (row.score if score == run.primary else row.scores.get(score) for row in counted)
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def diff(store: Store, before: Version, after: Version, cases: Sequence[PairedCase] | None = None) -> Diff:
    """Pass `cases` if `paired_cases` has been read already."""
    cases = paired_cases(store, before, after) if cases is None else cases
    shared = [each for each in cases if each.gain is not None]
    measure = store.scores.measures(after.run.id).get(after.run.primary) or Measure(name=after.run.primary)
    sign = -1 if measure.better == "lower" else 1
    same_search = after.run.search and before.run.id == after.run.id
    sides = _side(before, shared, 0), _side(after, shared, 1)
    found = Diff(
        before=sides[0],
        after=sides[1],
        score=measure.name,
        unit=measure.unit,
        changes=tuple(changes(store, before, after)),
        cases=len(shared),
        failed=_failed(shared, measure),
        fixed=tuple(each.case.id for each in shared if sign * (each.gain or 0) > 0),
        broken=tuple(each.case.id for each in shared if sign * (each.gain or 0) < 0),
        not_run=_not_run(store, before, after),
        versions_tried=(_winners_tested if same_search else _versions_tried)(store, after),
    )
    if reason := _why_no_verdict(found, before, after, cases):
        chosen = [(each.run.id, each.contender.label) for each in (before, after)]
        notes = review_notes(store, load(store, list(dict(chosen)), None, chosen, {}))
        return found.model_copy(update={"reason": reason, "warnings": tuple(notes)})
    return _with_verdict(store, found, before, after)


def diffs_of(store: Store, run: Run) -> list[Diff]:
    """For a rerun or a search, each of its contenders that has a baseline against that."""
    if run.rerun is None and run.search is None:
        return []
    lineage, versions = Lineage(store), [Version(run, each) for each in run.contenders]
    return [diff(store, before, each) for each in versions if (before := lineage.baseline(each))]


def _side(version: Version, shared: Sequence[PairedCase], place: int) -> Side:
    def mean(name: str) -> float | None:
        """Over the cases for which both versions have this figure."""
        known = (
            [
                [value for row in rows if row.status in COUNTED and (value := getattr(row, name)) is not None]
                for rows in each.trials
            ]
            for each in shared
        )
        own = [fmean(both[place]) for both in known if all(both)]
        return fmean(own) if own else None

    run, scores = version.run, [each.scores[place] or 0 for each in shared]
    return Side(
        run=run.id,
        label=version.contender.label,
        tag=run.tag,
        note=run.note,
        mean=fmean(scores) if scores else None,
        **{name: mean(name) for name in ("tokens", "seconds", "cost_usd")},
    )


def _failed(shared: Sequence[PairedCase], measure: Measure) -> int | None:
    scores = {score for each in shared for score in each.scores}
    right_or_wrong = (measure.unit, measure.better) == ("share", "higher") and scores <= {0, 1}
    return sum(each.scores[0] == 0 for each in shared) if right_or_wrong else None


def _not_run(store: Store, before: Version, after: Version) -> int:
    """How many cases were left out when those of either version were picked."""
    runs = before.run, after.run
    if before.run.id == after.run.id or not any(run.experiment.case_ids for run in runs):
        return 0
    sources = {run.rerun.source for run in runs if run.rerun}
    keys = [Counter(case.key for case in store.figures.case_keys(run.id)) for run in runs]
    whole = keys[0] | keys[1]
    for source in sources:
        whole |= Counter(case.key for case in store.figures.case_keys(source))
    return (whole - (keys[0] & keys[1])).total()


def _why_no_verdict(found: Diff, before: Version, after: Version, cases: Sequence[PairedCase]) -> str:
    if after.run.going:
        return "The verdict follows when the run has ended."
    if not found.cases:
        return "There is no verdict, because no case has a score for both."
    if found.not_run:
        return (
            "There is no verdict yet: cases that were picked because they failed improve by chance alone, "
            f"and {plural(found.not_run, 'other')} {'is' if found.not_run == 1 else 'are'} untested."
        )
    picked = any(run.rerun and run.rerun.picked for run in (before.run, after.run))
    unfinished = [
        each for each in cases if not all(any(row.status in COUNTED for row in rows) for rows in each.trials)
    ]
    # The picked cases came first, so a part of the whole would have too many of them.
    lacking = [
        each
        for each in unfinished
        if each.scores[0] is not None
        or (before.run.rerun and not before.run.search and each.scores[1] is not None)
    ]
    if picked and lacking and before.run.id != after.run.id:
        return (
            f"There is no verdict yet: the first cases were picked, so all are needed, and {len(lacking):,} "
            "did not finish. Resuming runs them."
        )
    return ""


def _with_verdict(store: Store, found: Diff, before: Version, after: Version) -> Diff:
    chosen = [(each.run.id, each.contender.label) for each in (after, before)]
    compared = compare(store, list(dict.fromkeys(run for run, _ in chosen)), contenders=chosen)
    [pair] = compared.pairs
    first = compared.standing(pair.a)
    verdict, figures = pair.verdict, [pair.difference, pair.low, pair.high]
    if (first.run, first.label) != chosen[0]:
        verdict = "better" if verdict == "worse" else "worse" if verdict == "better" else verdict
        figures = [None if each is None else 0 - each for each in (pair.difference, pair.high, pair.low)]
    reason, tried, warnings = pair.sentence, found.versions_tried, list(compared.warnings)
    fresh = "Confirm it on fresh cases."
    if verdict == "better" and (pair.p or 0) * tried >= ALPHA:
        verdict, interval = "too close to call", span(figures[1], figures[2], found.unit)
        reason = (
            f"Too close to call: {after.contender.label} leads (95%: {interval}), but the best of {tried} "
            f"versions tried on these cases could do so by chance. {fresh}"
        )
    elif tried >= _VERSIONS_BEFORE_WARNING:
        warnings.append(
            f"{tried} versions have been tried on these cases, so a gain may fit only them. {fresh}"
        )
    update = dict(zip(("difference", "low", "high"), figures, strict=True))
    return found.model_copy(
        update={
            "verdict": verdict if verdict in ("better", "worse", "too close to call") else None,
            "reason": reason,
            "warnings": tuple(warnings),
            **update,
        }
    )


def _winners_tested(store: Store, winner: Version) -> int:
    """How many searches, up to this one, tested a winner of this agent and model on any of these test cases."""

    def tested(run: Run) -> set[str]:
        return {case.key for case in run.compared(store.figures.case_keys(run.id))}

    keys, new = tested(winner.run), winner.contender
    winners = {
        each.id
        for run in dropwhile(lambda run: run.id != winner.run.id, store.runs.all())
        for each in (run.finalists[1:] if run.search else ())
        if (each.agent, each.model) == (new.agent, new.model) and keys & tested(run)
    }
    return max(1, len(winners))


def _versions_tried(store: Store, version: Version) -> int:
    """How many versions, besides the first, were run on any of these cases: reruns, or the agent on this model."""
    lineage, new = Lineage(store), version.contender
    family = {each.ref for each in lineage.family(version)}
    by_run = defaultdict[str, set[str]](set)
    for each in lineage.versions.values():
        alike = (each.contender.agent, each.contender.model) == (new.agent, new.model)
        if each.ref in family or (
            alike and each.run.origin == "run" and each.run.dataset == version.run.dataset
        ):
            by_run[each.run.id].add(each.contender.id)
    keys, tried = {case.key for case in store.figures.case_keys(version.run.id)}, {new.id}
    for run, ids in by_run.items():
        if not ids <= tried and any(case.key in keys for case in store.figures.case_keys(run)):
            tried |= ids
    return max(1, len(tried) - 1)
