"""Starting and resuming runs. Every check that can be made before the first trial is made here."""

import re
import subprocess
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType

from pydantic import JsonValue

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.grouping import extent_of
from bakeoff.core.model import Model
from bakeoff.core.names import full_label
from bakeoff.core.search import Search
from bakeoff.core.secrets import redact
from bakeoff.engine.config.overrides import text_files
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.grading.setup import connect_judge, lacking_judge, scoring_for, scoring_of
from bakeoff.engine.remote.agent import check_reach
from bakeoff.engine.run.cases import cluster_label, dataset_for
from bakeoff.engine.run.contenders import (
    ContenderLoader,
    connect_simulator,
    providers_for,
    reconnect,
    reconnect_simulator,
)
from bakeoff.engine.run.dataset_check import checked
from bakeoff.engine.run.executors import executor_for
from bakeoff.engine.run.extend_run import extended, with_rest
from bakeoff.engine.run.family_checks import Reviewer, check_cases, unattended
from bakeoff.engine.run.improve.plan import SearchPlan, announcement, only_contender, prompts_of, split_cases
from bakeoff.engine.run.improve.writer import connect_writer, reconnect_writer
from bakeoff.engine.run.reply_cache import with_cache
from bakeoff.engine.run.rerun import RerunPlan
from bakeoff.engine.run.runner import Runner
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now
from bakeoff.engine.store.runs import check_tag
from bakeoff.engine.tracing.tracer import Tracer
from bakeoff.engine.trial.environments import Environments
from bakeoff.engine.trial.execution import LoadedContender
from bakeoff.engine.trial.isolation.loader import UserCode
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.loading import folder_of
from bakeoff.providers.pool import Progress

DRY_RUN_CASES = 3
_FIRST_TRY_STEPS = 6

Approve = Callable[[str, str], None]
"""Given the model that was chosen for the user, and why. Raises to refuse it."""


@asynccontextmanager
async def start(
    store: Store,
    plan: Experiment | RerunPlan | SearchPlan,
    progress: Progress | None = None,
    approve: Approve | None = None,
    reviewer: Reviewer | None = None,
) -> AsyncIterator[Runner]:
    asked, plan = (plan, plan.start) if isinstance(plan, SearchPlan) else (None, plan)
    if isinstance(plan, RerunPlan):
        experiment, folder, dataset = _checked(plan.experiment), plan.folder, plan.dataset(store)
    else:
        experiment, folder = _checked(plan), Path.cwd()
        dataset = dataset_for(experiment, progress)
        dataset = dataset if experiment.skip_validation else await checked(dataset)
    primary, cluster_by = experiment.primary or dataset.primary, cluster_label(experiment, dataset)
    scoring, notes = scoring_of(experiment, dataset, folder)
    scoring.check(experiment.scorer_settings, primary)
    remarks = [*dataset.remarks, *notes, *lacking_judge(experiment, scoring)]
    async with providers_for(experiment, progress) as providers, AsyncExitStack() as stack:
        code = stack.enter_context(UserCode(experiment, folder))
        loader, tracer = ContenderLoader(experiment, code), Tracer.of(experiment)
        experiment = loader.experiment
        if loader.lacks_model:
            model, why = await providers.default()
            if approve:
                approve(model, why)
            else:
                remarks.append(why)
            experiment = loader.experiment = _with_default(experiment, model)
        contenders, rerun = await loader.connect(providers, experiment.models), None
        if isinstance(plan, RerunPlan):
            named, rerun = plan.versions(store, [each.contender for each in contenders])
            contenders = [replace(old, contender=new) for old, new in zip(contenders, named, strict=True)]
        if experiment.against:
            against = full_label(experiment.against, (each.contender.label for each in contenders))
            experiment = experiment.model_copy(update={"against": against})
        _check_decidable(experiment, contenders, scoring, primary)
        knockout, cases = None, dataset.cases
        if experiment.knockout:
            from bakeoff.engine.run.knockout import plan_knockout  # NumPy

            knockout, cases = plan_knockout(experiment, len(contenders), cases, cluster_by)
        search = writer = None
        if asked:
            original = only_contender([each.contender for each in contenders], scoring.measures.get(primary))
            options = prompts_of(original, asked.options)
            split, cases = split_cases(cases, cluster_by, asked.budget, experiment.seed)
            writer = await connect_writer(providers, asked.writer, original, experiment.sampling)
            search = Search(writer=writer.spec, options=options, split=split)
            remarks += announcement(split, cases, cluster_by)
        attach_judge = await connect_judge(scoring, experiment, providers, _models(contenders))
        simulator_models = await connect_simulator(experiment, providers)
        code.take_scorers(scoring.scorers)
        remarks += [*code.remarks, *loader.remarks, *_mistyped_prices(experiment, _models(contenders))]
        if not isinstance(plan, RerunPlan):  # to replace its parent's values is what a rerun is for
            remarks += loader.overridden
        if experiment.cache:
            remarks.append("A trial that takes a reply from the cache has no latency.")
        described = {name for each in contenders for name in each.contender.tool_descriptions}
        if isinstance(plan, RerunPlan):  # a parent's may be for tools of the cases that are left out
            described -= {name for each in plan.parent.contenders for name in each.tool_descriptions}
        environments = await _environments(
            experiment, dataset.cases, contenders, folder, simulator_models, described
        )
        executor = await stack.enter_async_context(executor_for(experiment, environments, store))
        commit, dirty = _git_state(folder)
        run = Run(
            created=now(),
            dataset=dataset.name,
            primary=primary,
            scorers=tuple(scoring.scorers),
            contenders=tuple(loaded.contender for loaded in contenders),
            stage_models={role: model.spec for role, model in simulator_models.items()},
            experiment=experiment,
            rerun=rerun,
            cluster_by=cluster_by,
            extent=dataset.extent or extent_of([case.labels for case in dataset.cases]),
            knockout=knockout,
            search=search,
            sequential=experiment.until_decided or experiment.knockout,
            version=bakeoff.__version__,
            git_commit=commit,
            git_dirty=dirty,
            folder=str(folder),
            text_files=text_files(loaded.contender for loaded in contenders),
            tag=experiment.tag,
        )
        run = store.runs.add(run, await scoring.prepare(cases))
        with store.runs.lease(run.id):
            store.runs.keep_files(run.id, code.texts())
            attach_judge(store, run)
            # The checks come this late because the judge's calls are cached and billed under a stored run.
            try:
                await check_cases(store, run, dataset.cases, scoring, reviewer or unattended(remarks))
            except UserError as error:
                refusal = error
            else:
                contenders = with_cache(contenders, store, run, providers)
                remarks += providers.remarks
                yield _runner(writer)(store, run, contenders, executor, scoring, remarks, tracer)
                return
        store.runs.delete(run.id)
        raise refusal


@asynccontextmanager
async def resume(
    store: Store,
    run_id: str,
    changes: Mapping[str, JsonValue] = MappingProxyType({}),
    progress: Progress | None = None,
    *,
    rest: bool = False,
) -> AsyncIterator[Runner]:
    """Runs what is missing, in error or cancelled. `changes` may extend the run: see `flags.CHANGEABLE`.

    `rest` adds the cases that a rerun left out.
    """
    run = store.runs.get(run_id)
    run.check_own()
    if run.origin != "run":
        raise UserError(
            f"Run {run.id} is a recording, so there is nothing to resume. Start one with: bakeoff run"
        )
    in_memory.check_available(run)
    with store.runs.lease(run.id):
        folder = folder_of(run)
        run, more = extended(store, store.runs.get(run.id), changes, folder, progress)
        if rest:
            run, more = with_rest(store, run, more)
        judged = store.runs.cases(run.id) if "judge" in changes else []
        scoring, notes = scoring_for(run.experiment, run.scorers, folder, judged, fill="judge" in changes)
        run = run.model_copy(update={"scorers": tuple(scoring.scorers)})
        tracer = Tracer.of(run.experiment)
        async with providers_for(run.experiment, progress) as providers, AsyncExitStack() as stack:
            code = stack.enter_context(UserCode(run.experiment, folder))
            contenders = await reconnect(run, providers, code)
            code.take_scorers(scoring.scorers)
            notes += code.remarks
            _check_decidable(run.experiment, contenders, scoring, run.primary)
            attach_judge = await connect_judge(scoring, run.experiment, providers, _models(contenders))
            cases = [*store.runs.cases(run.id, count=100), *more]
            simulator_models = await reconnect_simulator(run, providers)
            writer = await reconnect_writer(providers, run.search.writer) if run.search else None
            environments = await _environments(run.experiment, cases, contenders, folder, simulator_models)
            executor = await stack.enter_async_context(executor_for(run.experiment, environments, store))
            run = store.runs.extend(run, await scoring.prepare(more))
            attach_judge(store, run)
            await check_cases(store, run, more, scoring, unattended(notes))
            contenders = with_cache(contenders, store, run, providers)
            notes += providers.remarks
            yield _runner(writer)(store, run, contenders, executor, scoring, notes, tracer)


def _runner(writer: Model | None) -> Callable[..., Runner]:
    if writer is None:
        return Runner
    from bakeoff.engine.run.improve.runner import SearchRunner  # gepa

    return partial(SearchRunner, writer)


def check_endpoints(experiment: Experiment) -> None:
    for name, endpoint in experiment.endpoints.items():
        if redact(str(endpoint.url)) != str(endpoint.url):
            raise UserError(
                f"The address of the endpoint '{name}' holds a secret, which would be stored. "
                "Put it in an environment variable, and name that in key_env."
            )


def _models(contenders: Sequence[LoadedContender]) -> list[Model]:
    return [model for loaded in contenders for model in loaded.models.values()]


def _with_default(experiment: Experiment, model: str) -> Experiment:
    """Sets the model. A dry run of the embedded one gets fewer steps, as it often loops until they run out."""
    limits = experiment.limits
    if experiment.dry_run and model.startswith("embedded:") and "steps" not in limits.model_fields_set:
        limits = limits.model_copy(update={"steps": _FIRST_TRY_STEPS})
    return experiment.model_copy(update={"models": (model,), "limits": limits})


def _mistyped_prices(experiment: Experiment, models: Sequence[Model]) -> list[str]:
    """Warns of prices whose model name looks mistyped. Unused prices are allowed, except under --max-cost."""
    used = {model.spec.ref.removesuffix(":latest") for model in models}
    priced = {ref.removesuffix(":latest") for ref in experiment.prices}
    warnings = [
        f"No model of this run is '{ref}', which has a price.{near}"
        for ref in sorted(priced - used - {experiment.judge, experiment.simulator})
        if (near := suggest(ref, used - priced))
    ]
    if warnings and experiment.max_cost:
        raise UserError(f"{warnings[0]} Give that model a price, so that --max-cost can hold.")
    return warnings


def _checked(experiment: Experiment) -> Experiment:
    check_tag(experiment.tag)
    check_endpoints(experiment)
    if experiment.expected is not None and experiment.question is None:
        raise UserError("--expected is the answer to --question. Give that too, or leave this out.")
    most = experiment.most_cases
    if experiment.dry_run:
        most = min(most or DRY_RUN_CASES, DRY_RUN_CASES)
    if experiment.dry_run:
        experiment = experiment.model_copy(update={"knockout": False, "budget": None})
    knockout = experiment.knockout or experiment.budget is not None
    # Stopping early is only valid if the cases so far are a random sample.
    shuffle = experiment.shuffle or bool(experiment.sample) or experiment.until_decided or knockout
    return experiment.model_copy(
        update={"sample": None, "max_cases": most, "shuffle": shuffle, "knockout": knockout}
    )


def _check_decidable(
    experiment: Experiment, contenders: Sequence[LoadedContender], scoring: Scoring, primary: str
) -> None:
    labels = [each.contender.label for each in contenders]
    if (against := experiment.against) is not None and against not in labels:
        raise UserError(
            f"There is no contender '{against}' to test against.{suggest(against, labels)} Known: {', '.join(labels)}."
        )
    if not (experiment.until_decided or experiment.knockout):
        return
    if experiment.until_decided and experiment.knockout:
        raise UserError("A knockout already stops when one contender is left. Leave out --until-decided.")
    flag = "--knockout" if experiment.knockout else "--until-decided"
    if len(contenders) < 2:
        raise UserError(f"{flag} needs two contenders or more. Add an --agent or a --model.")
    measure = scoring.measures.get(primary)
    if measure is None or (measure.unit, measure.better) != ("share", "higher"):
        raise UserError(f"{flag} needs a primary score from 0 to 1, with higher better; {primary} is not.")


async def _environments(
    experiment: Experiment,
    cases: Sequence[Case],
    contenders: Sequence[LoadedContender],
    folder: Path,
    simulator_models: Mapping[str, Model],
    described: Collection[str] = (),
) -> Environments:
    check_reach([each.agent for each in contenders], cases, experiment.tools)
    environments = Environments(experiment, folder, simulator_models)
    # A user's agent or a remote member may bring the tools that the references name.
    built_in = any(not (each.contender.source_hash or each.contender.members) for each in contenders)
    tools = sorted(await environments.check(cases, references=built_in, code=contenders[0].code))
    for name in described:
        if name not in tools:
            raise UserError(
                f"These cases offer no tool '{name}' to describe.{suggest(name, tools)} "
                f"They offer: {', '.join(tools) or 'none'}. A tool that an agent brings is described in its file."
            )
    return environments


def _git_state(folder: Path) -> tuple[str | None, bool | None]:
    """The user's commit, and whether tracked files differ from it. Neither is known outside a repository."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        status = subprocess.run(command, cwd=folder, capture_output=True, timeout=10, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        return None, None
    commit = re.search(rb"^# branch\.oid (\w+)", status, re.MULTILINE)
    changed = any(not line.startswith(b"#") for line in status.splitlines())
    return (commit[1].decode(), changed) if commit else (None, None)
