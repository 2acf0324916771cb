"""Playing one trial's events into a transcript: as they are stored, or up to any moment of a replay."""

import math
import time
from bisect import bisect_right

from bakeoff.console.tui.transcript.builder import Transcript
from bakeoff.core.events import Event, ModelCalled, ModelReplied, Noted, Streamed
from bakeoff.core.score import Score
from bakeoff.core.trial import COUNTED
from bakeoff.engine.store import Store

_UNTIMED_STEP = 0.5
"""Seconds to put between the events of a log that has no timestamps."""


class Playback:
    def __init__(self, store: Store, trial: int, colour: str, thinking_open: bool | None) -> None:
        self._store, self._colour, self.thinking_open = store, colour, thinking_open
        self.trial = store.trials.get(trial, events=False)
        self.scores: dict[str, Score] = {}
        self._events: list[Event] = []
        self._times: list[float] = []
        """Each event's time in seconds, less any waits for the server, so that contenders compare fairly."""
        self._last_event_at, self._complete = time.monotonic(), False
        self._rewind()

    def _rewind(self) -> None:
        self.transcript = Transcript(self._colour, thinking_open=self.thinking_open)
        self._shown = 0
        self._counted = 0
        self._retry_seconds = 0.0
        """Time spent on model calls that failed and were retried. It does not count as working time."""
        self._try_started: dict[int, float] = {}
        self.cost = 0.0
        self._first_chunk_at: dict[int, float] = {}

    @property
    def finished(self) -> bool:
        return self._complete and self._shown == len(self._events)

    @property
    def waiting(self) -> bool:
        calls = self.transcript.open_calls.values()
        return bool(calls) and all(call.waiting for call in calls)

    @property
    def length(self) -> float:
        return self._times[-1] if self._times else 0.0

    @property
    def steps(self) -> list[float]:
        return [at for at, event in zip(self._times, self._events, strict=True) if event.kind != "streamed"]

    @property
    def elapsed(self) -> float:
        """The working time so far of a trial that is still running."""
        since_last = 0 if self.waiting else time.monotonic() - self._last_event_at
        return self.length - self._retry_seconds + since_last

    @property
    def tokens(self) -> int:
        """The tokens reported so far, plus an estimate from characters for replies that are still streaming."""
        return self._counted + sum(call.streamed for call in self.transcript.open_calls.values()) // 4

    @property
    def speed(self) -> float | None:
        """Tokens a second, over the replies now streaming."""
        now = self._times[self._shown - 1] if self._shown else 0.0
        spans = (
            (call, now - self._first_chunk_at.get(seq, now))
            for seq, call in self.transcript.open_calls.items()
        )
        return sum(call.streamed / 4 / seconds for call, seconds in spans if seconds > 0.3) or None

    def advance(self, until: float = math.inf) -> bool:
        """Show every event up to the time `until`. Returns whether anything changed."""
        changed = self._fetch()
        wanted = bisect_right(self._times, until)
        if wanted < self._shown:
            self._rewind()
            changed = True
        for position in range(self._shown, wanted):
            self._apply(self._events[position], self._times[position])
            changed = True
        self._shown = wanted
        if changed and self.finished:
            self.transcript.end()
        return changed

    def _fetch(self) -> bool:
        changed = False
        if not self._complete:
            # The status is read first: once it says that the trial is over, all its events are stored.
            self.trial = self._store.trials.get(self.trial.id, events=False)
            last = self._events[-1].seq if self._events else 0
            for event in self._store.trials.events(self.trial.id, last):
                self._times.append(self.length + self._gap(event))
                self._events.append(event)
                if isinstance(event, ModelReplied) and event.call and event.reply.server_wait:
                    self._subtract_wait(event.reply.server_wait, after=event.call)
                self._last_event_at = time.monotonic()
            changed = self._complete = self.trial.status != "running"
        if self.trial.status in COUNTED and not self.scores:
            self.scores = self._store.scores.of(self.trial.id)
            changed = changed or bool(self.scores)
        return changed

    def _subtract_wait(self, wait: float, after: int) -> None:
        """Remove a queueing or model-loading delay from past times. The server reports it only with the reply."""
        start = bisect_right(self._events, after, key=lambda event: event.seq)
        called = self._times[start - 1] if start else 0.0
        self._times[start:] = [max(called, at - wait) for at in self._times[start:]]

    def _gap(self, event: Event) -> float:
        if not self._events or (isinstance(event, Noted) and event.topic == "resumed"):
            return 0.0
        before = self._events[-1].time
        return _UNTIMED_STEP if event.time is None or before is None else max(0.0, event.time - before)

    def _apply(self, event: Event, at: float) -> None:
        self.transcript.add(event)
        if isinstance(event, Streamed):
            self._first_chunk_at.setdefault(event.call, at)
        elif isinstance(event, ModelCalled):
            self._try_started[event.seq] = at
        elif isinstance(event, Noted) and event.topic == "retry" and event.call in self._try_started:
            self._retry_seconds += at - self._try_started[event.call]
            self._try_started[event.call] = at
            self._first_chunk_at.pop(event.call, None)
        elif isinstance(event, ModelReplied) and event.billed:
            usage = event.reply.usage
            self._counted += (usage.tokens_in or 0) + (usage.tokens_out or 0)
            self.cost += usage.cost_usd or 0.0
