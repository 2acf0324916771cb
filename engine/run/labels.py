"""Short, unique labels: a contender's agent, and then only what tells it from the others."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from bakeoff.core.model import setting_text
from bakeoff.core.names import value_names
from bakeoff.core.text import one_line
from bakeoff.core.trial import MAIN, Contender
from bakeoff.engine.config.overrides import as_text
from bakeoff.engine.remote import address
from bakeoff.engine.run.agent_names import agent_names, place_of
from bakeoff.engine.trial.user_code import in_memory


def labelled(contenders: Sequence[Contender], *, crossed: bool = False) -> list[Contender]:
    """A label that a contender already has is kept, and lengthened only by what else varies.

    If they are `crossed`, as in a sweep, each one's agent and model become factors too.
    """
    names = agent_names([each.agent for each in contenders])
    given = [one_line(each.label or names[each.agent], 60) for each in contenders]
    agents = _lengthened(
        given, [f"({place})" if (place := place_of(each.agent)) else "" for each in contenders]
    )
    models = _model_names(contenders)
    labels = _lengthened(agents, [f"@{model}" if model else "" for model in models])
    for extras in _details(contenders):
        labels = _lengthened(labels, extras)
    seen = Counter[str]()
    for position, label in enumerate(labels):
        while seen[labels[position]]:
            seen[label] += 1
            labels[position] = f"{label}#{seen[label]}"
        seen[labels[position]] += 1
    named = []
    for each, label, agent, model in zip(contenders, labels, agents, models, strict=True):
        factors = {"agent": agent, **({"model": model} if model else {}), **each.factors} if crossed else {}
        named.append(each.model_copy(update={"label": label, "factors": factors}))
    return named


def _lengthened(labels: Sequence[str], extras: Sequence[str]) -> list[str]:
    """Adds each extra to its label, where that tells apart contenders whose labels are the same."""
    variants = Counter(label for label, _ in set(zip(labels, extras, strict=True)))
    return [label + extra * (variants[label] > 1) for label, extra in zip(labels, extras, strict=True)]


def _model_names(contenders: Sequence[Contender]) -> list[str]:
    specs = [each.models[MAIN] for each in contenders if each.models]
    names_differ = len({spec.name.removesuffix(":latest") for spec in specs}) == len(
        {spec.ref for spec in specs}
    )
    mains = (each.models.get(MAIN) for each in contenders)
    return [
        (spec.name if names_differ else spec.ref).removesuffix(":latest") if spec else "" for spec in mains
    ]


def _details(contenders: Sequence[Contender]) -> Iterator[list[str]]:
    """For each setting, what it would add to each label: first those that are varied, and last the long texts."""
    tables: list[Sequence[Mapping[str, object]]] = [
        [each.factors for each in contenders],
        [_settings(each) for each in contenders],
        _text_names(contenders),
    ]
    for table in tables:
        for key in dict.fromkeys(key for own in table for key in own):
            yield ["" if own.get(key) is None else f",{key}={own[key]}" for own in table]


def _text_names(contenders: Sequence[Contender]) -> list[dict[str, str]]:
    """A few words for each prompt or other text that differs from the first contender's of the same agent."""
    texts = [
        {name: as_text(value) for name, value in each.options.items()}
        | {f"tool.{name}": text for name, text in each.tool_descriptions.items()}
        for each in contenders
    ]
    agents = [each.agent for each in contenders]
    named: list[dict[str, str]] = [{} for _ in contenders]
    for key in dict.fromkeys(key for own in texts for key in own):
        distinct = list(dict.fromkeys(own[key] for own in texts if key in own))
        names = dict(zip(distinct, value_names(distinct), strict=True))
        for own, agent, found in zip(texts, agents, named, strict=True):
            if key in own and own[key] != texts[agents.index(agent)].get(key):
                found[key] = names[own[key]]
    return named


def _settings(contender: Contender) -> dict[str, object]:
    """The settings that are short enough to stand whole in a label."""
    sampling = contender.models[MAIN].sampling.model_dump() if contender.models else {}
    if sampling.get("thinking") is not None:
        # First, because other settings may differ only because this one does.
        sampling = {"thinking": setting_text(sampling.pop("thinking")), **sampling}
    roles = {role: spec.name for role, spec in contender.models.items() if role != MAIN}
    roles |= {role: address.short_name(member.url) for role, member in contender.members.items()}
    options = {name: value for name, value in contender.options.items() if isinstance(value, int | float)}
    limits = contender.limits.model_dump(exclude_defaults=True)
    return {**in_memory.bound_values(contender.agent), **sampling, **roles, **options, **limits}
