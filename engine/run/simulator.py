"""Connecting the models that play the environment. They belong to the run, not to any contender."""

from bakeoff.core.environment import SIMULATOR
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import Model, Sampling
from bakeoff.engine.run.contenders import same_model
from bakeoff.providers.pool import Providers

_LONGEST_REPLY = 1024
"""Caps the simulator's replies, because its time does not count toward the trial's limit."""


async def connect_simulator(experiment: Experiment, providers: Providers) -> dict[str, Model]:
    if experiment.simulator is None:
        return {}
    # With another context size, a local server would reload a model that plays both parts.
    sampling = Sampling(temperature=0, max_tokens=_LONGEST_REPLY, context=experiment.sampling.context)
    known = len(providers.remarks)
    try:
        model = await providers.connect(experiment.simulator, sampling)
    except UserError as error:
        raise UserError(f"The simulator cannot be used. {error}") from None
    providers.remarks[known:] = [
        each for each in providers.remarks[known:] if "has no tool calling" not in each
    ]
    return {SIMULATOR: model}


async def reconnect_simulator(run: Run, providers: Providers) -> dict[str, Model]:
    return {role: await same_model(spec, providers) for role, spec in run.stage_models.items()}
