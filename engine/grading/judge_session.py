"""The `Judge` that a scorer is handed for one trial. It notes what the scores must say about the judging."""

from collections.abc import Awaitable, Callable, Sequence

from pydantic import JsonValue

from bakeoff.core.errors import ContextOverflow, ProviderError, UserError
from bakeoff.core.judge import NEEDS_JUDGE, Material, NoVerdict, V, Verdict
from bakeoff.core.score import Score
from bakeoff.core.secrets import redact
from bakeoff.engine.grading.judge_client import JudgeClient, JudgeStopped, Outcome
from bakeoff.scoring.judge.prompt import prompt_for
from bakeoff.scoring.judge.reading import read_verdict

Embed = Callable[[str, Sequence[str]], Awaitable[list[list[float]]]]
"""Given a model and texts. Raises ProviderError, or UserError if it cannot work as it is set up."""

_WAITING = "It is waiting for the judge. If the run has stopped: bakeoff score {run}"


class JudgeSession:
    def __init__(self, client: JudgeClient | None, embed: Embed | None, run: str, *, dry_run: bool) -> None:
        self.name = client.name if client else None
        self.unasked: set[str] = set()
        """In a rehearsal: the questions that would take a call."""
        self.put_off: str | None = None
        """Why a question was never put. Whatever rests on the others would be a biased score."""
        self.unfinished = False
        """Trying again later may give more."""
        self.missed = False
        """A question got no verdict, for whatever reason."""
        self._client, self._embed, self._run, self.dry_run = client, embed, run, dry_run
        self._replies: list[str] = []
        self._losses: list[str] = []

    async def ask(self, instructions: str, material: Material, form: type[V]) -> V:
        try:
            if self._client is None:
                raise NoVerdict(NEEDS_JUDGE)
            outcome = await self._outcome(self._client, instructions, material, form)
            self._replies += outcome.replies
            if outcome.problem:
                raise NoVerdict(
                    f"The judge was asked again, and its reply was still unusable. {outcome.problem}"
                )
        except NoVerdict:
            self.missed = True
            raise
        return read_verdict(outcome.replies[-1], form)

    async def _outcome(
        self, client: JudgeClient, instructions: str, material: Material, form: type[Verdict]
    ) -> Outcome:
        room = client.room
        while True:
            request, losses = prompt_for(instructions, material, form, room)
            key = client.key(request)
            try:
                outcome = client.recall(key, form)
                if outcome is None and self.dry_run:
                    self.unasked.add(key)
                    raise JudgeStopped(_WAITING.format(run=self._run))
                outcome = outcome or await client.ask(key, request, form)
            except ContextOverflow:
                # A verdict on less of the material is cached as the answer to that smaller question.
                room = sum(len(message.text) for message in request.messages) * 2 // 3
            except JudgeStopped as stop_reason:
                self.put_off, self.unfinished = str(stop_reason), True
                raise
            except ProviderError as error:
                self.unfinished = True
                raise NoVerdict(f"The judge could not be reached. {redact(str(error))}") from None
            else:
                self._losses += losses
                return outcome

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        if self.dry_run or self._embed is None:
            self.put_off, self.unfinished = _WAITING.format(run=self._run), True
            raise JudgeStopped(self.put_off)
        try:
            return await self._embed(model, [redact(text) for text in texts])
        except ProviderError as error:
            self.unfinished = True
            raise NoVerdict(redact(str(error))) from None
        except UserError as error:
            raise NoVerdict(str(error)) from None

    def marked(self, score: Score, first: bool) -> Score:
        """A judged score as it is stored. The `first` of a scorer's holds the judge's own words."""
        if self.put_off:
            return Score.unscored(score.name, self.put_off)
        details: dict[str, JsonValue] = {"replies": [*self._replies]} if first and self._replies else {}
        reason = score.reason.replace(NEEDS_JUDGE, NEEDS_JUDGE.replace("RUN", self._run))
        if losses := list(dict.fromkeys(self._losses)):
            details["condensed"] = [*losses]
            seen = ", ".join(losses[:3]) + (", and more" if len(losses) > 3 else "")
            reason = f"{reason} (Condensed to fit the judge's context: {seen}.)".lstrip()
        return score.model_copy(update={"reason": reason, "details": score.details | details})
