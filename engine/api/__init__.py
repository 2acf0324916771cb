"""The Python API, for scripts and notebooks. `bakeoff` exports these names: see docs/reference/python.md."""

import asyncio
import concurrent.futures
import contextvars
import functools
import threading
import warnings
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, ParamSpec, TypeVar, Unpack

from bakeoff.core.case import Case, is_warning
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.model import Thinking
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.engine.api.arguments import (
    Arguments,
    Place,
    RerunCode,
    ResumeSettings,
    RunSettings,
    ScoreSettings,
)
from bakeoff.engine.api.results import (
    Results,
    ScoreResult,
    StoredRun,
    compare,
    database,
    diff,
    open_store,
    run_name,
    store_of,
)
from bakeoff.engine.config.dotenv import load_dotenv
from bakeoff.engine.config.experiment_file import read_experiment_file, texts
from bakeoff.engine.config.flags import CHANGEABLE
from bakeoff.engine.config.settings import validated
from bakeoff.engine.run.progress import run_progress
from bakeoff.engine.run.rescoring import RescoreListener, rescore
from bakeoff.engine.store import Store
from bakeoff.engine.trial.user_code import in_memory

if TYPE_CHECKING:
    from bakeoff.engine.analysis.improvement import Improvement
    from bakeoff.engine.grading import backlog
    from bakeoff.engine.run.runner import Runner

__all__ = [
    "Progress",
    "Results",
    "compare",
    "diff",
    "improve",
    "improve_sync",
    "open_store",
    "rerun",
    "rerun_sync",
    "resume",
    "resume_sync",
    "run",
    "run_sync",
    "score",
    "score_sync",
]

P = ParamSpec("P")
T = TypeVar("T")


class Progress(NamedTuple):
    """What a `progress` callback is given."""

    run: str
    step: Literal["running", "scoring", "judging"]
    done: int
    total: int
    """Trials, or the estimated number of calls while judging."""
    trial: Trial | None = None
    """While running, the trial that has just ended."""
    scores: Mapping[str, Score] = MappingProxyType({})


OnProgress = Callable[[Progress], object]


async def run(
    *,
    config: Place | None = None,
    db: Place | None = None,
    progress: OnProgress | None = None,
    **settings: Unpack[RunSettings],
) -> StoredRun:
    """Runs an experiment to its end. The keywords are an experiment file's keys, and override `config`."""
    from bakeoff.engine.run import launch

    with _experiment(config, db, settings) as (store, experiment):
        async with launch.start(store, experiment) as runner:
            return await _finish(store, runner, progress)


async def improve(
    *,
    writer: str | None = None,
    writer_thinking: Thinking | None = None,
    writer_max_tokens: int | None = None,
    rewrite: str | Sequence[str] = (),
    config: Place | None = None,
    db: Place | None = None,
    progress: OnProgress | None = None,
    **settings: Unpack[RunSettings],
) -> "Improvement":
    """Rewrites one agent's prompts from its failures, within `budget` trials, and tests the best rewrite.

    The other keywords are those of `run`. The result has the fields of `improve --json`.
    """
    from bakeoff.engine.analysis.improvement import improvement
    from bakeoff.engine.run import launch
    from bakeoff.engine.run.improve.plan import SearchPlan
    from bakeoff.engine.run.improve.writer import WriterChoice

    choice = WriterChoice(writer, writer_thinking, writer_max_tokens)
    with _experiment(config, db, settings) as (store, experiment):
        plan = SearchPlan(experiment, choice, experiment.budget, texts(rewrite))
        async with launch.start(store, plan) as runner:
            return improvement(store, await _finish(store, runner, progress))


@contextmanager
def _experiment(
    config: Place | None, db: Place | None, settings: RunSettings
) -> Iterator[tuple[Store, Experiment]]:
    load_dotenv()
    from_file = read_experiment_file(Path(config)) if config else {}
    place, given = from_file.pop("db", None), Arguments(settings)
    merged = from_file | given.settings
    if given.named_agents:
        merged["contenders"] = [*given.named_agents, *merged.get("contenders", ())]
    experiment = validated(merged)
    with Store(database(db or place)) as store, in_memory.holding(given.objects, given.importable):
        yield store, experiment


async def resume(
    run: Run | str = "last",
    *,
    rest: bool = False,
    db: Place | None = None,
    progress: OnProgress | None = None,
    **settings: Unpack[ResumeSettings],
) -> StoredRun:
    """Finishes or extends a run. Code that it was given as objects must be passed again, unchanged."""
    from bakeoff.engine.run import launch

    _check_keywords("resume", settings, ResumeSettings)
    with store_of(db, run) as store:
        found = store.runs.get(run_name(run))
        given = Arguments(settings, found)
        _check_same_code(found, given)
        changes = {name: value for name, value in given.settings.items() if name in CHANGEABLE}
        with in_memory.holding(given.objects, given.importable):
            async with launch.resume(store, found.id, changes, rest=rest) as runner:
                return await _finish(store, runner, progress)


async def rerun(
    run: Run | str = "last",
    *,
    set: Mapping[str, Any] = MappingProxyType({}),
    only: Literal["wrong", "all"] = "all",
    case_ids: str | Sequence[str] = (),
    contender: str | None = None,
    name: str | None = None,
    tag: str | None = None,
    db: Place | None = None,
    progress: OnProgress | None = None,
    **code: Unpack[RerunCode],
) -> StoredRun:
    """Runs a new version of a run's contenders on its stored cases, as a new run.

    Code that the run was given as objects must be passed again, and may have changed.
    """
    from bakeoff.engine.run import launch
    from bakeoff.engine.run.rerun import plan_rerun

    _check_keywords("rerun", code, RerunCode)
    given = Arguments({"agents" if key == "agent" else key: value for key, value in code.items()})
    with store_of(db, run) as store, in_memory.holding(given.objects):
        chosen = [contender] if contender else []
        plan = plan_rerun(
            store,
            run_name(run),
            contenders=chosen,
            settings=validated({"set": dict(set)}).set,
            only=only,
            cases=texts(case_ids),
            name=name,
            tag=tag,
        )
        async with launch.start(store, plan.with_code(**given.settings)) as runner:
            return await _finish(store, runner, progress)


async def score(
    run: Run | str = "last",
    *,
    db: Place | None = None,
    progress: OnProgress | None = None,
    **settings: Unpack[ScoreSettings],
) -> ScoreResult:
    """Scores a run's stored trials with `scorers`, or with its own scorers again. No agent is called."""
    _check_keywords("score", settings, ScoreSettings)
    given, tell, remarks = Arguments(settings), progress or (lambda _: None), list[str]()
    with store_of(db, run) as store, in_memory.holding(given.objects, given.importable):
        run_id = store.runs.get(run_name(run)).id

        def report(step: Literal["scoring", "judging"], done: int, total: int) -> None:
            tell(Progress(run_id, step, done, total))

        listener = RescoreListener(
            scoring=functools.partial(report, "scoring"),
            judging=lambda judged: report("judging", judged.done, judged.calls),
            remark=remarks.append,
        )
        result = await rescore(store, run_id, validated(given.settings), listener)
    for remark in filter(None, [*remarks, result.unfinished]):
        warnings.warn(remark, stacklevel=2)
    return ScoreResult(**dict(result))


async def _finish(store: Store, runner: "Runner", progress: OnProgress | None) -> StoredRun:
    started, known, tell = runner.run, len(runner.remarks), progress or (lambda _: None)
    done = run_progress(store, started).finished
    for remark in filter(is_warning, runner.remarks):
        warnings.warn(remark, stacklevel=3)

    def on_trial(case: Case, trial: Trial, scores: Mapping[str, Score]) -> None:
        nonlocal done
        if trial.status != "cancelled":
            done += 1
            tell(Progress(started.id, "running", done, runner.run.planned, trial, scores))

    def on_judging(judged: "backlog.Progress") -> None:
        tell(Progress(started.id, "judging", judged.done, judged.calls))

    try:
        ended = await runner.go(on_trial, judging=on_judging)
    except BaseException as error:
        error.add_note(
            f'The finished trials are stored. To run the rest: bakeoff.resume_sync("{started.id}", …)'
        )
        raise
    for remark in runner.remarks[known:]:
        warnings.warn(remark, stacklevel=3)
    return StoredRun.of(ended, store.path)


def _check_keywords(function: str, given: Mapping[str, object], known: type) -> None:
    names = known.__annotations__
    if unknown := next((name for name in given if name not in names), None):
        hint = suggest(unknown, names) or f" It takes: {', '.join(names)}."
        raise UserError(f"bakeoff.{function}() takes no '{unknown}'.{hint}")


def _check_same_code(run: Run, given: Arguments) -> None:
    if "cases" in given.objects and run.experiment.datasets != (in_memory.CASES,):
        raise UserError(f"Run {run.id} reads its cases from {run.dataset}. Leave out cases=.")
    stored = {in_memory.key_of(ref) or ref for ref in (*in_memory.refs_in(run), *run.experiment.scorers)}
    for ref, what in given.refs.items():
        name = ref.rpartition(":")[2]
        # Version 0.1.0 stored a script's functions as `__main__:NAME`.
        if not stored & {in_memory.key_of(ref) or ref, f"__main__:{name}"}:
            keys = {each.label: in_memory.key_of(each.agent) for each in run.contenders}
            lacking = ", ".join(label for label, key in keys.items() if key and key not in given.objects)
            unmatched = f" Nothing that was passed matches its contender {lacking}." if lacking else ""
            raise UserError(
                f"{what} is not part of run {run.id}, or its code or a value that it uses has changed since "
                f"that run began.{unmatched} Pass it as it was then, or start a new run."
            )


def _blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Wraps a coroutine function so that it runs in a thread of its own, which works in a notebook too.

    On Ctrl-C the work is cancelled and given time to store what it has. A second Ctrl-C stops the wait.
    """

    @functools.wraps(function, assigned=("__module__", "__doc__"))
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        work, interrupted = function(*args, **kwargs), concurrent.futures.Future[None]()
        outcome = concurrent.futures.Future[T]()

        async def supervise() -> None:
            task = asyncio.ensure_future(work)
            asyncio.wrap_future(interrupted).add_done_callback(lambda _: task.cancel())
            try:
                outcome.set_result(await task)
            except BaseException as error:  # noqa: BLE001 - raised again in the caller's thread
                outcome.set_exception(error)

        def wait() -> None:
            while not outcome.done():  # on Windows, Ctrl-C does not end a wait that has no timeout
                concurrent.futures.wait([outcome], timeout=0.2)

        context = contextvars.copy_context()
        try:
            threading.Thread(target=context.run, args=(asyncio.run, supervise()), daemon=True).start()
            wait()
        except KeyboardInterrupt as interrupt:
            interrupted.set_result(None)
            wait()
            for note in getattr(outcome.exception(), "__notes__", ()):
                interrupt.add_note(note)
            raise
        return outcome.result()

    call.__name__ = call.__qualname__ = f"{function.__name__}_sync"
    return call


run_sync = _blocking(run)
improve_sync = _blocking(improve)
rerun_sync = _blocking(rerun)
resume_sync = _blocking(resume)
score_sync = _blocking(score)
