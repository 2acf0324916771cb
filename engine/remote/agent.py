"""A remote agent as a contender, or as a member of a team."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from bakeoff.core.agent import Agent, Attempt
from bakeoff.core.case import Case
from bakeoff.core.errors import GaveUp, ProviderError, UserError
from bakeoff.core.events import Noted
from bakeoff.core.experiment import Experiment
from bakeoff.core.registry import optional_environments
from bakeoff.core.retry import RetriesExhausted, RetryPolicy, Transient
from bakeoff.core.text import one_line
from bakeoff.engine.remote.conversation import Conversation, Remote, StepRecorder, TurnReply, TurnRequest
from bakeoff.engine.remote.detect import detect, revision_of
from bakeoff.engine.remote.link import Link
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.trial.programs.agent import Program
from bakeoff.engine.trial.recording.attempt import RecordingAttempt
from bakeoff.engine.trial.recording.calls import Calls

CONCURRENCY = 4
_SECONDS_TO_CANCEL = 1
_Session = tuple[Conversation, StepRecorder]


@dataclass(frozen=True)
class RemoteWork:
    remote: Remote
    timeout: float
    retries: int
    _ongoing: WeakKeyDictionary[Calls, _Session] = field(default_factory=WeakKeyDictionary)

    async def __call__(self, attempt: Attempt) -> str:
        """Runs one turn of a trial."""
        assert isinstance(attempt, RecordingAttempt)
        ongoing = self._ongoing.pop(attempt.calls, None)
        conversation, report = ongoing or self._open(attempt)
        with contextlib.ExitStack() as ending:
            ending.callback(report.close)
            answer = await self._turn(attempt, (conversation, report), attempt.prompt, last=attempt.last)
            if not attempt.last:
                ending.pop_all()
                self._ongoing[attempt.calls] = conversation, report
            return answer

    async def as_member(self, attempt: Attempt) -> str:
        """Runs a delegated task in a new conversation, as for a local member, after the case's earlier turns."""
        assert isinstance(attempt, RecordingAttempt)
        earlier = (f"{'User' if each.type == 'human' else 'Answer'}: {each.text}" for each in attempt.history)
        text = "\n\n".join([*earlier, attempt.prompt])

        async def work() -> str:
            with attempt.calls.guard():
                attempt.calls.budget.step()
            conversation, report = self._open(attempt)
            with contextlib.closing(report):
                return await self._turn(attempt, (conversation, report), text, last=True)

        return await attempt.calls.from_any_loop(work())

    def _open(self, attempt: RecordingAttempt) -> _Session:
        report = StepRecorder(attempt.calls, attempt.scope(), complete=self.remote.complete)
        return self.remote.converse(), report

    async def _turn(self, attempt: RecordingAttempt, session: _Session, text: str, *, last: bool) -> str:
        conversation, report = session
        span, parent = attempt.scope().span, TraceParent.parse(attempt.traceparent)
        headers = {"traceparent": str(parent.within(span))} if parent else {}
        conversation.begin(TurnRequest(text, (attempt.calls.seed + span) % 2**31, headers))
        report.begin(attempt.turn)
        with attempt.calls.guard(), attempt.calls.clock.call():
            # Connections last one turn: on a stale one, a message would be lost or sent twice.
            async with Link(self.remote.url, self.timeout) as link:
                try:
                    reply = await self._advance_with_retries(attempt, conversation, report, link)
                except GaveUp:
                    await self._check_revision(attempt.calls, link)
                    raise
                except BaseException:
                    with contextlib.suppress(TimeoutError, Transient, ProviderError):
                        await asyncio.wait_for(conversation.abandon(link), _SECONDS_TO_CANCEL)
                    raise
                finally:
                    report.end_turn()
                await self._check_revision(attempt.calls, link)
        if reply.asks and last:
            raise GaveUp(f"It stopped to ask for input: {one_line(reply.text, 300)}")
        if not reply.text.strip():
            raise GaveUp("Its answer was empty.")
        return reply.text

    async def _advance_with_retries(
        self, attempt: RecordingAttempt, conversation: Conversation, report: StepRecorder, link: Link
    ) -> TurnReply:
        calls, began = attempt.calls, 0.0

        async def advance() -> TurnReply:
            nonlocal began
            began = time.monotonic()
            return await conversation.advance(link, report)

        def note(failure: Transient, seconds: float) -> None:
            text = f"{failure} Trying again in {seconds:.1f}s."
            calls.recorder.add(Noted, attempt.scope(), topic="retry", text=text)

        async def wait(seconds: float) -> None:
            if conversation.started:  # the agent keeps working meanwhile, so the time counts
                return await asyncio.sleep(seconds)
            calls.clock.refund(time.monotonic() - began)
            with calls.clock.waiting():
                await asyncio.sleep(seconds)
            calls.retry_seconds += time.monotonic() - began

        def cannot_continue(_: int) -> bool:
            # Starting again would count the steps so far twice, and repeat whatever they did.
            return conversation.started and not conversation.can_rejoin

        try:
            return await RetryPolicy(self.retries, sleep=wait).call(advance, note, cannot_continue)
        except RetriesExhausted as end:
            raise ProviderError(f"No answer came from the agent {end.after}. {end}") from None

    async def _check_revision(self, calls: Calls, link: Link) -> None:
        """Runs after each answer, so that a revision deployed in mid-run is not scored as the old one."""
        if self.remote.description is None:
            return
        try:
            with calls.clock.waiting():
                description = await link.fetch(self.remote.description)
        except (Transient, ProviderError):
            return
        if revision_of(description) != self.remote.revision:
            raise ProviderError(f"{self.remote.url} has changed since the run began. Start a new run.")


async def reach(url: str, experiment: Experiment) -> Agent:
    remote = await detect(url)
    work = RemoteWork(remote, experiment.timeout, experiment.retries)
    return Agent(
        work, own_model=True, concurrency=remote.concurrency or CONCURRENCY, source_hash=remote.revision
    )


def with_members(team: Agent, members: Mapping[str, Agent]) -> Agent:
    """The team, with these roles played by agents that `reach` gave."""
    playing = {
        role: each.work.as_member for role, each in members.items() if isinstance(each.work, RemoteWork)
    }

    async def work(attempt: Attempt) -> str:
        assert isinstance(attempt, RecordingAttempt)
        return await team.work(replace(attempt, members=playing))

    return replace(team, work=work) if playing else team


def check_reach(agents: Sequence[Agent], cases: Sequence[Case], tools: Sequence[str]) -> None:
    """Refuses tools that a remote agent or a program cannot use: it would be scored as if it had failed."""
    programs = [agent.work for agent in agents if isinstance(agent.work, Program)]
    needed = {name for case in cases for name in case.environment} - optional_environments()
    if programs and needed:
        raise UserError(
            f"These cases need the environment '{min(needed)}', which {programs[0].ref} cannot reach: a program "
            "brings its own tools. Choose other cases, or name the agent as FILE.py:NAME."
        )
    if tools and len(programs) == len(agents):
        raise UserError("--tool cannot reach a program, which brings its own tools. Leave it out.")
    remotes = [agent.work.remote for agent in agents if isinstance(agent.work, RemoteWork)]
    if tools and len(remotes) == len(agents):
        raise UserError(
            "--tool cannot reach a remote agent. Give it to the agent itself: bakeoff serve --tool ..."
        )
    optional = optional_environments()
    for remote, case in itertools.product(remotes, cases):
        if lacking := sorted(case.environment.keys() - {*optional, *remote.environments}):
            raise UserError(
                f"Case {case.id} needs the environment '{lacking[0]}', which {remote.url} cannot reach. "
                "Run the agent here, or serve it with those tools: bakeoff serve --dataset ..."
            )
