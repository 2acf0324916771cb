"""Grouping imported logs into contenders, and labelling those."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from bakeoff.core.text import one_line, plural
from bakeoff.core.trial import Contender
from bakeoff.engine.importing.logs.buffer import BufferedLog

_LONGEST_LABEL = 120


def assign(items: Sequence[BufferedLog], present: Sequence[Contender], name: str | None) -> list[str]:
    """Set each log's contender, reusing those `present` in the run. Returns remarks for the user."""
    taken, remarks = list(present), []
    for own in _grouped(items, lambda each: name or each.label):
        system = name or own[0].contender.label
        groups = [own] if name else _split_by_setup(own, present)
        for group in groups:
            mixed = len({item.contender.id for item in group}) > 1
            contender = _named(group, name) if name else _merged(group)
            contender = _find_or_add(contender, system, len(groups) > 1, taken)
            if mixed and not name:
                ways = f"models ({contender.model})" if ", " in (contender.model or "") else "settings"
                remarks.append(
                    f"The logs of {contender.label} have different {ways}. "
                    "No task was tried both ways, so they count as one contender."
                )
            for item in group:
                item.contender = contender
    return remarks


def _split_by_setup(items: list[BufferedLog], present: Sequence[Contender]) -> list[list[BufferedLog]]:
    """Group one system's logs. Models or settings that tried the same task are being compared, so stay apart."""
    replied = {item.contender.id: item.contender for item in items if item.has_reply}
    for item in items if len(replied) == 1 else ():
        # A log that ends before the first reply may name no model. Leaving it out would inflate the score.
        if not item.has_reply and item.contender.model is None:
            [item.contender] = replied.values()
    known = {part for each in present for part in _member_ids(each)}
    if any(item.contender.models or item.contender.id in known for item in items):
        return _grouped(items, lambda each: each.id)
    by_model = _split_if_same_task(items, lambda each: each.model)
    return [group for own in by_model for group in _split_if_same_task(own, lambda each: each.id)]


def _split_if_same_task(
    items: list[BufferedLog], key_of: Callable[[Contender], object]
) -> list[list[BufferedLog]]:
    groups = _grouped(items, key_of)
    tried = Counter(key for own in groups for key in {item.case.key for item in own})
    return groups if max(tried.values()) > 1 else [items]


def _grouped(items: Sequence[BufferedLog], key_of: Callable[[Contender], object]) -> list[list[BufferedLog]]:
    groups: defaultdict[object, list[BufferedLog]] = defaultdict(list)
    for item in items:
        groups[key_of(item.contender)].append(item)
    return list(groups.values())


def _merged(items: list[BufferedLog]) -> Contender:
    setups = {item.contender.id: item.contender for item in items}
    if len(setups) == 1:
        return items[0].contender
    options = {"merged": sorted(setups)}
    return items[0].contender.model_copy(update={"options": options, "logged_model": _models(items)})


def _member_ids(contender: Contender) -> set[object]:
    """The contender's own id, and the ids of the set-ups that were merged into it."""
    merged = contender.options.get("merged")
    return {contender.id, *(merged if isinstance(merged, list) else ())}


def _named(items: list[BufferedLog], name: str) -> Contender:
    agents = ", ".join(sorted({item.contender.agent for item in items}))
    return Contender(label=name, agent=agents, options={"name": name}, logged_model=_models(items))


def _models(items: list[BufferedLog]) -> str | None:
    return ", ".join(sorted({item.contender.model for item in items if item.contender.model})) or None


def _find_or_add(contender: Contender, system: str, among_others: bool, taken: list[Contender]) -> Contender:
    """Return the matching contender in `taken`, or add this one there under a label that is not in use."""
    label = one_line(system, _LONGEST_LABEL) or "agent"
    for other in taken:
        if "name" in contender.options:
            if other.label == label:
                return other
        elif contender.id in _member_ids(other) and other.label.startswith(label):
            return other
    labels = {other.label for other in taken}
    if (among_others or label in labels) and contender.model and "@" not in label:
        label += f"@{one_line(contender.model.rpartition('/')[2], _LONGEST_LABEL)}"
    numbered = (label if number == 1 else f"{label}#{number}" for number in range(1, len(labels) + 2))
    label = next(each for each in numbered if each not in labels)
    taken.append(contender.model_copy(update={"label": label}))
    return taken[-1]


def repeats_remark(items: Sequence[BufferedLog]) -> list[str]:
    """Point out tasks with several logs: only the user knows whether they are repeats or different systems."""
    tries = Counter((item.contender.label, item.case.key, item.repeat) for item in items)
    doubled = Counter(label for (label, _, _), count in tries.items() if count > 1)
    if not doubled:
        return []
    where = ", ".join(f"{plural(count, 'task')} of {label}" for label, count in doubled.items())
    return [
        f"There are several logs for {where}, which count as repeats. If they are of different systems, "
        "delete the run and import each with a --contender of its own."
    ]
