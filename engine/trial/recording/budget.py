"""One trial's steps, tokens and working time, across all its sub-agents."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from bakeoff.core.errors import LimitReached
from bakeoff.core.model import Usage
from bakeoff.core.text import duration
from bakeoff.core.trial import Limits


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.steps = 0
        self.tokens = 0

    def step(self) -> None:
        if self.steps >= self.limits.steps:
            raise LimitReached(
                f"No answer after {self.limits.steps} model calls. --max-steps raises the limit."
            )
        self.steps += 1

    def spend(self, usage: Usage) -> None:
        self.tokens += (usage.tokens_in or 0) + (usage.tokens_out or 0)
        if self.limits.tokens is not None and self.tokens > self.limits.tokens:
            raise LimitReached(
                f"Used {self.tokens:,} tokens of {self.limits.tokens:,}. --token-limit raises the limit."
            )

    def out_of_time(self) -> LimitReached:
        limit = duration(self.limits.seconds)
        return LimitReached(f"No answer after {limit} of work. --time-limit raises the limit.")


class Clock:
    """Splits elapsed time into working and waiting. A trial counts as waiting only while all its calls wait."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self._began = self._mark = time.monotonic()
        self._calls = 0
        self._waiting = 0
        self._waited = 0.0
        self.saved = 0.0
        """The working time that cached replies once took. It counts toward the time limit only."""

    def call(self) -> AbstractContextManager[None]:
        return self._during(calls=1)

    def waiting(self) -> AbstractContextManager[None]:
        return self._during(waiting=1)

    def wait(self) -> None:
        self._change(waiting=1)

    def resume(self) -> None:
        self._change(waiting=-1)

    def refund(self, seconds: float) -> None:
        """Moves time from working to waiting afterwards, such as a failed try or a model being loaded."""
        self._waited += seconds / max(self._calls - self._waiting, 1)

    @contextmanager
    def _during(self, calls: int = 0, waiting: int = 0) -> Iterator[None]:
        self._change(calls, waiting)
        try:
            yield
        finally:
            self._change(-calls, -waiting)

    def _change(self, calls: int = 0, waiting: int = 0) -> None:
        now = time.monotonic()
        if self._waiting and self._waiting >= self._calls:
            self._waited += now - self._mark
        self._mark, self._calls, self._waiting = now, self._calls + calls, self._waiting + waiting

    def read(self) -> tuple[float, float]:
        """Seconds worked and seconds waited."""
        self._change()
        elapsed = self._mark - self._began
        waited = min(self._waited, elapsed)
        return elapsed - waited, waited
