"""Time, tokens and money, also by sub-agent."""

from collections.abc import Iterator

from bakeoff.console.tui.styling import MUTED, dotted
from bakeoff.console.tui.trial.details import TrialDetails
from bakeoff.console.tui.widgets.blocks import Block, fact
from bakeoff.core.events import ModelReplied
from bakeoff.core.text import count, dollars, duration, plural
from bakeoff.core.transcript import spend_of


def spending(details: TrialDetails) -> Iterator[Block]:
    trial = details.trial
    if trial.status == "running":
        return
    first = trial.first_token is not None and (f"first token {duration(trial.first_token)}", MUTED)
    waited = (trial.waited or 0) >= 0.05 and (f"waited {duration(trial.waited)}", MUTED)
    yield fact("time", dotted(duration(trial.seconds), first or None, waited or None))
    yield fact(
        "tokens",
        dotted(f"{count(trial.tokens_in)} in", f"{count(trial.tokens_out)} out", dollars(trial.cost_usd)),
    )
    retried = f"{trial.retries} retried" if trial.retries else ""
    yield fact(
        "calls", dotted(f"{count(trial.model_calls)} model", f"{count(trial.tool_calls)} tool", retried)
    )
    for actor, spend in trial.actors.items() if len(trial.actors) > 1 else ():
        tokens = f"{count(spend.tokens_in)} in, {count(spend.tokens_out)} out"
        yield fact(actor, dotted(plural(spend.calls, "call"), tokens, duration(spend.seconds)))
    for role in details.run.stage_models:
        own = (each for each in trial.events if isinstance(each, ModelReplied) and not each.billed)
        if (spend := spend_of([each for each in own if each.actor == role])).calls:
            tokens = f"{count(spend.tokens_in)} in, {count(spend.tokens_out)} out"
            apart = ("not counted above", MUTED)
            yield fact(role, dotted(plural(spend.calls, "call"), tokens, dollars(spend.cost_usd), apart))
