"""Choosing among local models: their speed and memory, their ranking, and the one to use."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import Any

from bakeoff.core.text import listed, memory, percent
from bakeoff.engine.analysis.comparison.records import Comparison, Pair, Standing
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults
from bakeoff.engine.analysis.comparison.sentences import gap
from bakeoff.engine.store import Store

_TRIALS_READ = 200


def _sample(results: ContenderResults) -> list[int]:
    trials = results.ids[results.counted]
    return trials[:: len(trials) // _TRIALS_READ + 1].tolist() if results.contender.models else []


def thinking_tokens(store: Store, results: ContenderResults) -> float | None:
    """The mean per trial, from an even sample of the trials."""
    total = store.figures.thinking_tokens(sample := _sample(results))
    return None if total is None else total / len(sample)


def speed_figures(store: Store, results: ContenderResults) -> dict[str, Any]:
    """The fields of a `Standing` on its main model's speed and memory, from an even sample of its trials."""
    speeds = [each for each in store.trials.speeds(_sample(results)) if each.model == results.contender.model]
    if not speeds:
        return {}
    loads = list(dict.fromkeys(each.load for each in speeds))
    shares = [(each.gpu_bytes or 0) / each.memory_bytes for each in loads if each.memory_bytes]
    return {
        "tokens_per_second": sum(each.tokens for each in speeds) / sum(each.seconds for each in speeds),
        "prompt_tokens_per_second": _median(each.prompt_tokens_per_second for each in loads),
        "load_seconds": _median(each.seconds for each in loads),
        "memory_bytes": max((each.memory_bytes for each in loads if each.memory_bytes), default=None),
        "gpu_share": min(shares, default=None),
        "quantization": next((each.quantization for each in loads if each.quantization), None),
    }


def _median(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return median(present) if present else None


def spills(standings: Sequence[Standing]) -> Iterator[str]:
    """Warns of models that are partly off the GPU, or wholly so while others of their server are on it."""

    def server(each: Standing) -> tuple[str, str]:
        return each.run, (each.model or "").partition(":")[0]

    with_gpu = {server(each) for each in standings if each.gpu_share}
    for each in standings:
        if each.gpu_share is not None and each.gpu_share < 1 and server(each) in with_gpu:
            part = f"Only {percent(each.gpu_share)}" if each.gpu_share else "None"
            yield (
                f"{part} of {each.model} ({memory(each.memory_bytes)}) is on the GPU, "
                "which slows it. A smaller --context or a smaller quantisation may fit."
            )


def _size(standing: Standing) -> float:
    return standing.memory_bytes or math.inf


def ranked(comparison: Comparison) -> list[Standing]:
    """Best first. Of two with the same score, the one that takes less memory."""
    sign = 1 if comparison.better == "lower" else -1
    return sorted(
        comparison.contenders,
        key=lambda each: (each.accuracy is None, sign * (each.accuracy or 0), _size(each)),
    )


def only_models_differ(comparison: Comparison) -> bool:
    agents, models = zip(*((each.agent, each.model) for each in comparison.contenders), strict=True)
    return len(set(agents)) == 1 and len(set(models)) == len(models)


def model_name(standing: Standing) -> str:
    return (standing.model or standing.contender).removeprefix("ollama:").removesuffix(":latest")


def recommendation(comparison: Comparison) -> str:
    """One sentence on the top model and the smallest that the paired test does not put behind it.

    Empty unless the contenders are one agent on several models, of which some have a known size.
    """
    out = {each.contender for each in comparison.knockout.dropped} if comparison.knockout else set()
    standings = [
        each for each in ranked(comparison) if each.accuracy is not None and each.contender not in out
    ]
    if not (comparison.better and len(standings) > 1 and only_models_differ(comparison)):
        return ""
    top, *others = standings
    pairs = {
        ({pair.a, pair.b} - {top.contender}).pop(): pair
        for pair in comparison.pairs
        if top.contender in (pair.a, pair.b)
    }
    if not any(each.memory_bytes for each in standings) or any(
        each.contender not in pairs for each in others
    ):
        return ""
    # A model that got nothing right is never recommended, however few cases there were.
    useless = 0 if (comparison.unit, comparison.better) == ("share", "higher") else None
    if top.accuracy == useless:
        return "No model scored above 0, so none can be recommended."
    unbeaten = [each for each in others if not _beats(top, pairs[each.contender])]
    if not unbeaten:
        return f"{model_name(top)} is the best, and every other model is clearly worse."
    close = [each for each in unbeaten if pairs[each.contender].verdict == "too close to call"]
    smallest = min([top, *(each for each in close if each.accuracy != useless)], key=_size)
    if smallest is top:
        rivals = listed([model_name(each) for each in unbeaten], joiner="or")
        opening = f"{model_name(top)} scored best, though not clearly above {rivals}"
        return f"{opening}; no smaller model is known to do as well."
    pair = pairs[smallest.contender]
    # With few cases, "not clearly worse" can hide a wide gap, so the sentence says how wide.
    end = pair.high if (pair.a == top.contender) == (comparison.better == "higher") else pair.low
    points = " points" * (comparison.unit == "share")
    doubt = "" if end is None else f", though it may be up to {gap(abs(end), comparison.unit)}{points} behind"
    return (
        f"{model_name(top)} scored best; {model_name(smallest)} ({memory(smallest.memory_bytes)}) is the "
        f"smallest that is not clearly worse{doubt}."
    )


def _beats(standing: Standing, pair: Pair) -> bool:
    return pair.verdict == ("better" if pair.a == standing.contender else "worse")
