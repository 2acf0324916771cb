"""An experiment is what the user asks for; a run is one launch of it."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, StringConstraints
from pydantic_core import PydanticCustomError

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.grouping import Extent
from bakeoff.core.knockout import Knockout
from bakeoff.core.model import Endpoint, ModelSpec, Sampling, Thinking
from bakeoff.core.names import full_label
from bakeoff.core.record import Record
from bakeoff.core.search import Search
from bakeoff.core.trial import Contender, Limits

T = TypeVar("T")


class Price(Record):
    """US dollars per million tokens."""

    input: float = Field(ge=0, allow_inf_nan=False)
    output: float = Field(ge=0, allow_inf_nan=False)
    cached_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    stored_input: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class Variant(Record):
    """A contender that is described in full: an agent with its own options, models or limits."""

    agent: str
    label: str | None = None
    model: str | None = None
    """Without a model, the agent runs on each of the experiment's models."""
    roles: dict[str, str] = Field(default_factory=dict)
    """A model, or a remote agent's URL, for each of these sub-agents."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    tool_descriptions: dict[str, str] = Field(default_factory=dict)
    sampling: Sampling | None = None
    limits: Limits | None = None
    ignore_set: tuple[str, ...] = ()
    """The names in the file's `set` that do not change this contender. A saved version needs that to stay itself."""


class Criterion(Record):
    """A score that a judge model gives, defined by the user's own description."""

    text: str = Field(pattern=r"\S")
    sees: tuple[Literal["answer", "reference", "steps"], ...] = Field(default=("answer",), min_length=1)
    """What the judge is shown beside the task."""


_ScoreName = Annotated[str, StringConstraints(pattern=r"^[\w-]+$")]
_Criterion = Annotated[
    Criterion, BeforeValidator(lambda given: {"text": given} if isinstance(given, str) else given)
]


def _known_encoding(name: str) -> str:
    try:
        b"\xff\xff\xff\xff".decode(name, "replace")
    except (LookupError, ValueError):
        raise PydanticCustomError(
            "encoding", "It should name a text encoding, such as utf-8, windows-1252 or shift-jis"
        ) from None
    return name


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
    id_field: str | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The text encoding of the dataset files. Without one, it is detected."""
    labels: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Keep the cases that have one of these values for each of these labels."""
    case_ids: tuple[str, ...] = ()
    """Keep only the cases with these ids."""
    sample: int | None = Field(default=None, ge=1)
    """That many cases at random. A run stores it as `shuffle` and `max_cases`, which mean the same."""
    max_cases: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Decides generated cases, the shuffled order and each model call's seed."""
    shuffle: bool = False

    @property
    def most_cases(self) -> int | None:
        return min(filter(None, (self.sample, self.max_cases)), default=None)


class Experiment(Selection):
    agents: tuple[str, ...] = ()
    """Every agent runs on every model. With no agents and no contenders, the default agents run."""
    models: tuple[str, ...] = ()
    """If empty, a default model is chosen from those available."""
    contenders: tuple[Variant, ...] = ()
    set: dict[str, JsonValue] = Field(default_factory=dict)
    """Changes to every contender that has a setting of that name: see `engine/config/overrides.py`."""
    vary: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """For each of these settings, several values by their short names. Every combination is a contender."""
    repeats: int = Field(default=1, ge=1, le=10_000)
    sampling: Sampling = Field(default_factory=Sampling)
    limits: Limits = Field(default_factory=Limits)
    tools: tuple[str, ...] = ()
    """Tools offered in every case, in addition to the case's own."""
    mcp_config: str | None = None
    """The path of an `mcpServers` file, whose tools are offered too. It may hold secrets, so it is not stored."""
    isolation: Literal["trial", "run"] = "trial"
    """How long a process of the user's code lives. With `run`, what one trial changes is there in the next."""
    python: str | None = None
    """The interpreter, or its virtualenv, for the user's agents and tools. Without one, a `.venv` is looked for."""
    unsafe_shell: bool = False
    """Lets agents run shell commands on a machine that has no sandbox."""
    skip_validation: bool = False
    scorers: tuple[str, ...] = ()
    """Scorers applied in addition to the dataset's own."""
    scorer_settings: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    """Keyword arguments for each scorer, by the scorer's name."""
    primary: str | None = None
    criteria: dict[_ScoreName, _Criterion] = Field(default_factory=dict)
    """Judged scores, by name. For a criterion given as plain text, the judge sees the answer."""
    judge: str | None = None
    """The model for judged scores. The contenders' sampling settings do not apply to it."""
    judge_context: int | None = Field(default=None, ge=1)
    judge_temperature: float = Field(default=0, ge=0, allow_inf_nan=False)
    judge_max_tokens: int | None = Field(default=None, ge=1)
    judge_thinking: Thinking | None = None
    sample_rate: int | None = Field(default=None, ge=1)
    """Metrics that judge single tool calls judge every Nth call, starting with the first."""
    embedder: str | None = None
    simulator: str | None = None
    """The model that plays simulated people, the same for all contenders. Without one, they follow rules."""
    endpoints: dict[str, Endpoint] = Field(default_factory=dict)
    prices: dict[str, Price] = Field(default_factory=dict)
    """Prices by `provider:name`, which override the price table."""
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    timeout: float = Field(default=300, gt=0, allow_inf_nan=False)
    """Seconds that a server may stay silent in a call."""
    retries: int = Field(default=3, ge=0, le=100)
    cluster_by: str | None = None
    """The label whose groups of cases are the sample, in place of the dataset's own; or `none`."""
    against: str | None = None
    """The label of the only contender that the others are tested against."""
    until_decided: bool = False
    knockout: bool = False
    budget: int | None = Field(default=None, ge=1, le=10**9)
    """The most trials of a knockout that halves the field in rounds, its final test included."""
    max_cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_tokens_total: int | None = Field(default=None, ge=1)
    tag: str | None = None
    dry_run: bool = False
    trace: tuple[str, ...] = ()
    """Where spans are sent. Addresses and keys come from the environment."""
    trace_content: bool = True
    cache: bool = False
    unload: bool = False
    """Has Ollama unload each of the run's models before it loads the next."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose workers then run the trials."""


class ContenderRef(Record):
    run: str
    label: str


class Rerun(Record):
    """Where a run of new versions came from."""

    source: str
    """The first run in the line of reruns, whose stored cases were used."""
    parents: dict[str, ContenderRef]
    """What each contender was made from, by its label."""
    picked: bool = False
    """It began with only some of the source's cases, which were picked with their results in view."""


class Received(Record):
    """Where a run that was made elsewhere came from."""

    file: str
    scorers: tuple[str, ...] = ()
    """Its sender's own scorers, which are left out of `Run.scorers`."""


RunState = Literal["running", "paused", "done", "stopped"]


class Run(Record):
    id: str = ""
    """The store assigns the id."""
    created: str
    origin: Literal["run", "import", "sample"] = "run"
    dataset: str
    primary: str = "correct"
    scorers: tuple[str, ...] = ()
    contenders: tuple[Contender, ...]
    stage_models: dict[str, ModelSpec] = Field(default_factory=dict)
    """The simulator models, by role. The name of this field is stored, so it cannot change."""
    experiment: Experiment
    """The experiment as launched, but with the cases, repeats and caps of its latest extension."""
    extensions: tuple[dict[str, JsonValue], ...] = ()
    """Each later change of the experiment: when, and the values before and after."""
    rerun: Rerun | None = None
    received: Received | None = None
    cluster_by: str | None = None
    """The label whose groups of cases are the sample, whether the user or the dataset named it."""
    extent: Extent | None = None
    knockout: Knockout | None = None
    search: Search | None = None
    sequential: bool = False
    """When the run stopped depended on its results, so verdicts need the test that allows repeated looks."""
    version: str = ""
    git_commit: str | None = None
    git_dirty: bool | None = None
    folder: str | None = None
    """The folder in which the run was launched. Its relative paths start there."""
    text_files: dict[str, str] = Field(default_factory=dict)
    """The file of each of its contenders' texts that was given as `@FILE`, by the text's fingerprint."""
    # The store keeps the rest up to date.
    tag: str | None = None
    note: str = ""
    state: RunState = "stopped"
    reason: str = ""
    """Why the run stopped early or, while it is being judged, the progress of the judging."""
    cases: int = 0

    @property
    def going(self) -> bool:
        return self.state in ("running", "paused")

    @property
    def planned(self) -> int:
        if self.search:
            return self.search.trials or self.search.split.budget
        contenders = len(self.contenders)
        once = self.knockout.planned(contenders, self.cases) if self.knockout else self.cases * contenders
        return once * self.experiment.repeats

    @property
    def last_case(self) -> int:
        """How many of the cases are to be run. A knockout may not need them all."""
        return self.knockout.end(len(self.contenders), self.cases) if self.knockout else self.cases

    @property
    def finalists(self) -> tuple[Contender, ...]:
        """The contenders that a verdict is about: all, or a search's original and then its winner."""
        if self.search is None:
            return self.contenders
        original, *candidates = self.contenders
        return original, *(each for each in candidates if each.label == self.search.winner)

    def compared(self, cases: Sequence[T]) -> Sequence[T]:
        """Of the run's cases in order, those that a verdict may rest on: all, or a search's test cases."""
        return self.search.split.parts(cases)[2] if self.search else cases

    def check_own(self) -> None:
        """Call it before loading anything that the run names: its agents, tools, datasets or environments."""
        if self.received:
            raise UserError(
                f"Run {self.id} came from {self.received.file}, and nothing that such a file names is run. "
                f"Run the agents yourself with bakeoff run, and then: bakeoff diff {self.id} last"
            )

    def label_for(self, name: str) -> str:
        """The label of the only contender that answers to the name. Otherwise the name as it is."""
        fitting = [each.label for each in self.contenders if each.answers_to(name)]
        return fitting[0] if len(fitting) == 1 else name

    def contender(self, label: str) -> Contender:
        known = {each.label: each for each in self.contenders}
        if (label := labels_meant(label, [self])[0]) not in known:
            hint = f"{suggest(label, known)} It has: {', '.join(known)}."
            raise UserError(f"Run {self.id} has no contender '{label}'.{hint}")
        return known[label]


def labels_meant(name: str, runs: Sequence[Run]) -> list[str]:
    """The labels that a user means by this name in these runs. If none fits, the name as it is.

    It counts as a short name, or as parts of a label, only if no contender answers to it in full.
    """
    labels = list(dict.fromkeys(each.label for run in runs for each in run.contenders))
    answering = {run.label_for(name) for run in runs}
    return [label for label in labels if label in answering] or [full_label(name, labels)]
