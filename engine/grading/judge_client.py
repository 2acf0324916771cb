"""The judge of one run: its model, its cache, and the reasons for which it stops."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from pydantic import JsonValue

from bakeoff.core.errors import ProviderError
from bakeoff.core.experiment import Run
from bakeoff.core.judge import NoVerdict, Verdict
from bakeoff.core.model import Model, Reply, Request
from bakeoff.core.record import fingerprint
from bakeoff.core.secrets import redact
from bakeoff.core.text import dollars
from bakeoff.engine.store import Store
from bakeoff.scoring.judge.prompt import asked_again
from bakeoff.scoring.judge.reading import read_verdict

TRIES = 2
FAILURES_IN_A_ROW = 5
USUAL_CONTEXT = 32_768
_LARGEST_DEFAULT_CONTEXT = 131_072
_USUAL_REPLY = 2048
# Prose takes about four, code and JSON about three. A server that counts more has the prompt cut further.
_CHARACTERS_PER_TOKEN = 3
_CUT = "It was cut off before its end. --judge-max-tokens raises the limit."


class JudgeStopped(NoVerdict):
    """The judge was not asked, because it has stopped or this is a dry run."""


@dataclass
class Outcome:
    replies: list[str] = field(default_factory=list)
    """The replies as the judge wrote them. Only the last can be usable."""
    problem: str | None = None


class JudgeClient:
    def __init__(self, store: Store, run: Run, model: Model, address: str) -> None:
        self.name, self.concurrency = model.spec.ref, model.concurrency
        sampling = model.spec.sampling
        asked = run.experiment.judge_context or min(model.context or USUAL_CONTEXT, _LARGEST_DEFAULT_CONTEXT)
        self.context = min(asked, model.context or asked)
        reply = min(sampling.max_tokens or _USUAL_REPLY, self.context // 3)
        self.room = (self.context - reply) * _CHARACTERS_PER_TOKEN
        """The most characters that a prompt may have."""
        given = {**sampling.model_dump(), "context": self.context, "digest": model.spec.digest}
        self.settings: dict[str, JsonValue] = {name: each for name, each in given.items() if each is not None}
        self.unpaused = asyncio.Event()
        self.unpaused.set()
        self.answered = 0
        """How many questions needed a call, as opposed to coming from the cache."""
        self.stop_reason: str | None = None
        """Why no further question is asked."""
        self.capped = False
        self._store, self._run, self._model = store, run, model
        # Two servers can give one name to different weights.
        self._weights = model.spec.digest or address
        self._slots = asyncio.Semaphore(model.concurrency)
        self._asking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._bad: dict[str, Outcome] = {}
        self._failures = 0
        self._costs = [each.cost_usd for each in store.judge_calls.spent(run.id)]

    def key(self, request: Request) -> str:
        # The context size is left out, as it matters only through the prompt.
        # Two hashes, because a collision would be a wrong score.
        settings = {name: each for name, each in self.settings.items() if name != "context"}
        question = (self.name, self._weights, settings, [message.text for message in request.messages])
        return fingerprint(question) + fingerprint(question, 2)

    def recall(self, key: str, form: type[Verdict]) -> Outcome | None:
        """The cached outcome, if any. Only this process remembers a bad reply, so rescoring asks again."""
        reply = self._store.judge_calls.reply(key)
        return Outcome([reply]) if reply and not _problem(Reply(text=reply), form) else self._bad.get(key)

    async def ask(self, key: str, request: Request, form: type[Verdict]) -> Outcome:
        """Raises JudgeStopped, ContextOverflow or ProviderError."""
        # Contenders that gave the same answer share one call, and so one verdict.
        async with self._asking.setdefault(key, asyncio.Lock()):
            if known := self.recall(key, form):
                return known
            async with self._slots:
                outcome = Outcome()
                for tries in range(TRIES):
                    asked = asked_again(request, outcome.problem, tries) if outcome.problem else request
                    reply = await self._call(asked)
                    outcome = Outcome([*outcome.replies, reply.text], _problem(reply, form))
                    self._store.judge_calls.add(self._run.id, key, self.name, reply, not outcome.problem)
                    if not outcome.problem:
                        break
                else:
                    self._bad[key] = outcome
            self.answered += 1
            return outcome

    async def _call(self, request: Request) -> Reply:
        await self.unpaused.wait()
        self._check_cap()
        if self.stop_reason:
            raise JudgeStopped(self.stop_reason)
        try:
            reply = await self._model.stream(request, lambda _: None)
        except ProviderError as error:
            self._failures += 1
            if self._failures >= FAILURES_IN_A_ROW:
                self.stop_reason = (
                    f"The judge failed {FAILURES_IN_A_ROW} times in a row. {redact(str(error))}"
                )
            raise
        self._failures = 0
        self._costs.append(reply.usage.cost_usd)
        return reply

    def _check_cap(self) -> None:
        cap = self._run.experiment.max_cost
        # A judge that is free may go on after the agents have reached the cap.
        if not cap or self.stop_reason or not self._costs or self._costs[-1] == 0:
            return
        cost = self._store.trials.spent(self._run.id)[1] + sum(filter(None, self._costs))
        if self._costs[-1] is None:
            self.stop_reason = (
                f"--max-cost cannot be kept: what the judge {self.name} costs is unknown. "
                "Give its price under [prices] in an experiment file."
            )
        elif cost >= cap:
            self.stop_reason = (
                f"With the judge, the run cost {dollars(cost)}, which reaches --max-cost {cap:g}."
            )
        self.capped = self.stop_reason is not None


def _problem(reply: Reply, form: type[Verdict]) -> str | None:
    if reply.cut:
        return _CUT
    try:
        read_verdict(reply.text, form)
    except NoVerdict as failure:
        return str(failure)
    return None
