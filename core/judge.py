"""The contract between a scorer and the judge, a model that scores what a rule cannot.

    class Tone(Verdict):
        polite: bool

    class ToneScorer(JudgedScorer):
        measures = (Measure(name="polite"),)

        async def score(self, case, trial, judge=NO_JUDGE):
            tone = await judge.ask("Is the answer polite?", {"answer": trial.answer or ""}, Tone)
            return [Score(name="polite", value=tone.polite, reason=tone.reasoning)]

The engine does the rest: quoting, condensing, parsing, asking again, caching, cost and scheduling.
"""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Collection, Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, JsonValue

from bakeoff.core.case import Case
from bakeoff.core.score import Score, Scorer
from bakeoff.core.trial import Trial

NEEDS_JUDGE = "It needs a judge. Name one with: bakeoff score RUN --judge MODEL"

Material = Mapping[str, str | Sequence[str]]
"""What the judge reads, by title. It is quoted, so it may come from an agent, a tool or the web.

If it does not all fit the judge's context, a text loses its middle, and a sequence keeps its start, its end
and an even sample of the rest. The score's reason then says so.
"""


class Form(BaseModel):
    """A verdict, or a nested part of one. The judge sees field descriptions, and is asked again if validation fails."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


class Verdict(Form):
    """Subclass it with the fields to fill in. They follow `reasoning`, so the judge reasons first."""

    reasoning: str = ""


V = TypeVar("V", bound=Verdict)


class NoVerdict(Exception):
    """The judge gave nothing usable, and the message says why. If it is not caught, the scores are unscored."""


class Judge(Protocol):
    @property
    def name(self) -> str | None:
        """`provider:name`, or None if the run has no judge."""

    async def ask(self, instructions: str, material: Material, form: type[V]) -> V:
        """Have the judge fill in `form`. It obeys `instructions`, so put no agent's text there. Raises NoVerdict."""

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        """A vector for each text, from `local` or `provider:name`. It needs no judge. Raises NoVerdict."""


class _NoJudge:
    name = None

    async def ask(self, instructions: str, material: Material, form: type[V]) -> V:
        raise NoVerdict(NEEDS_JUDGE)

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        raise NoVerdict("It needs embeddings, which only the engine gives.")


NO_JUDGE: Judge = _NoJudge()


def require(judge: Judge) -> None:
    """Raise NoVerdict if the run has no judge.

    Call it if some trials get the score without asking the judge: the mean of only those would be biased.
    """
    if judge.name is None:
        raise NoVerdict(NEEDS_JUDGE)


async def ask_all(questions: Iterable[Awaitable[V]]) -> list[V | NoVerdict]:
    """Several `judge.ask` calls at once, in order. One that fails does not stop the others."""

    async def caught(question: Awaitable[V]) -> V | NoVerdict:
        try:
            return await question
        except NoVerdict as failure:
            return failure

    return await asyncio.gather(*map(caught, questions))


class JudgedScorer(Scorer):
    """A scorer that is given the run's judge.

    Both methods may run more than once, so they must ask the same questions each time and have no side effects. In a
    dry run, a question that is not in the cache is counted and raises NoVerdict, and the scores that depend on it are
    discarded. Use `ask_all` where you can, so that every question is counted.
    """

    unjudged: Collection[str] = ()
    """The measures that never depend on the judge. Catch NoVerdict to give them when there is no judge."""

    async def prepare(self, case: Case, judge: Judge = NO_JUDGE) -> JsonValue:
        """Runs once per case, before the first of its trials is judged.

        The result is stored in `case.prepared`, by scorer name, for every contender and any later
        judge. If this raises NoVerdict, `score` is not called, and a later scoring prepares again.
        """
        return None

    @abstractmethod
    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]: ...
