"""What the models that play the environment have cost."""

from bakeoff.core.experiment import Run
from bakeoff.core.text import count, dollars, plural
from bakeoff.core.transcript import spend_of
from bakeoff.core.trial import Spend
from bakeoff.engine.store import Store


class SimulatorUsage(Spend):
    """It is no part of any contender's figures."""

    role: str
    model: str

    @property
    def line(self) -> str:
        who = f"{self.role.capitalize()} {self.model}"
        if not self.calls:
            return f"{who}: no calls."
        tokens = f"{count(self.tokens_in)} tokens in, {count(self.tokens_out)} out"
        cost = "cost unknown" if self.cost_usd is None else dollars(self.cost_usd)
        return f"{who}: {plural(self.calls, 'call')}, {tokens}, {cost}."


def simulator_usage(store: Store, run: Run) -> list[SimulatorUsage]:
    replies = store.trials.simulator_replies(run.id) if run.stage_models else []
    return [
        SimulatorUsage(
            role=role, model=spec.ref, **dict(spend_of([each for each in replies if each.actor == role]))
        )
        for role, spec in run.stage_models.items()
    ]
