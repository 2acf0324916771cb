"""A judge groups the failures that nothing else explains into a few themes."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Literal

from pydantic import Field, create_model

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.core.judge import NoVerdict, Verdict, ask_all
from bakeoff.core.report import text_of
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line
from bakeoff.core.transcript import call_spans, tool_uses
from bakeoff.core.trial import COUNTED
from bakeoff.engine.grading.failures import THEME, findings_of
from bakeoff.engine.grading.judge_client import JudgeClient
from bakeoff.engine.grading.judged import JudgeSession
from bakeoff.engine.grading.setup import judge_model
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.marks import MARKED_WRONG, marked_scores

MOST_THEMES = 5
NOTHING_TO_GROUP = "There is nothing to group: no wrong trial lacks a cause."
_EXAMPLES = 40
_OTHER = "other"
_EXPLAIN_NOTHING = (None, "unexplained", "no fault found", "wrong reasoning", MARKED_WRONG)
_NAME_THEMES = f"""An agent failed in each of these trials. Name up to {MOST_THEMES} kinds of mistake that recur.
Give each kind a name of two to six words that says what the agent did wrong, not what the task was about."""
_CHOOSE_THEME = f"""An agent failed in this trial. Choose the theme that best describes its mistake.
Copy the theme exactly, or choose "{_OTHER}" if none fits."""


class _Themes(Verdict):
    themes: list[str] = Field(min_length=1)


def unexplained(store: Store, run: Run) -> list[int]:
    """The wrong trials with no faulty call, failed check or cause."""
    if run.primary not in marked_scores(run.primary, store.scores.measures(run.id)):
        return []
    wrong = list(store.trials.ids(Filter(runs=(run.id,), wrong=True, statuses=COUNTED)))
    found, causes = findings_of(store, run, wrong), store.figures.categories(wrong, "cause")
    explained = {trial for trial, own in found.items() if any(each.source != "judge" for each in own)}
    return [trial for trial in wrong if trial not in explained and causes.get(trial) in _EXPLAIN_NOTHING]


async def group_failures(
    store: Store,
    runs: Sequence[Run],
    judge: str | None,
    approve: Callable[[int, str], None] = lambda *_: None,
) -> Counter[str]:
    """Stores a theme with each unexplained failure, and returns their totals. No score changes.

    `approve` is given the number of calls and the judge, and may raise to refuse them.
    """
    from bakeoff.engine.run.contenders import providers_for  # loads LangChain

    run, experiment = runs[0], runs[0].experiment
    if not (judge := judge or experiment.judge):
        raise UserError(f"Run {run.id} has no judge. Name one with --judge MODEL.")
    trials = {trial: each for each in runs for trial in unexplained(store, each)}
    if not trials:
        raise UserError(NOTHING_TO_GROUP)
    approve(len(trials) + 1, judge)
    accounts = [_account(store, each, trial) for trial, each in trials.items()]
    async with providers_for(experiment, None) as providers:
        model = await judge_model(providers, judge, experiment)
        client = JudgeClient(store, run, model, providers.addresses(model.spec.provider)[0])
        session = JudgeSession(client, None, run.id, dry_run=False)
        try:
            examples = accounts[:: (len(accounts) - 1) // _EXAMPLES + 1]
            named = await session.ask(_NAME_THEMES, {"failed trials": examples}, _Themes)
        except NoVerdict as failure:
            raise UserError(f"The judge named no themes. {failure}") from None
        names = (one_line(name, 80) for name in named.themes[:MOST_THEMES])
        themes = list(dict.fromkeys(filter(None, [*names, _OTHER])))
        one_of: Any = Literal[tuple(themes)]
        form = create_model("_Theme", __base__=Verdict, theme=(one_of, ...))
        verdicts = await ask_all(
            session.ask(_CHOOSE_THEME, {"themes": themes, "trial": each}, form) for each in accounts
        )
    totals = Counter[str]()
    with store.connection.transaction():
        measure = Measure(
            name=THEME, unit="category", better=None, summary="The judge's name for the mistake."
        )
        for (trial, each), verdict in zip(trials.items(), verdicts, strict=True):
            if isinstance(verdict, NoVerdict):
                score = Score.unscored(THEME, str(verdict))
            else:
                score = Score(name=THEME, label=dict(verdict)["theme"], reason=verdict.reasoning)
            totals[score.label or "(the judge gave no usable reply)"] += 1
            store.scores.declare(each.id, [measure])
            store.scores.add(trial, [score.model_copy(update={"scorer": "themes", "judge": client.name})])
    return totals


def _account(store: Store, run: Run, trial_id: int) -> str:
    trial = store.trials.get(trial_id)
    case, primary = store.runs.case(run.id, trial.case), store.scores.of(trial_id).get(run.primary)
    parts = {
        "Task": " / ".join(turn.prompt for turn in case.turns),
        "Reference": case.turns[-1].expected,
        "Tool calls": "; ".join(text_of(call_spans(use.called.call)) for use in tool_uses(trial.events)),
        "Reply": trial.answer or trial.problem,
        "Scored wrong because": primary and primary.reason,
        "A reviewer's note": store.marks.of(trial_id).note,
    }
    return "\n".join(f"{name}: {_ends(text)}" for name, text in parts.items() if text)


def _ends(text: str, each: int = 400) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 2 * each else f"{text[:each]} … {text[-each:]}"
