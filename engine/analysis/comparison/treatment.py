"""The warning that a server treated some contenders differently: tools as text, or a setting dropped."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from bakeoff.core.text import listed
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults
from bakeoff.engine.store import Store

_TRIALS_READ = 50
"""A refusal holds for the rest of a run, so an even sample of a contender's trials reveals it."""


def unequal_treatment(store: Store, contenders: Sequence[ContenderResults]) -> Iterator[str]:
    ran = [each for each in contenders if each.run.origin != "import" and len(each.ids)]
    treated: defaultdict[str, list[ContenderResults]] = defaultdict(list)
    for each in ran:
        for treatment in _treatments(store, each):
            treated[treatment].append(each)
    clauses = []
    for treatment, some in treated.items():
        # A contender with the same models would have met the same refusal, had it used that feature.
        models = [each.contender.models for each in some]
        if any(each.contender.models not in models for each in ran):
            clauses.append(f"{listed([each.name for each in some])} {treatment}")
    if clauses:
        yield f"The contenders were not treated alike: {'; '.join(clauses)}. That may explain a difference."


def _treatments(store: Store, results: ContenderResults) -> list[str]:
    sample = [*results.ids[:: len(results.ids) // _TRIALS_READ + 1].tolist(), int(results.ids[-1])]
    notes = store.figures.notes(sample, ("text_tools", "dropped"))
    dropped = {f"the {name} setting" for name in results.contender.dropped}
    dropped |= {text for topic, text in notes if topic == "dropped"}
    as_text = ["got tools as text in the prompt"] * any(topic == "text_tools" for topic, _ in notes)
    return [*as_text, *(f"ran without {what}" for what in sorted(dropped))]
