"""The warnings shown with a verdict: what was left out, and what else differs between the runs."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from operator import attrgetter

import numpy as np

from bakeoff.core.experiment import Run
from bakeoff.core.text import listed, one_line, plural
from bakeoff.core.trial import MAIN
from bakeoff.engine.analysis.comparison.models import spills
from bakeoff.engine.analysis.comparison.pairs import unfinished
from bakeoff.engine.analysis.comparison.records import Standing
from bakeoff.engine.analysis.comparison.review import review_notes
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix
from bakeoff.engine.analysis.comparison.treatment import unequal_treatment
from bakeoff.engine.store import Store
from bakeoff.scoring.trajectory import CALL_SUCCESS

_SAMPLING = ("temperature", "top_p", "top_k", "max_tokens", "context", "thinking")
_LIMITS = ("steps", "tokens", "seconds")
_SETTINGS: dict[str, Callable[[ContenderResults], object]] = {
    **{name: attrgetter(f"run.experiment.sampling.{name}") for name in _SAMPLING},
    **{f"their limit on {name}": attrgetter(f"run.experiment.limits.{name}") for name in _LIMITS},
    "repeats": lambda each: each.run.experiment.repeats,
    "added tools": lambda each: ", ".join(sorted(each.run.experiment.tools)) or "none",
    "bakeoff's version": lambda each: each.run.version or None,
}


def caveats(store: Store, matrix: ScoreMatrix, standings: Sequence[Standing]) -> tuple[str, ...]:
    found = [*_first_cases(matrix), *_left_out(matrix, standings), *_scoring_differences(store, matrix)]
    found += review_notes(store, matrix)
    found += unequal_treatment(store, matrix.contenders)
    found += [*_failed_calls(matrix), *_earlier_judges(store, matrix), *spills(standings)]
    if len(matrix.cases.positions) > 1:
        found += [*_case_differences(store, matrix), *_setting_differences(matrix)]
    if matrix.cases.copies and not matrix.cluster_by:
        found.append(
            f"The intervals may be too narrow: {plural(matrix.cases.copies, 'case')} with the same text and labels "
            "as another counted as separate evidence."
        )
    return tuple(dict.fromkeys(found))


def first_cases(matrix: ScoreMatrix) -> list[Run]:
    """The runs that took the top of their dataset, and left the rest."""
    return [
        run
        for run in matrix.runs
        if run.origin == "run" and run.cases == run.experiment.max_cases
        if not (run.experiment.shuffle or run.experiment.dry_run)
        if run.extent is None or run.extent.cases > run.cases
    ]


def _first_cases(matrix: ScoreMatrix) -> Iterator[str]:
    for run in first_cases(matrix):
        whole = f" of the {run.extent.cases:,}" if run.extent else ""
        yield (
            f"This covers the first {run.cases:,}{whole} cases of {run.dataset}, which may be unlike the rest. "
            f"For a random {run.cases:,}, run with --sample {run.cases}."
        )


def search_caveat(run: Run) -> str:
    return f"Run {run.id} is a search, so only its test cases count here. The rest: bakeoff show {run.id}"


def _left_out(matrix: ScoreMatrix, standings: Sequence[Standing]) -> Iterator[str]:
    for run in matrix.runs:
        if run.search:
            yield search_caveat(run)
        if unfinished(matrix, run) and run.state == "stopped" and not run.sequential:
            yield f"Run {run.id} is unfinished, so it gets the stricter test that allows for stopping early."
    if errors := [f"{each.errors:,} of {each.contender}" for each in standings if each.errors]:
        yield f"Trials that ended in an error are left out: {listed(errors)}. Resuming runs them again."
    for each in standings:
        if (failed := each.statuses.get("failed", 0)) * 2 > each.trials > 0:
            yield (
                f"{failed:,} of the {each.trials:,} trials of {each.contender} failed, and count as wrong. "
                f"To see why: bakeoff show {each.run} --wrong"
            )
    unscored = [f"{each.unscored:,} of {each.contender}" for each in standings if each.unscored]
    if unscored and any(each.n for each in standings):
        yield f"Trials without a {matrix.measure.name} score are left out: {listed(unscored)}."
    for name, noun in (("tokens", "Tokens are"), ("cost_usd", "Cost is")):
        partial = [
            each.name
            for each in matrix.contenders
            if 0 < (~np.isnan(each.spend[name])).sum() < each.counted.sum()
        ]
        if partial:
            yield f"{noun} unknown for some trials of {listed(partial)}; the figures cover the rest."


def _failed_calls(matrix: ScoreMatrix) -> Iterator[str]:
    if not matrix.measure.name.startswith("trajectory_"):
        return
    known = [each for each in matrix.contenders if CALL_SUCCESS.name in each.scores]
    counts = {each.name: ((each.values == 1) & (each.scores[CALL_SUCCESS.name] < 1)).sum() for each in known}
    if passed := [f"{count:,} of {name}" for name, count in counts.items() if count]:
        yield (
            f"Trials passed although an expected tool call failed: {listed(passed)}. To count them as wrong, set "
            "require_success = true under [scorer_settings.trajectory]."
        )


def _scoring_differences(store: Store, matrix: ScoreMatrix) -> Iterator[str]:
    name = matrix.measure.name
    # A run is scored in order, so an even sample that includes the last trial reveals any change of scorer.
    sample = [
        trial
        for each in matrix.contenders
        for trial in np.append(each.ids[:: len(each.ids) // 500 + 1], each.ids[-1:]).tolist()
    ]
    stamps = store.figures.scored_by(sample, name)
    scorers = {
        f"{scorer} version {version}" + (f" with {judge}" if judge else "")
        for scorer, version, judge in stamps
    }
    latest = (store.scores.of(trial).get(name) for trial in sample[:20] if not scorers)
    if reason := next((score.reason for score in latest if score and score.state == "unscored"), None):
        yield f"{name} is unscored. {one_line(reason, 300)}"
    # In a mix of cases, each kind has its own built-in scorer. That is one way, if all the runs have them all.
    refs = {ref for ref, _, _ in stamps if ":" not in ref and all(ref in run.scorers for run in matrix.runs)}
    if len(scorers) > max(len(refs), 1):
        yield f"{name} was scored in different ways: {listed(sorted(scorers))}. Score the runs again in the same way."
    if len(primaries := {run.primary for run in matrix.runs}) > 1 and name in primaries:
        yield f"The runs have different primary scores ({listed(sorted(primaries))}); {name} is compared."


def _earlier_judges(store: Store, matrix: ScoreMatrix) -> Iterator[str]:
    compared = matrix.measure.name
    for run in matrix.runs:
        by_judge: dict[str, list[str]] = {}
        for name, judge in store.scores.superseded_judges(run.id):
            if name in matrix.measures and f"{name}@{judge}" != compared:
                by_judge.setdefault(judge, []).append(name)
        for judge, names in by_judge.items():
            yield (
                f"The latest judge left {listed(names)} without a value where {judge} gave one. To use that judge's: "
                f"bakeoff compare {run.id} --score {compared if compared in names else names[0]}@{judge}"
            )


def _case_differences(store: Store, matrix: ScoreMatrix) -> Iterator[str]:
    own = {run: set(positions.values()) for run, positions in matrix.cases.positions.items()}
    common = set.intersection(*own.values())
    if len(common) < len(matrix.cases.rows):
        sizes = listed([f"{run} has {len(positions):,}" for run, positions in own.items()])
        yield (
            f"The runs' cases differ: {sizes}, with {len(common):,} in common. "
            "Each pair is compared on its shared cases, but each accuracy covers all of that contender's cases."
        )
    setups = [store.figures.case_setups(run.id) for run in matrix.runs if run.origin != "import"]
    changed = {
        case.key
        for ours, theirs in combinations(setups, 2)
        for case in matrix.cases.rows
        if case.key in ours and case.key in theirs and ours[case.key] != theirs[case.key]
    }
    if changed:
        yield f"Instructions, tools or references differ between the runs in {plural(len(changed), 'shared case')}."


def _setting_differences(matrix: ScoreMatrix) -> Iterator[str]:
    """Within a run, contenders differ on purpose. Between runs, a setting may have changed unnoticed."""
    ran = [each for each in matrix.contenders if each.run.origin != "import"]
    differing = {setting: found for setting, read in _SETTINGS.items() if (found := _differing(ran, read))}
    yield from (f"The runs differ in {setting}: {found}." for setting, found in differing.items())
    specs = [spec for each in ran for spec in each.contender.models.values()]
    for model in sorted({spec.ref for spec in specs}):
        if len({spec.digest for spec in specs if spec.ref == model} - {None}) > 1:
            yield f"The weights of {model} changed between the runs."
    for label in dict.fromkeys(each.contender.label for each in ran):
        same_label = [each for each in ran if each.contender.label == label]
        if found := _differing(same_label, lambda each: each.contender.model):
            yield f"{label} ran on different models: {found}."
        if _differing(same_label, _code):
            yield f"The options, prompts or code of {label} changed between the runs."
        if not differing and _differing(same_label, _own_settings):
            yield f"The sampling, limits or roles' models of {label} changed between the runs."


def _code(results: ContenderResults) -> object:
    return results.contender.options, results.contender.source_hash, results.contender.file_hashes


def _own_settings(results: ContenderResults) -> object:
    models = sorted(results.contender.models.items())
    roles = [(role, role == MAIN or spec.ref, spec.sampling) for role, spec in models]
    return results.contender.limits, roles


def _differing(contenders: Sequence[ContenderResults], read: Callable[[ContenderResults], object]) -> str:
    """Each run's value of a setting, as `0.2 in r1 and 0.7 in r2`. Empty if all runs have the same."""
    by_run = {each.run.id: "unset" if (value := read(each)) is None else str(value) for each in contenders}
    if len(set(by_run.values())) < 2:
        return ""
    return listed([f"{value} in {run}" for run, value in by_run.items()])
