"""Contenders and their trials."""

import re
from typing import Literal

from pydantic import Field, JsonValue

from bakeoff.core.events import Event
from bakeoff.core.model import ModelSpec
from bakeoff.core.record import Record, fingerprint

Status = Literal["running", "ok", "truncated", "limit", "failed", "error", "cancelled"]

COUNTED: tuple[Status, ...] = ("ok", "truncated", "limit", "failed")
"""The statuses for which the agent is responsible. Other trials are left out of figures, and `resume` reruns them."""

MAIN = "main"
"""The default role. Its model is used for every role that has no model of its own."""


class Limits(Record):
    """One budget for a trial, shared by all its sub-agents."""

    steps: int = Field(default=20, ge=1)
    """Model calls per turn."""
    tokens: int | None = Field(default=None, ge=1)
    seconds: float = Field(default=600, gt=0, allow_inf_nan=False)
    """Working time, without waits for a slot, a retry or a model to load."""


class Member(Record):
    """A remote agent that plays a role in a team."""

    url: str
    revision: str | None = None


class Contender(Record):
    label: str
    """Short, and unique within a run."""
    agent: str
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """The agent's whole configuration, prompts included."""
    tool_descriptions: dict[str, str] = Field(default_factory=dict)
    """By tool: what this contender's models read in place of the tool's own description."""
    models: dict[str, ModelSpec] = Field(default_factory=dict)
    """By role. Empty for an agent that brings its own model, or an imported one."""
    members: dict[str, Member] = Field(default_factory=dict)
    """The remote agents that play roles in this team, by role."""
    limits: Limits = Field(default_factory=Limits)
    source_hash: str | None = None
    """A hash of the file that defines a user's agent, or of a remote agent's description of itself."""
    files: dict[str, str] = Field(default_factory=dict)
    """A hash of each of the user's files that its agent and tools are made of, by its path from the run's folder."""
    dropped: tuple[str, ...] = ()
    """The sampling settings that were asked for, but that one of its models could not be sent."""
    logged_model: str | None = None
    """What an imported agent's logs call its model."""
    factors: dict[str, str] = Field(default_factory=dict)
    """Its place in a sweep: its `agent`, its `model`, and the name of its value of each varied setting."""

    @property
    def id(self) -> str:
        # Defaults are left out, so that a setting added in a later release changes no identity.
        apart = {"label", "files", "dropped", "factors"}
        settings = self.model_dump(mode="json", exclude=apart, exclude_defaults=True)
        return fingerprint(settings, *self.file_hashes)

    def answers_to(self, name: str) -> bool:
        """Besides its label, the one from its function's name, which scripts may use."""
        place, _, function = self.agent.rpartition(":")
        stem, details = re.split(r"(?=[@(,#]|$)", self.label, maxsplit=1)
        earlier = (function + details, f"{function}({place.removesuffix('.py')}){details}")
        return name == self.label or (stem in place and name in earlier)

    @property
    def file_hashes(self) -> list[str]:
        """What its files add to its identity. `source_hash` already stands for an agent's only file."""
        covered = len(self.files) == 1 and self.source_hash is not None
        return [] if covered else [self.files[path] for path in sorted(self.files)]

    @property
    def model(self) -> str | None:
        return self.models[MAIN].ref if MAIN in self.models else self.logged_model


class Spend(Record):
    calls: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None
    seconds: float | None = None


class Trial(Record):
    """One contender's attempt at one case. Unknown is None, never 0."""

    id: int = 0
    """Given by the store."""
    run: str = ""
    case: str
    contender: str
    """The contender's label in this run."""
    repeat: int = 0
    seed: int | None = None
    status: Status = "running"
    answer: str | None = None
    """The agent's whole reply to the last turn."""
    problem: str | None = None
    """Why the status is not `ok`, and what to change."""
    started: str | None = None
    """ISO 8601, UTC."""
    seconds: float | None = None
    """Working time."""
    waited: float | None = None
    """Time spent on slots, model loading and retries."""
    first_token: float | None = None
    retries: int | None = None
    retry_seconds: float | None = None
    model_calls: int | None = None
    tool_calls: int | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None
    actors: dict[str, Spend] = Field(default_factory=dict)
    evidence: dict[str, JsonValue] = Field(default_factory=dict)
    """What `Environment.evidence` returned before the environment closed."""
    source: str | None = None
    """The name of the file that it was imported from."""
    traceparent: str | None = Field(default=None, exclude=True)
    """The W3C id of the top span while a traced trial runs, to pass to remote agents. It is never stored."""
    events: list[Event] = Field(default_factory=list)
