"""The retry policy for everything that is sent over a network: models, remote agents, traces and web tools."""

import asyncio
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    from tenacity import RetryCallState

T = TypeVar("T")
Sleep = Callable[[float], Awaitable[None]]

LONGEST_BACKOFF = 30.0


class Transient(Exception):
    """A failure that may not recur. `retry_after` is how many seconds the server asked us to wait."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RetriesExhausted(Exception):
    """The policy allows no further try. The message is that of the last failure."""

    def __init__(self, failure: Transient, tries: int) -> None:
        super().__init__(str(failure))
        self.tries, self.retry_after = tries, failure.retry_after

    @property
    def after(self) -> str:
        return "after 1 try" if self.tries == 1 else f"after {self.tries} tries"


@dataclass(frozen=True)
class RetryPolicy:
    """Waits as long as the server asks, or else twice as long after each failure, give or take a quarter."""

    retries: float
    """How many tries may follow the first. `math.inf` sets no limit."""
    first_wait: float = 0.5
    longest_wait: float = 600
    """If the server asks for a longer wait, the policy gives up."""
    sleep: Sleep = asyncio.sleep

    async def call(
        self,
        attempt: Callable[[], Awaitable[T]],
        on_retry: Callable[[Transient, float], None] = lambda failure, seconds: None,
        give_up: Callable[[int], bool] = lambda tries: False,
    ) -> T:
        """Repeats `attempt` while it raises Transient, and raises RetriesExhausted when it may not go on.

        `on_retry` is called before each wait. `give_up` gets the number of tries so far, and can stop early.
        """
        # Nearly every first try succeeds, so it is made without the CPU cost of setting tenacity up.
        try:
            return await attempt()
        except Transient as failure:
            first_failure = [failure]
        import tenacity

        async def next_try() -> T:
            if first_failure:
                raise first_failure.pop()
            return await attempt()

        def wait(state: "RetryCallState") -> float:
            if (asked := _failure(state).retry_after) is not None:
                return asked
            backoff = tenacity.wait_exponential(self.first_wait, max=LONGEST_BACKOFF)
            return backoff(state) * random.uniform(0.75, 1.25)

        def stop(state: "RetryCallState") -> bool:
            tries = state.attempt_number
            return tries > self.retries or state.upcoming_sleep > self.longest_wait or give_up(tries)

        def exhausted(state: "RetryCallState") -> None:
            raise RetriesExhausted(_failure(state), state.attempt_number)

        return await tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(Transient),
            wait=wait,
            stop=stop,
            before_sleep=lambda state: on_retry(_failure(state), state.upcoming_sleep),
            sleep=lambda seconds: self.sleep(float(seconds)),
            retry_error_callback=exhausted,
        )(next_try)


def _failure(state: "RetryCallState") -> Transient:
    return cast(Transient, state.outcome and state.outcome.exception())


def is_transient(status: int) -> bool:
    """Whether a request that got this HTTP status is worth repeating."""
    return status in (408, 409, 425, 429) or status >= 500


def parse_retry_after(header: str | None) -> float | None:
    """The seconds to wait. The Retry-After header holds a number of seconds or a date."""
    if header is None:
        return None
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
