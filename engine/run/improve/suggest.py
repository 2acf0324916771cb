"""One proposal for a prompt that the user is editing."""

from bakeoff.core.errors import UserError
from bakeoff.core.search import WriterUsage
from bakeoff.core.trial import COUNTED
from bakeoff.engine.run.contenders import providers_for
from bakeoff.engine.run.improve.writer import MOST_FAILURES, WriterChoice, connect_writer, write
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter


async def suggest_prompt(
    store: Store,
    version: Version,
    option: str,
    prompt: str,
    trial: int | None,
    writer: WriterChoice,
    seed: int,
) -> tuple[str, WriterUsage]:
    """It reads the version's failures, starting with `trial` if that is one."""
    run, contender = version
    wrong = store.trials.ids(Filter(runs=(run.id,), contender=contender.label, wrong=True, statuses=COUNTED))
    if not (ids := sorted(wrong, key=lambda each: each != trial)[:MOST_FAILURES]):
        raise UserError(f"{contender.label} has no failure to learn from in run {run.id}.")
    async with providers_for(run.experiment) as providers:
        model = await connect_writer(providers, writer, contender, run.experiment.sampling)
        written = await write(store, run, model, option, prompt, [*map(store.trials.get, ids)], seed)
    if written.rejected:
        raise UserError(
            f"The writer's proposal was rejected: {written.rejected}. Try again, or another writer."
        )
    return written.text, WriterUsage.of(model.spec.ref, [written.usage])
