"""Trace and span ids. They are derived from the trial, so a remote agent can get one before its span exists."""

import re
from typing import NamedTuple, Self

from bakeoff.core.record import fingerprint
from bakeoff.core.trial import Trial

_HEADER = re.compile(r"(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})(-.*)?")


class TraceParent(NamedTuple):
    """Identifies a span, as the W3C `traceparent` header does."""

    trace: str
    span: str
    sampled: bool = True

    @classmethod
    def parse(cls, header: str | None) -> Self | None:
        found = _HEADER.fullmatch((header or "").strip())
        return cls(found[1], found[2], bool(int(found[3], 16) & 1)) if found else None

    @classmethod
    def of(cls, trial: Trial) -> Self:
        """The span at the top of the trial."""
        name = (trial.run, trial.id, trial.case, trial.contender, trial.repeat, trial.started)
        return cls(fingerprint(name, 1) + fingerprint(name, 2), fingerprint(name))

    def within(self, seq: int) -> Self:
        """Called on a trial's top span, returns the span that event number `seq` begins."""
        return self._replace(span=fingerprint(self.span, seq)) if seq else self

    def __str__(self) -> str:
        return f"00-{self.trace}-{self.span}-{self.sampled:02x}"
