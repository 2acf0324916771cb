"""Making material fit the judge's context."""

from collections.abc import Sequence

from bakeoff.core.judge import Material

_SHORTEST_ITEM = 500
"""Characters. Below this an item says too little, so fewer items are shown instead."""
_GAP = 30
"""Room for the line that stands for items left out."""


def clip(text: str, room: int) -> str:
    """At most `room` characters: the start and the end, where errors and conclusions are."""
    if len(text) <= room:
        return text
    kept = room - len(f" [… {len(text):,} characters left out …] ")
    if kept <= 0:
        return text[: max(room, 0)]
    head = kept * 2 // 3
    return f"{text[:head]} [… {len(text) - kept:,} characters left out …] {text[len(text) - kept + head :]}"


def condense(material: Material, room: int) -> tuple[dict[str, str], list[str]]:
    """Each part as one text, together at most `room` characters, and a phrase for each that lost some."""
    parts = {title: [part] if isinstance(part, str) else list(part) for title, part in material.items()}
    share = _fair_share([_size(items) for items in parts.values()], room)
    texts, losses = {}, []
    for title, items in parts.items():
        texts[title], shown = _fitted(items, share)
        if shown < len(items):
            losses.append(f"{shown:,} of {len(items):,} entries of the {title}")
        elif _size(items) > share:
            losses.append(f"the {title} shortened")
    return texts, losses


def _size(items: Sequence[str]) -> int:
    return max(0, sum(len(item) + 2 for item in items) - 2)


def _fair_share(sizes: Sequence[int], room: int) -> int:
    """The largest limit for each at which all fit, so that short ones stay whole."""
    for position, size in enumerate(sorted(sizes)):
        if size > (share := room // (len(sizes) - position)):
            return max(share, 0)
        room -= size
    return max(sizes, default=0)


def _fitted(items: Sequence[str], room: int) -> tuple[str, int]:
    if _size(items) <= room:
        return "\n\n".join(items), len(items)
    needs = [min(len(item), _SHORTEST_ITEM) + 2 for item in items]
    count = len(items)
    if sum(needs) > room:
        count = max(min(2, count), min(count - 1, room * count // (sum(needs) + _GAP * count)))
    chosen = _sample(len(items), count)
    gaps = [after - before - 1 for before, after in zip([-1, *chosen], chosen, strict=False)]
    spare = room - 2 * (count - 1) - _GAP * sum(gap > 0 for gap in gaps)
    share = _fair_share([len(items[place]) for place in chosen], spare)
    lines = []
    for place, gap in zip(chosen, gaps, strict=True):
        lines += [f"[… {gap:,} left out …]"] * (gap > 0) + [clip(items[place], share)]
    return "\n\n".join(lines)[:room], count


def _sample(total: int, count: int) -> list[int]:
    """A quarter from the start, a quarter from the end, and the rest evenly between."""
    if count >= total:
        return list(range(total))
    edge = max(1, count // 4)
    inner, between = count - 2 * edge, total - 2 * edge
    middle = (edge + (2 * place + 1) * between // (2 * inner) for place in range(inner))
    return [*range(edge), *middle, *range(total - edge, total)]
