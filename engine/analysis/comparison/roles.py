"""Whether each role of a team earned its tokens."""

from collections import Counter
from itertools import compress
from typing import Any

from bakeoff.core.events import ROOT
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults
from bakeoff.engine.analysis.comparison.records import Role
from bakeoff.engine.analysis.comparison.sentences import role_sentence
from bakeoff.engine.store import Store

Spends = list[dict[str, Any]]
"""One role's `Spend` in each trial where it acted, as stored."""


def roles_of(store: Store, results: ContenderResults) -> tuple[Role, ...]:
    counted = results.counted.tolist()
    spends: dict[str, Spends] = {}
    trials = 0
    for actors in compress(results.actors, counted):
        trials += bool(actors)
        for actor, spend in actors.items():
            spends.setdefault(actor, []).append(spend)
    if not spends.keys() - {ROOT}:
        return ()
    fixed, broke = Counter[str](), Counter[str]()
    for revisions in store.figures.details(results.ids[results.counted].tolist(), "revisions").values():
        for actor, changes in revisions.items():
            fixed[actor] += changes["fixed"]
            broke[actor] += changes["broke"]
            spends.setdefault(actor, [])
    tokens = {actor: _sum(own, "tokens_in", "tokens_out") for actor, own in spends.items()}
    all_tokens = None if None in tokens.values() else sum(filter(None, tokens.values()))

    def per_trial(total: float | None) -> float | None:
        return None if total is None else total / trials

    roles = []
    for actor, own in spends.items():
        share = (tokens[actor] or 0) / all_tokens if all_tokens else None
        roles.append(
            Role(
                role=actor,
                calls=(_sum(own, "calls") or 0) / trials,
                tokens=per_trial(tokens[actor]),
                token_share=share,
                seconds=per_trial(_sum(own, "seconds")),
                cost_usd=per_trial(_sum(own, "cost_usd")),
                fixed=fixed[actor],
                broke=broke[actor],
                sentence=role_sentence(actor, fixed[actor], broke[actor], share),
            )
        )
    return tuple(roles)


def _sum(spends: Spends, *names: str) -> float | None:
    """Trials where an amount is unknown are taken to be like the others."""
    total = 0.0
    for name in names:
        amounts = [amount for spend in spends if (amount := spend.get(name)) is not None]
        if spends and not amounts:
            return None
        total += sum(amounts) * len(spends) / max(1, len(amounts))
    return total
