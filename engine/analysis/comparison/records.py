"""The records that `compare` returns. They are also the output of `compare --json`, so never remove a field.

Figures leave out trials that are running, `error` or `cancelled`. An unknown figure is None, never 0 or NaN. Names
and sentences contain users' text: pass them through `core.text.literal` before showing them.
"""

from typing import Literal

from pydantic import Field

from bakeoff.core.knockout import Dropout
from bakeoff.core.record import Record
from bakeoff.core.score import Measure
from bakeoff.engine.grading.judge_usage import JudgeUsage

Verdict = Literal["better", "worse", "too close to call", "no winner", "not compared"]
"""The result for `a` against `b`. `no winner`: the score is a plain count. `not compared`: no shared scored case."""


class Role(Record):
    """One member of a team. Amounts are averaged over all the team's trials, even those where it did not act."""

    role: str
    calls: float
    tokens: float | None
    token_share: float | None
    """Its share of the team's tokens."""
    seconds: float | None
    cost_usd: float | None
    fixed: int
    """Times that it turned a wrong draft right."""
    broke: int
    """Times that it turned a right draft wrong."""
    sentence: str


class Mean(Record):
    n: int
    """The number of cases with a score. Repeats are averaged within a case first."""
    accuracy: float | None
    """The mean of the compared score, whichever that is."""
    low: float | None
    high: float | None
    """With `low`, the 95% interval."""


class Standing(Mean):
    """One contender's figures over all of its cases, shared with others or not."""

    contender: str
    """Its name in this comparison: its label, plus its run if another contender has the same label."""
    run: str
    label: str
    """Its label in that run, as `Trial.contender` has it."""
    agent: str
    model: str | None
    trials: int
    """The number of trials with a score."""
    correct: int | None
    """How many of those scored 1. None unless the score is right or wrong."""
    errors: int
    """Trials left out because the provider or the network failed."""
    unscored: int
    """Finished trials left out because the score does not apply or could not be given."""
    statuses: dict[str, int]
    """All its trials, by status."""
    tokens: float | None
    """Input plus output tokens, per trial."""
    tokens_in: float | None
    tokens_out: float | None
    tokens_thinking: float | None = None
    """The part of `tokens_out` that was thinking, where the server counts it apart. Ollama does not."""
    cost_usd: float | None
    """Per trial."""
    total_tokens: int | None
    total_cost_usd: float | None
    seconds: float | None
    """The mean working time per trial."""
    seconds_median: float | None
    seconds_p95: float | None
    first_token: float | None
    """The median time to the first token, in seconds."""
    scores: dict[str, float | None]
    """The mean of every score in `Comparison.measures`."""
    pass_at_k: dict[int, float] = Field(default_factory=dict)
    """By k, the chance that any of k attempts is right. Empty without repeats of a right-or-wrong score."""
    pass_all_k: dict[int, float] = Field(default_factory=dict)
    """pass^k: the chance that all k are."""
    unbeaten: bool | None = None
    """No other contender is as good in both score and cost, and better in one. It compares means, with no test."""
    causes: dict[str, int] = Field(default_factory=dict)
    """Its wrong trials by cause, commonest first."""
    marked: int = 0
    """Trials whose score a person set, by marking them right or wrong."""
    roles: tuple[Role, ...] = ()
    """Empty unless it is a team."""
    tokens_per_second: float | None = None
    """How fast its main model writes. This figure and those below come from Ollama."""
    prompt_tokens_per_second: float | None = None
    load_seconds: float | None = None
    memory_bytes: int | None = None
    gpu_share: float | None = None
    """The share of that memory that is on the GPU."""
    quantization: str | None = None


class Failure(Record):
    """One thing that went wrong, and the trials in which it did. A trial may have several."""

    what: str
    source: Literal["person", "calls", "checks", "judge"]
    trials: dict[str, list[int]]
    """Their ids, by contender."""

    @property
    def title(self) -> str:
        return self.what + {"person": " (marked)", "judge": " (the judge's theme)"}.get(self.source, "")


class CauseGap(Record):
    """What one cause of wrong answers adds to a pair's difference, on the cases that they share."""

    cause: str
    difference: float
    """Positive if the cause costs `b` more than `a`. The causes of a pair add up to its difference."""
    a_trials: tuple[int, ...]
    """The ids of the trials that `a` got wrong for this cause."""
    b_trials: tuple[int, ...]


class Pair(Record):
    """Two contenders on the cases that both finished."""

    a: str
    b: str
    n: int
    """The number of shared cases."""
    difference: float | None = None
    """The score of `a` minus that of `b`, even where lower is better."""
    low: float | None = None
    high: float | None = None
    """With `low`, the 95% interval for this pair alone."""
    p: float | None = None
    p_adjusted: float | None = None
    """`p` corrected for the number of pairs. A winner is named only if this is below 0.05."""
    verdict: Verdict = "not compared"
    a_higher: int = 0
    """Cases on which `a` has the higher score."""
    b_higher: int = 0
    cases_needed: int | None = None
    """If too close to call: how many more cases give an even chance of settling it, if the gap is real."""
    groups: int | None = None
    """How many groups the shared cases fall into, if groups are the sample."""
    groups_needed: int | None = None
    """The new groups that `cases_needed` stands for."""
    missing: int = 0
    """Trials of either that ended in error or are unscored, on cases that both tried."""
    could_turn: bool = False
    """The scored trials give a winner, but the missing ones could undo that. The verdict is `too close to call`."""
    token_ratio: float | None = None
    """The tokens of `a` divided by those of `b`."""
    cost_ratio: float | None = None
    sentence: str = ""
    causes: tuple[CauseGap, ...] = ()
    """Largest first. Only for `correct`, and for scores whose scorer gives causes."""


class Group(Record):
    """The cases that have one value of each label in `Breakdown.by`."""

    values: tuple[str, ...]
    cases: int
    contenders: dict[str, Mean]


class Contrast(Record):
    """How one contender does on value `a` of a label, against value `b`."""

    contender: str
    label: str
    a: str
    b: str
    paired: bool
    """Whether the cases were matched in pairs: by the same task, or by the same values of all other labels."""
    n_a: int
    n_b: int
    difference: float | None
    low: float | None
    high: float | None
    """With `low`, the 95% interval for this contrast alone."""


class Breakdown(Record):
    by: tuple[str, ...]
    """One label, or two for a grid: rows, then columns."""
    values: dict[str, tuple[str, ...]]
    """Each of those labels' values, in order. Cases without the label have the value `(none)`."""
    groups: tuple[Group, ...]
    """Combinations that no case has are left out."""
    contrasts: tuple[Contrast, ...]


class Effect(Record):
    """One value of a factor against another, between contenders that are otherwise the same."""

    a: str
    """The value with the better mean."""
    b: str
    n: int
    difference: float
    low: float | None
    high: float | None
    """With `low`, the 95% interval for this effect alone."""
    p: float
    p_adjusted: float = 1
    """`p` corrected for all the effects of the sweep, with missing trials counted against `a`."""
    verdict: Verdict = "too close to call"


class Factor(Record):
    """Something that a sweep varies: a setting, the `agent` or the `model`."""

    name: str
    values: tuple[str, ...]
    effects: tuple[Effect, ...]
    """Every two values, once."""
    sentence: str


class FactorCell(Mean):
    """The mean of the contenders that have one value of each factor in `FactorGrid.by`."""

    values: tuple[str, ...]
    contenders: int


class FactorGrid(Record):
    by: tuple[str, ...]
    """One factor, or two: rows, then columns."""
    cells: tuple[FactorCell, ...]


class Baseline(Record):
    """A majority vote among the cheapest contender's stored repeats, against the costliest at equal tokens."""

    contender: str
    against: str
    votes: int
    """Attempts per vote. 1 if it has no repeats to vote among; the figures are then None."""
    votes_needed: int
    """The attempts that would use as many tokens as `against`. More than `votes` if too few repeats are stored."""
    n: int = 0
    accuracy: float | None = None
    tokens: float | None = None
    against_accuracy: float | None = None
    against_tokens: float | None = None
    difference: float | None = None
    """The vote's accuracy minus that of `against`."""
    low: float | None = None
    high: float | None = None
    sentence: str = ""


class KnockoutResult(Record):
    winner: str | None
    """The last contender left, or with a budget the pick. A pick is the leader only if it wins its final test."""
    dropped: tuple[Dropout, ...]
    held_out: int
    """With a budget, the number of cases in the final test. `Comparison.pairs` is then that test alone."""
    trials: int
    grid: int
    """The trials that every contender on every case would take."""
    saved: str
    """What that saved, as a sentence. Empty until the run is done."""


class Comparison(Record):
    runs: tuple[str, ...]
    score: str
    """The score that accuracy, pairs and the verdict are about."""
    unit: str
    """Its unit, for `core.text.quantity`."""
    better: Literal["higher", "lower"] | None
    sequential: bool
    """Whether the pairs got the sequential test, which stays valid however often results are checked."""
    verdict: str
    """The result in plain sentences, or why there is none."""
    leader: str | None
    """The contender that beats every other, if one does."""
    closest: tuple[str, str] | None
    """`a` and `b` of the pair that the verdict is about: the front-runner and its nearest rival."""
    cases_needed: int | None
    """`Pair.cases_needed` of the closest pair."""
    warnings: tuple[str, ...]
    contenders: tuple[Standing, ...]
    """In the order of their runs, not ranked."""
    pairs: tuple[Pair, ...]
    """Every two contenders, once. `a` comes first in `contenders`. With `against`, `b` is always that one."""
    cost_basis: Literal["cost_usd", "tokens"] | None
    """What `unbeaten` takes as cost: dollars if all are known and any were spent, else tokens."""
    measures: tuple[Measure, ...]
    """The scores that can be compared, besides `tokens`, `seconds` and `cost_usd`."""
    labels: tuple[str, ...]
    """The cases' labels, which `by` and the filter can name."""
    cluster_by: str | None = None
    """The label whose groups of cases were taken as the sample."""
    against: str | None = None
    """The only contender that the others were tested against."""
    graded: bool = False
    """Whether the score runs from 0 to 1, and some cases' means lie in between."""
    cases_left: int | None = None
    """How many cases the dataset has that were not run, if that is known."""
    knockout: KnockoutResult | None = None
    ranking: tuple[str, ...] = ()
    """Every contender's name, best first."""
    tied_with_best: tuple[str, ...] = ()
    """Those that were tested against the first of `ranking`, and cannot be told from it."""
    factors: tuple[Factor, ...] = ()
    grid: FactorGrid | None = None
    breakdown: Breakdown | None = None
    baseline: Baseline | None = None
    judges: tuple[JudgeUsage, ...] = ()
    """What the judges of these runs cost."""
    failures: tuple[Failure, ...] = ()
    """Commonest first."""
    recommendation: str = ""
    """Where one agent ran on several local models: the best, and the smallest that is not clearly worse."""

    def standing(self, contender: str) -> Standing:
        return next(each for each in self.contenders if each.contender == contender)

    def pair(self, one: str, other: str) -> Pair:
        """The pair of these two contenders, in either order."""
        return next(each for each in self.pairs if {each.a, each.b} == {one, other})
