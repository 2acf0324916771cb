"""Planning a shootout: an ordinary run of one agent on several local models, over a short bundled mix."""

from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.text import listed, plural, rough_duration
from bakeoff.engine.config.settings import validated
from bakeoff.engine.run.cases import dataset_for
from bakeoff.engine.run.estimate import estimate
from bakeoff.engine.store import Store
from bakeoff.providers.pool import ModelInfo, Providers

DATASET = "shootout"
_KEPT = {"max_cases", "sample", "repeats", "seed", "sampling", "endpoints", "timeout", "retries", "tag"}
_STEPS = 4
_SHORT_REPLIES = {"max_tokens": 1024, "context": 4096}
# A model's speed is roughly inverse to its size. These only have to tell minutes from hours.
_GPU_SECONDS_PER_GB, _CPU_SECONDS_PER_GB = 0.4, 5.0
"""For one trial."""


class Shootout(NamedTuple):
    experiment: Experiment
    sizes: Sequence[int | None]
    """Each model's size on disk, in bytes."""


async def plan_shootout(names: Sequence[str], given: Experiment) -> Shootout:
    """Without names, it takes every chat model that Ollama runs on its own machine, smallest first."""
    async with Providers(endpoints=given.endpoints) as providers:
        refs = list(dict.fromkeys(providers.with_provider(name, "ollama") for name in names))
        report = await providers.report("ollama")
    if not refs and not report.healthy:
        raise UserError(report.problem)
    refs = refs or [model.ref for model in sorted(report.models, key=_size) if not model.note]
    if not refs:
        raise UserError("Ollama has no local chat model. Download some, as in: ollama pull qwen3:4b")
    settings = given.model_dump(include=_KEPT, exclude_unset=True)
    # Thinking needs far more room, which the provider's own limits give.
    defaults = {"temperature": 0, "thinking": False} | ({} if given.sampling.thinking else _SHORT_REPLIES)
    settings["sampling"] = defaults | given.sampling.model_dump(exclude_none=True)
    settings |= {"agents": ["react"], "models": refs, "datasets": [DATASET], "limits": {"steps": _STEPS}}
    settings["unload"] = True
    sizes = {model.ref.removesuffix(":latest"): model.size for model in report.models}
    return Shootout(validated(settings), [sizes.get(ref.removesuffix(":latest")) for ref in refs])


def _size(model: ModelInfo) -> int:
    return model.size or 0


def announcement(store: Store, shootout: Shootout) -> str:
    """What will run, and how long it may take."""
    experiment = shootout.experiment
    dataset, sampling = dataset_for(experiment), experiment.sampling
    names = listed([ref.removeprefix("ollama:") for ref in experiment.models], most=12)
    limit = f", replies of up to {sampling.max_tokens:,} tokens" if sampling.max_tokens else ""
    thinking = "on" if sampling.thinking else "off"
    what = f"{plural(len(dataset.cases), 'case')} on {names}, with thinking {thinking}{limit}."
    if seconds := estimate(store, experiment, dataset).seconds:
        return f"{what} About {rough_duration(seconds)}, going by earlier runs."
    if not all(shootout.sizes):
        return f"{what} There is no earlier run to estimate the time from."
    work = sum(filter(None, shootout.sizes)) / 1e9 * len(dataset.cases) * experiment.repeats
    fast, slow = (rough_duration(work * each) for each in (_GPU_SECONDS_PER_GB, _CPU_SECONDS_PER_GB))
    longer = " Thinking takes several times as long." * bool(sampling.thinking)
    return f"{what} A guess from their sizes: {fast} on a GPU, {slow} without one.{longer}"
