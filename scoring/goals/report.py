"""The report on a run's goals: the contenders' mean results, spending, errors and timing, then each goal."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple, Self

from bakeoff.core.events import Noted
from bakeoff.core.family import StoredRun
from bakeoff.core.model import Usage
from bakeoff.core.report import Table
from bakeoff.core.rubric import RUBRIC
from bakeoff.core.score import Score
from bakeoff.core.text import count, dollars, duration, listed, percent, plural
from bakeoff.core.transcript import replies, tool_uses
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.scoring.goals.goal_tables import points, tables_for

MOST_GOALS = 50


@dataclass(frozen=True)
class Work:
    """The figures that the report needs from one trial."""

    trial: Trial
    """Without its events and evidence, so that a large run fits in memory."""
    scores: dict[str, Score]
    usage: dict[str, list[Usage]]
    """Of each model call, by role."""
    tools: Counter[str]
    failed_tools: int
    tool_seconds: float
    model_seconds: float
    violations: int

    @classmethod
    def read(cls, trial: Trial, scores: dict[str, Score]) -> Self:
        given, uses = replies(trial.events), tool_uses(trial.events)
        usage: defaultdict[str, list[Usage]] = defaultdict(list)
        for event in given:
            usage[event.actor.rstrip("0123456789 ") or event.actor].append(event.reply.usage)
        results = [use.returned for use in uses if use.returned]
        return cls(
            trial=trial.model_copy(update={"events": [], "evidence": {}}),
            scores=scores,
            usage=dict(usage),
            tools=Counter(use.called.call.name for use in uses),
            failed_tools=sum(bool(result.failed) for result in results),
            tool_seconds=sum(result.seconds or 0 for result in results),
            model_seconds=sum(event.reply.seconds or 0 for event in given),
            violations=sum(isinstance(event, Noted) and event.topic == "violation" for event in trial.events),
        )

    def value(self, name: str) -> float | None:
        return self.scores[name].value if name in self.scores else None

    @property
    def tokens(self) -> int | None:
        tokens_in, tokens_out = self.trial.tokens_in, self.trial.tokens_out
        return None if tokens_in is None or tokens_out is None else tokens_in + tokens_out


Works = Mapping[str, Sequence[Work]]
"""By contender."""
Round = dict[str, Work]
"""The trials that count for one goal and repeat, by contender."""


class _Row(NamedTuple):
    name: str
    read: Callable[[Work], float | None]
    write: Callable[[float | None], str]


_CORRECT = _Row("Output validated", lambda work: work.value("correct"), percent)
_RUBRIC = _Row("Rubric points", lambda work: work.value(RUBRIC), points)
_TOKENS = _Row("Tokens", lambda work: work.tokens, count)
_COST = _Row("Cost", lambda work: work.trial.cost_usd, dollars)
_TIME = _Row("Working time", lambda work: work.trial.seconds, duration)
_SUMMARY = (
    _CORRECT,
    _Row("Checks passed", lambda work: work.value("checks_passed"), percent),
    _RUBRIC,
    _Row("Verified its work", lambda work: work.value("verified"), percent),
    *(_TOKENS, _COST, _TIME),
)
_TIMING = (
    _TIME,
    _Row("In model calls", lambda work: work.model_seconds if work.usage else None, duration),
    _Row("In tools", lambda work: work.tool_seconds, duration),
    _Row("Waiting", lambda work: work.trial.waited, duration),
    _Row("Model calls", lambda work: work.trial.model_calls, count),
    _Row("Tool calls", lambda work: work.trial.tool_calls, count),
)


def goal_report(stored: StoredRun) -> Iterator[Table]:
    run, cases = stored.run, stored.cases()
    works = [Work.read(trial, stored.scores(trial)) for trial in stored.trials()]
    everything = {
        each.label: [w for w in works if w.trial.contender == each.label] for each in run.contenders
    }
    labels = [label for label, own in everything.items() if any(w.trial.status in COUNTED for w in own)]
    rounds: defaultdict[str, defaultdict[int, Round]] = defaultdict(lambda: defaultdict(dict))
    for work in (work for label in labels for work in everything[label] if work.trial.status in COUNTED):
        rounds[work.trial.case][work.trial.repeat][work.trial.contender] = work
    whole = [each for repeats in rounds.values() for each in repeats.values() if len(each) == len(labels)]
    if whole:
        paired = {label: [each[label] for each in whole] for label in labels}
        yield _summary(paired)
        yield _conclusions(paired, stored.verdict())
        yield _spending(paired, stored.judge_usage())
        yield _timing(paired)
    if works:
        yield _errors(everything)
    for case in cases[:MOST_GOALS]:
        repeats = rounds[case.id]
        repeat = max(sorted(repeats), key=lambda repeat: len(repeats[repeat]), default=0)
        shown = repeats[repeat]
        name = f"{case.id}, repeat {repeat + 1}" if run.experiment.repeats > 1 else case.id
        trials = [stored.trial(work.trial.id) for work in shown.values()]
        for table in tables_for(case, trials, {label: work.scores for label, work in shown.items()}):
            yield table._replace(title=f"{name}: {table.title}")
    if len(cases) > MOST_GOALS:
        more = plural(len(cases) - MOST_GOALS, "more goal")
        yield Table("Further goals", (), (), [f"The evidence on {more} is in an export to a folder."])


def _means(row: _Row, paired: Works) -> dict[str, float]:
    """Means over the trials where every contender has the figure. A contender that never has it is left out."""
    values = {name: [*map(row.read, works)] for name, works in paired.items()}
    values = {name: own for name, own in values.items() if any(value is not None for value in own)}
    shared: list[Any] = [each for each in zip(*values.values(), strict=True) if None not in each]
    return dict(zip(values, map(fmean, zip(*shared, strict=True)), strict=False))


def _summary(paired: Works) -> Table:
    """`paired` has the same goals and repeats for each contender, in the same order."""
    trials = plural(len(next(iter(paired.values()))), "trial")
    notes = [*_validated(paired), f"Means over {trials} each. Only the verdict says whether a lead is real."]
    return Table("The work", ["", *paired], [_cells(row, paired) for row in _SUMMARY], notes)


def _cells(row: _Row, paired: Works) -> list[str]:
    means = _means(row, paired)
    return [row.name, *(row.write(means.get(name)) for name in paired)]


def _validated(paired: Works) -> Iterator[str]:
    means = _means(_CORRECT, paired)
    whole = [name for name, mean in means.items() if mean == 1]
    if not means:
        yield "No output could be validated."
    elif len(whole) == len(paired):
        both = sum(map(len, paired.values())) == len(paired) == 2
        yield "Both outputs validated." if both else "Every output validated."
    elif whole:
        yield f"Only the output of {listed(whole)} validated throughout."
    else:
        yield "Nobody's output validated throughout." if any(means.values()) else "No output validated."


def _conclusions(paired: Works, verdict: str) -> Table:
    notes = [verdict]
    quality = _RUBRIC if len(_means(_RUBRIC, paired)) > 1 else _CORRECT
    means = _means(quality, paired)
    if len(means) > 1:
        first, second = sorted(means, key=lambda name: -means[name])[:2]
        figures = [quality.write(means[name]) for name in (first, second)]
        what = "rubric points" if quality is _RUBRIC else "of outputs validated"
        if figures[0] == figures[1]:
            notes.append(f"{first} and {second} both had {figures[0]} {what}.")
        else:
            notes.append(f"{first} had {figures[0]} {what}, and {second} {figures[1]}.")
        if ratios := [*_ratios(first, second, paired)]:
            notes.append(f"{first} took {listed(ratios)} of {second}.")
    for name, works in paired.items():
        wrong = [work for work in works if work.value("correct") == 0]
        if unverified := sum(
            work.trial.status == "ok" and work.value("verified") not in (1, None) for work in wrong
        ):
            notes.append(
                f"In {plural(unverified, 'trial')}, {name} handed in failing work that it had not fully verified."
            )
        if unfinished := sum(
            work.trial.status != "ok" and work.value("checks_passed") == 1 for work in wrong
        ):
            notes.append(
                f"In {plural(unfinished, 'trial')}, {name} passed every check but is wrong for not finishing."
            )
    return Table("Conclusions", (), (), notes)


def _ratios(first: str, second: str, paired: Works) -> Iterator[str]:
    for row in (_TOKENS, _COST, _TIME):
        means = _means(row, paired)
        if means.get(first) and means.get(second):
            yield f"{means[first] / means[second]:.3g}× the {row.name.lower()}"


def _spending(paired: Works, judges: Sequence[str]) -> Table:
    kinds = ("tokens_in", "tokens_cached", "tokens_stored", "tokens_out", "cost_usd")
    rows = []
    for name, works in paired.items():
        for role in dict.fromkeys(role for work in works for role in work.usage):
            calls = [usage for work in works for usage in work.usage.get(role, ())]
            *tokens, cost = (_total([getattr(usage, kind) for usage in calls]) for kind in kinds)
            rows.append([name, role, f"{len(calls):,}", *map(count, tokens), dollars(cost)])
    header = ["Contender", "Role", "Calls", "In", "Cache read", "Cache written", "Out", "Cost"]
    return Table(
        "Tokens and cost by role", header, rows, ["Totals. Cached tokens are part of In.", *judges], words=2
    )


def _total(parts: Sequence[float | None]) -> float | None:
    return None if None in parts else sum(filter(None, parts))


def _errors(everything: Works) -> Table:
    rows = []
    for name, works in everything.items():
        statuses = Counter(work.trial.status for work in works)
        counts = (
            statuses["error"],
            statuses["limit"] + statuses["truncated"] + statuses["failed"],
            sum(work.failed_tools for work in works),
            sum(work.violations for work in works),
            sum(work.trial.retries or 0 for work in works),
        )
        lost = sum(work.trial.retry_seconds or 0 for work in works)
        rows.append([name, *(f"{each:,}" for each in counts), duration(lost)])
    header = ["Contender", "In error", "Unfinished", "Failed tool calls", "Sent back", "Retries", "Time lost"]
    note = (
        "Totals. Sent back: plans and replies that the agent refused. Time lost: to retries of model calls."
    )
    return Table("Errors and retries", header, rows, [note])


def _timing(paired: Works) -> Table:
    used = sum((work.tools for works in paired.values() for work in works), Counter[str]())

    def calls_of(tool: str) -> _Row:
        return _Row(
            f"· {tool}", lambda work: None if work.trial.tool_calls is None else work.tools[tool], count
        )

    figures = (*_TIMING, *(calls_of(tool) for tool, _ in used.most_common(15)))
    rows = [_cells(row, paired) for row in figures]
    note = "Means for a trial. Calls that run side by side can add up to more than the working time."
    return Table("Time and tool calls", ["", *paired], rows, [note])
