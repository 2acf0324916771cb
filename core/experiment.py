"""An experiment is what the user asks for; a run is one launch of it."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue, StringConstraints

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.model import Endpoint, ModelSpec, Sampling
from bakeoff.core.record import Record
from bakeoff.core.trial import Contender, Limits


class Price(Record):
    """US dollars per million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    stored_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class Variant(Record):
    """A contender spelled out: an agent with options, models or limits of its own."""

    agent: str
    label: str | None = None
    model: str | None = None
    """Without one, it runs on each of the experiment's models."""
    roles: dict[str, str] = Field(default_factory=dict)
    """A model, or a remote agent's URL, for each of these sub-agents."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    sampling: Sampling | None = None
    limits: Limits | None = None


class Criterion(Record):
    """A judged score, in the user's words."""

    text: str = Field(pattern=r"\S")
    sees: tuple[Literal["answer", "reference", "steps"], ...] = Field(default=("answer",), min_length=1)
    """What the judge is shown beside the task."""


_ScoreName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
_Criterion = Annotated[
    Criterion, BeforeValidator(lambda given: {"text": given} if isinstance(given, str) else given)
]


class Selection(Record):
    """Which cases to take, and how to read them."""

    datasets: tuple[str, ...] = ("math30",)
    """Registered names or paths."""
    question: str | None = None
    """A single question, asked instead of any dataset."""
    expected: str | None = None
    """That question's answer, if it is known."""
    prompt_field: str | None = None
    answer_field: str | None = None
    labels: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Keep the cases that have one of these values for each of these labels."""
    max_cases: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Decides generated cases, the shuffled order and each model call's seed."""
    shuffle: bool = False


class Experiment(Selection):
    agents: tuple[str, ...] = ()
    """Each runs on each model. With no agents and no contenders, the default agents run."""
    models: tuple[str, ...] = ()
    """With none, one is chosen from what this machine offers."""
    contenders: tuple[Variant, ...] = ()
    repeats: int = Field(default=1, ge=1, le=10_000)
    sampling: Sampling = Field(default_factory=Sampling)
    limits: Limits = Field(default_factory=Limits)
    tools: tuple[str, ...] = ()
    """Offered in every case, beside the case's own."""
    mcp_config: str | None = None
    """The path of an `mcpServers` file, whose tools are offered too. It may hold secrets, so it is not stored."""
    unsafe_shell: bool = False
    """Where there is no sandbox, a workspace runs commands without one."""
    skip_validation: bool = False
    scorers: tuple[str, ...] = ()
    """Applied beside the dataset's own."""
    scorer_settings: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """By the scorer's name."""
    primary: str | None = None
    criteria: dict[_ScoreName, _Criterion] = Field(default_factory=dict)
    """Judged scores, by name. A text alone is judged on the answer."""
    judge: str | None = None
    """The model for judged scores. It takes none of the contenders' sampling."""
    judge_context: int | None = Field(default=None, ge=1)
    judge_temperature: float = Field(default=0, ge=0, allow_inf_nan=False)
    judge_max_tokens: int | None = Field(default=None, ge=1)
    sample_rate: int | None = Field(default=None, ge=1)
    """Metrics of single tool calls take every Nth, from the first."""
    embedder: str | None = None
    simulator: str | None = None
    """The model that plays simulated people, for all contenders alike. Without one, rules do."""
    endpoints: dict[str, Endpoint] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    """By `provider:name`, in place of the price table."""
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    timeout: float = Field(default=300, gt=0, allow_inf_nan=False)
    """Seconds that a server may stay silent in a call."""
    retries: int = Field(default=3, ge=0, le=100)
    until_decided: bool = False
    max_cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_tokens_total: int | None = Field(default=None, ge=1)
    tag: str | None = None
    dry_run: bool = False
    trace: tuple[str, ...] = ()
    """Where spans are sent. Addresses and keys come from the environment."""
    trace_content: bool = True
    cache: bool = False
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then run the trials."""


RunState = Literal["running", "paused", "done", "stopped"]


class Run(Record):
    id: str = ""
    """Given by the store."""
    created: str
    origin: Literal["run", "import", "sample"] = "run"
    dataset: str
    primary: str = "correct"
    scorers: tuple[str, ...] = ()
    contenders: tuple[Contender, ...]
    stage_models: dict[str, ModelSpec] = Field(default_factory=dict)
    """The models that play the environment, by role."""
    experiment: Experiment
    """As launched, with the latest extension's cases, repeats and caps."""
    extensions: tuple[dict[str, JsonValue], ...] = ()
    """Each later change of the experiment: when, and the values before and after."""
    sequential: bool = False
    """Its length depended on its results, so verdicts need the test that allows repeated looks."""
    version: str = ""
    git_commit: str | None = None
    git_dirty: bool | None = None
    folder: str | None = None
    """Where it was launched, and so where its relative paths start."""
    # The store keeps the rest up to date.
    tag: str | None = None
    note: str = ""
    state: RunState = "stopped"
    reason: str = ""
    """Why it stopped early or, while it is being judged, how far that has got."""
    cases: int = 0

    @property
    def planned(self) -> int:
        return self.cases * len(self.contenders) * self.experiment.repeats

    def contender(self, label: str) -> Contender:
        known = {each.label: each for each in self.contenders}
        if label not in known:
            hint = f"{suggest(label, known)} It has: {', '.join(known)}."
            raise UserError(f"Run {self.id} has no contender '{label}'.{hint}")
        return known[label]
