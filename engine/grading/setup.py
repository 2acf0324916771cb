"""Choosing a run's scorers, and connecting its judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from bakeoff.core import registry
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import Model, Sampling
from bakeoff.core.network import is_loopback
from bakeoff.engine.grading.judge_client import JudgeClient
from bakeoff.engine.grading.judged import Judging
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.store import Store
from bakeoff.engine.trial.user_code.loading import shown
from bakeoff.providers.embeddings import LOCAL, Embeddings
from bakeoff.providers.pool import Providers

_LEAST_CONTEXT = 2048


def expanded(refs: Iterable[str]) -> tuple[str, ...]:
    """Replaces each group name, such as `metrics`, with its scorers, and drops duplicates."""
    known = registry.entries("scorer")
    groups = (known[ref].load() if ref in known and "group" in known[ref].traits else [ref] for ref in refs)
    return tuple(dict.fromkeys(ref for group in groups for ref in group))


def scoring_for(
    experiment: Experiment, refs: Iterable[str], folder: Path, *, fill: bool = True
) -> tuple[Scoring, list[str]]:
    """Loads the scorers, with remarks. With `fill`, a judge that no scorer uses gets the `metrics` group."""
    scoring, remarks = Scoring.of(experiment, expanded(refs), folder), []
    if experiment.judge and fill and not scoring.judged_names:
        scoring = Scoring.of(experiment, expanded([*scoring.scorers, "metrics"]), folder)
        remarks.append(
            "No judged scorer is named, so the judge gives the trajectory metrics. --scorer names others."
        )
    for ref, scorer in scoring.scorers.items():
        if ":" in ref and any(each.name == "correct" for each in scorer.measures):
            remarks.append(
                f"{shown(ref)} takes the place of the built-in score `correct`. Rename it to keep both."
            )
    return scoring, remarks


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


@dataclass(frozen=True)
class JudgeSetup:
    """A judge that is connected and checked. `attach` binds it to the run once that is stored."""

    scoring: Scoring
    providers: Providers
    embeddings: Embeddings
    model: Model | None

    @classmethod
    async def connect(cls, scoring: Scoring, experiment: Experiment, providers: Providers) -> Self:
        embeddings = Embeddings(experiment.endpoints, experiment.timeout)
        embeddings.check(experiment.embedder or LOCAL)
        if experiment.judge is None or not scoring.judged_names:
            return cls(scoring, providers, embeddings, None)
        if experiment.judge_context and experiment.judge_context < _LEAST_CONTEXT:
            raise UserError(
                f"No question fits the judge's context. Give --judge-context {_LEAST_CONTEXT} or more."
            )
        sampling = Sampling(
            temperature=experiment.judge_temperature,
            max_tokens=experiment.judge_max_tokens,
            context=experiment.judge_context,
        )
        known = len(providers.remarks)
        try:
            model = await providers.connect(experiment.judge, sampling)
        except UserError as error:
            raise UserError(f"The judge cannot be used. {error}") from None
        # A judge is offered no tools, and its context size holds even where the server cannot be told.
        irrelevant = ("has no tool calling", "a context setting")
        providers.remarks[known:] = [
            remark for remark in providers.remarks[known:] if not any(words in remark for words in irrelevant)
        ]
        return cls(scoring, providers, embeddings, model)

    def attach(self, store: Store, run: Run, agents: Sequence[Model] = ()) -> None:
        client, waits = None, True
        if self.model:
            addresses = self.providers.addresses(self.model.spec.provider)
            client = JudgeClient(store, run, self.model, addresses[0])
            busy = [address for each in agents for address in self.providers.addresses(each.spec.provider)]
            waits = self.model.evicts or bool(_local_ports(addresses) & _local_ports(busy))
        self.scoring.judging = Judging(client, self.embeddings.embed, waits)


def _local_ports(addresses: Sequence[str]) -> set[int | None]:
    return {urlsplit(address).port for address in addresses if "://" in address and is_loopback(address)}
