"""Cases that were picked because one contender failed them cannot show that another is better."""

from collections.abc import Sequence

from bakeoff.engine.analysis.comparison.records import Pair
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix


def without_picked_winners(matrix: ScoreMatrix, pairs: Sequence[Pair]) -> list[Pair]:
    """Withholds the verdict of each pair in which one was run on only some picked cases of the other."""
    by_name = {each.name: each for each in matrix.contenders}
    kept = []
    for pair in pairs:
        a, b = by_name[pair.a], by_name[pair.b]
        if pair.n and (part := a if picked_from(a, b) else b if picked_from(b, a) else None):
            sentence = (
                f"No verdict: {part.name} ran on picked cases only, and cases that were picked because they "
                "failed improve by chance alone. Run it on the others too."
            )
            change = {"verdict": "no winner", "sentence": sentence, "cases_needed": None}
            pair = pair.model_copy(update=change)
        kept.append(pair)
    return kept


def picked_from(part: ContenderResults, whole: ContenderResults) -> bool:
    run = part.run
    picked = run.id != whole.run.id and (run.experiment.case_ids or (run.rerun and run.rerun.picked))
    return bool(picked and set(whole.case[whole.counted]) - set(part.case[part.counted]))
