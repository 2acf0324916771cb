"""Choosing a run's scorers, and connecting its judge."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bakeoff.core import registry
from bakeoff.core.case import Case, Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import Model, Sampling
from bakeoff.core.network import is_loopback
from bakeoff.engine.grading.judge_client import USUAL_CONTEXT, JudgeClient
from bakeoff.engine.grading.judged import Judging
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.store import Store
from bakeoff.engine.trial.user_code.loading import shown
from bakeoff.providers.embeddings import LOCAL, Embeddings
from bakeoff.providers.pool import Providers

_LEAST_CONTEXT = 2048
UNASKED_METRICS = (
    "No judged scorer is named, so the judge gives the trajectory metrics, at several calls for each trial."
)


def expanded(refs: Iterable[str]) -> tuple[str, ...]:
    """Replaces each group name, such as `metrics`, with its scorers, and drops duplicates."""
    known = registry.entries("scorer")
    groups = (known[ref].load() if ref in known and "group" in known[ref].traits else [ref] for ref in refs)
    return tuple(dict.fromkeys(ref for group in groups for ref in group))


def scoring_for(
    experiment: Experiment,
    refs: Iterable[str],
    folder: Path,
    cases: Iterable[Case] = (),
    *,
    fill: bool = True,
) -> tuple[Scoring, list[str]]:
    """Loads the scorers, with remarks. With `fill`, a judge that no scorer uses gets the `metrics` group."""
    settings = _scorer_settings(experiment)
    scoring, remarks = Scoring(expanded(refs), settings, folder, experiment.criteria), []
    if experiment.judge and fill and not scoring.judged_names:
        scoring = Scoring(expanded([*scoring.scorers, "metrics"]), settings, folder, experiment.criteria)
        remarks.append(f"{UNASKED_METRICS} --scorer names others.")
    # The rules decide plain numbers and options, and those scores should not wait for a judge.
    kinds = (turn.answer_type for case in cases for turn in case.turns if turn.expected)
    if (
        experiment.judge
        and "answer" in scoring.scorers
        and any(kind not in ("number", "choice") for kind in kinds)
    ):
        refs = ("answer_judged" if ref == "answer" else ref for ref in scoring.scorers)
        scoring = Scoring(expanded(refs), settings, folder, experiment.criteria)
        remarks.append("An answer that the rules cannot call right or wrong goes to the judge.")
    for ref, scorer in scoring.scorers.items():
        if ":" in ref and any(each.name == "correct" for each in scorer.measures):
            remarks.append(
                f"{shown(ref)} takes the place of the built-in score `correct`. Rename it to keep both."
            )
    return scoring, remarks


def scoring_of(experiment: Experiment, dataset: Dataset, folder: Path) -> tuple[Scoring, list[str]]:
    """The scorers of a new run, with remarks."""
    refs = [*dataset.scorers, *experiment.scorers, *experiment.criteria]
    return scoring_for(experiment, refs, folder, dataset.cases)


def _scorer_settings(experiment: Experiment) -> dict[str, dict[str, Any]]:
    """Besides its own settings, a scorer gets the flags that its traits name."""
    settings = dict(experiment.scorer_settings)
    for name, entry in registry.entries("scorer").items():
        flags = {"sample_rate", "embedder"} & set(entry.traits)
        settings[name] = settings.get(name, {}) | experiment.model_dump(include=flags, exclude_none=True)
    return settings


def lacking_judge(experiment: Experiment, scoring: Scoring) -> list[str]:
    """A remark if the user named judged scorers but no judge. A dataset's own scorers cause none."""
    asked = [
        ref
        for ref in (*experiment.scorers, *experiment.criteria)
        if set(expanded([ref])) & set(scoring.judged)
    ]
    if experiment.judge or not asked or not scoring.judged_names:
        return []
    return [
        f"There is no judge, so {', '.join(dict.fromkeys(asked))} may be left unscored. "
        "Name one with --judge MODEL, here or later with: bakeoff score"
    ]


async def connect_for(
    role: str, providers: Providers, ref: str, sampling: Sampling, irrelevant: Sequence[str]
) -> Model:
    """Connects a model that is no contender's, and drops the remarks on it that hold `irrelevant` words."""
    known = len(providers.remarks)
    try:
        model = await providers.connect(ref, sampling)
    except UserError as error:
        raise UserError(f"The {role} cannot be used. {error}") from None
    providers.remarks[known:] = [
        remark for remark in providers.remarks[known:] if not any(words in remark for words in irrelevant)
    ]
    return model


async def judge_model(providers: Providers, ref: str, experiment: Experiment) -> Model:
    sampling = Sampling(
        temperature=experiment.judge_temperature,
        max_tokens=experiment.judge_max_tokens,
        context=experiment.judge_context,
        thinking=experiment.judge_thinking,
    )
    # A judge is offered no tools, and its context size holds even where the server cannot be told.
    irrelevant = ("has no tool calling", "a context setting")
    model = await connect_for("judge", providers, ref, sampling, irrelevant)
    if not sampling.context and (model.spec.sampling.context or USUAL_CONTEXT) < USUAL_CONTEXT:
        # The provider chose a size that suits an agent's short task, but a judge reads whole traces.
        larger = sampling.model_copy(update={"context": USUAL_CONTEXT})
        return await connect_for("judge", providers, ref, larger, (*irrelevant, "tokens at most"))
    return model


async def connect_judge(
    scoring: Scoring, experiment: Experiment, providers: Providers, agents: Sequence[Model] = ()
) -> Callable[[Store, Run], None]:
    """Connects and checks the judge. Returns a function that attaches it to the run, once that is stored."""
    embeddings, model = Embeddings(experiment.endpoints, experiment.timeout), None
    embeddings.check(experiment.embedder or LOCAL)
    if experiment.judge is not None and scoring.judged_names:
        if experiment.judge_context and experiment.judge_context < _LEAST_CONTEXT:
            raise UserError(
                f"No question fits the judge's context. Give --judge-context {_LEAST_CONTEXT} or more."
            )
        model = await judge_model(providers, experiment.judge, experiment)

    def attach(store: Store, run: Run) -> None:
        client, waits = None, True
        if model:
            addresses = providers.addresses(model.spec.provider)
            client = JudgeClient(store, run, model, addresses[0])
            busy = [address for each in agents for address in providers.addresses(each.spec.provider)]
            waits = model.evicts or bool(_local_ports(addresses) & _local_ports(busy))
        scoring.judging = Judging(client, embeddings.embed, waits)

    return attach


def _local_ports(addresses: Sequence[str]) -> set[int | None]:
    return {urlsplit(address).port for address in addresses if "://" in address and is_loopback(address)}
