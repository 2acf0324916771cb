"""Short, unique labels: a contender's agent, and then only what tells it from the others."""

from collections import Counter
from collections.abc import Callable, Sequence

from bakeoff.core.model import setting_text
from bakeoff.core.text import one_line
from bakeoff.core.trial import MAIN, Contender
from bakeoff.engine.remote import address
from bakeoff.engine.run.agent_names import agent_name, place_of
from bakeoff.engine.trial.user_code import in_memory

_Detail = Callable[[Contender], str]


def labelled(contenders: Sequence[Contender]) -> list[Contender]:
    """A label that a contender already has is kept, and lengthened only if it runs on several models."""
    labels = [one_line(each.label or agent_name(each.agent), 60) for each in contenders]
    for detail in _details(contenders):
        found = [detail(each) for each in contenders]
        variants = Counter(label for label, _ in set(zip(labels, found, strict=True)))
        labels = [label + extra * (variants[label] > 1) for label, extra in zip(labels, found, strict=True)]
    seen = Counter[str]()
    for position, label in enumerate(labels):
        while seen[labels[position]]:
            seen[label] += 1
            labels[position] = f"{label}#{seen[label]}"
        seen[labels[position]] += 1
    return [each.model_copy(update={"label": label}) for each, label in zip(contenders, labels, strict=True)]


def _details(contenders: Sequence[Contender]) -> list[_Detail]:
    specs = [each.models[MAIN] for each in contenders if each.models]
    names_differ = len({spec.name.removesuffix(":latest") for spec in specs}) == len(
        {spec.ref for spec in specs}
    )

    def model(contender: Contender) -> str:
        spec = contender.models.get(MAIN)
        return f"@{(spec.name if names_differ else spec.ref).removesuffix(':latest')}" if spec else ""

    def source(contender: Contender) -> str:
        return f"({place})" if (place := place_of(contender.agent)) else ""

    keys = dict.fromkeys(key for each in contenders for key in _settings(each))
    return [source, model, *(_setting(key) for key in keys)]


def _setting(key: str) -> _Detail:
    return lambda contender: f",{key}={value}" if (value := _settings(contender).get(key)) is not None else ""


def _settings(contender: Contender) -> dict[str, object]:
    """The settings that are short enough for a label. Contenders that differ only in a prompt are numbered."""
    sampling = contender.models[MAIN].sampling.model_dump() if contender.models else {}
    if sampling.get("thinking") is not None:
        # First, because other settings may differ only because this one does.
        sampling = {"thinking": setting_text(sampling.pop("thinking")), **sampling}
    roles = {role: spec.name for role, spec in contender.models.items() if role != MAIN}
    roles |= {role: address.short_name(member.url) for role, member in contender.members.items()}
    options = {name: value for name, value in contender.options.items() if isinstance(value, int | float)}
    limits = contender.limits.model_dump(exclude_defaults=True)
    return {**in_memory.bound_values(contender.agent), **sampling, **roles, **options, **limits}
