"""Deciding which logs are one contender's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from bakeoff.core.text import one_line, plural
from bakeoff.core.trial import Contender
from bakeoff.engine.importing.logs.buffer import Item

_LONGEST_LABEL = 120


def assign(items: Sequence[Item], present: Sequence[Contender], name: str | None) -> list[str]:
    """Gives each item its contender, which may be one that the run has. Returns remarks."""
    systems: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        systems[name or item.contender.label].append(item)
    taken, remarks = list(present), []
    for system, own in systems.items():
        groups = [own] if name else _designs(own, present)
        for group in groups:
            mixed = len({item.contender.id for item in group}) > 1
            contender = _named(group, name) if name else _merged(group)
            contender = _placed(contender, system, len(groups) > 1, taken)
            if mixed and not name:
                ways = f"models ({contender.model})" if ", " in (contender.model or "") else "settings"
                remarks.append(
                    f"The logs of {contender.label} have different {ways}. "
                    "No task was tried both ways, so they count as one contender."
                )
            for item in group:
                item.contender = contender
    return remarks


def _designs(items: list[Item], present: Sequence[Contender]) -> list[list[Item]]:
    """Two models or set-ups that tried the same task are being compared, so they never merge."""
    working = {item.contender.id: item.contender for item in items if item.worked}
    for item in items if len(working) == 1 else ():
        # A log that ends before the first reply may not name its model. Leaving it out would flatter that.
        if not item.worked and item.contender.model is None:
            [item.contender] = working.values()
    known = {part for each in present for part in _parts(each)}
    if any(item.contender.models or item.contender.id in known for item in items):
        return _grouped(items, lambda each: each.id)
    by_model = _apart_if_rivals(items, lambda each: each.model)
    return [group for own in by_model for group in _apart_if_rivals(own, lambda each: each.id)]


def _apart_if_rivals(items: list[Item], trait: Callable[[Contender], object]) -> list[list[Item]]:
    groups = _grouped(items, trait)
    tried = Counter(key for own in groups for key in {item.case.key for item in own})
    return groups if max(tried.values()) > 1 else [items]


def _grouped(items: list[Item], trait: Callable[[Contender], object]) -> list[list[Item]]:
    groups: defaultdict[object, list[Item]] = defaultdict(list)
    for item in items:
        groups[trait(item.contender)].append(item)
    return list(groups.values())


def _merged(items: list[Item]) -> Contender:
    designs = {item.contender.id: item.contender for item in items}
    if len(designs) == 1:
        return items[0].contender
    options = {"merged": sorted(designs)}
    return items[0].contender.model_copy(update={"options": options, "logged_model": _models(items)})


def _parts(contender: Contender) -> set[object]:
    merged = contender.options.get("merged")
    return {contender.id, *(merged if isinstance(merged, list) else ())}


def _named(items: list[Item], name: str) -> Contender:
    agents = ", ".join(sorted({item.contender.agent for item in items}))
    return Contender(label=name, agent=agents, options={"name": name}, logged_model=_models(items))


def _models(items: list[Item]) -> str | None:
    return ", ".join(sorted({item.contender.model for item in items if item.contender.model})) or None


def _placed(contender: Contender, system: str, among_others: bool, taken: list[Contender]) -> Contender:
    label = one_line(system, _LONGEST_LABEL) or "agent"
    for other in taken:
        if "name" in contender.options:
            if other.label == label:
                return other
        elif contender.id in _parts(other) and other.label.startswith(label):
            return other
    labels = {other.label for other in taken}
    if (among_others or label in labels) and contender.model and "@" not in label:
        label += f"@{one_line(contender.model.rpartition('/')[2], _LONGEST_LABEL)}"
    numbered = (label if number == 1 else f"{label}#{number}" for number in range(1, len(labels) + 2))
    taken.append(
        contender.model_copy(update={"label": next(each for each in numbered if each not in labels)})
    )
    return taken[-1]


def repeats_remark(items: Sequence[Item]) -> list[str]:
    """Where nothing but the user can tell a second try from a second system."""
    tries = Counter((item.contender.label, item.case.key, item.repeat) for item in items)
    doubled = Counter(label for (label, _, _), count in tries.items() if count > 1)
    if not doubled:
        return []
    where = ", ".join(f"{plural(count, 'task')} of {label}" for label, count in doubled.items())
    return [
        f"There are several logs for {where}, which count as repeats. If they are of different systems, "
        "delete the run and import each with a --contender of its own."
    ]
