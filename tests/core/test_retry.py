import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import ProviderError
from bakeoff.core.retry import RetriesExhausted, RetryPolicy, Transient, parse_retry_after


class Script:
    """Raises the given errors in turn and then succeeds. Waits are recorded instead of taken."""

    def __init__(self, *errors):
        self.errors, self.waits = list(errors), []

    async def attempt(self):
        if self.errors:
            raise self.errors.pop(0)
        return "done"

    async def sleep(self, seconds):
        self.waits.append(seconds)


async def test_waits_double_up_to_a_ceiling_and_each_is_announced():
    script, announced = Script(*(Transient(str(number)) for number in range(5))), []
    policy = RetryPolicy(math.inf, first_wait=4, sleep=script.sleep)
    assert await policy.call(script.attempt, lambda *retry: announced.append(retry)) == "done"
    assert script.waits == pytest.approx([4, 8, 16, 30, 30], rel=0.25)
    assert [(str(failure), wait) for failure, wait in announced] == [*zip("01234", script.waits, strict=True)]


@pytest.mark.parametrize(
    ("options", "give_up_at", "tries"),
    [
        ({"retries": 0}, None, 1),
        ({"retries": 2}, None, 3),
        ({"retries": 9}, 2, 2),
        ({"retries": 9, "longest_wait": 3}, None, 4),
    ],
)
async def test_it_gives_up_with_the_last_failure_and_without_a_last_wait(options, give_up_at, tries):
    script = Script(*(Transient(f"failure {number}", retry_after=number) for number in range(1, 9)))
    with pytest.raises(RetriesExhausted, match=f"failure {tries}") as end:
        await RetryPolicy(**options, sleep=script.sleep).call(
            script.attempt, give_up=lambda n: n == give_up_at
        )
    assert (end.value.tries, script.waits) == (tries, list(range(1, tries)))


@pytest.mark.parametrize("error", [ProviderError, asyncio.CancelledError])
@pytest.mark.parametrize("earlier_failures", [0, 1])
async def test_any_other_exception_passes_through_at_once(error, earlier_failures):
    script = Script(*[Transient("busy")] * earlier_failures, error())
    with pytest.raises(error):
        await RetryPolicy(5, sleep=script.sleep).call(script.attempt)
    assert len(script.waits) == earlier_failures


@given(
    st.text() | st.from_regex(r"Mon, \d{1,30} Jan \d{1,30} \d{2}:00:00 (GMT|[+-]\d{4,30})", fullmatch=True)
)
def test_any_retry_after_header_gives_a_wait_or_nothing(header):
    seconds = parse_retry_after(header)
    assert seconds is None or seconds >= 0
