"""Loading an experiment's contenders and connecting their models, and the simulator's."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from pydantic import JsonValue

from bakeoff.core import registry
from bakeoff.core.agent import Agent
from bakeoff.core.environment import SIMULATOR
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment, Run, Variant
from bakeoff.core.family import with_default_limits
from bakeoff.core.model import Model, ModelSpec, Sampling
from bakeoff.core.secrets import is_secret
from bakeoff.core.trial import MAIN, Contender, Member
from bakeoff.engine.config.overrides import Settings, check_names, overridden, place_of, with_settings
from bakeoff.engine.config.program_refs import is_program
from bakeoff.engine.config.sweep import combinations_of
from bakeoff.engine.grading.setup import connect_for
from bakeoff.engine.remote.address import checked, is_remote
from bakeoff.engine.remote.agent import reach, with_members
from bakeoff.engine.run.labels import labelled
from bakeoff.engine.trial.execution import LoadedContender
from bakeoff.engine.trial.isolation.loader import UserCode
from bakeoff.engine.trial.isolation.project_files import file_hash
from bakeoff.engine.trial.user_code.langgraph_json import graph_refs
from bakeoff.providers.pool import Progress, Providers

_SIMULATOR_MAX_TOKENS = 1024
"""Caps the simulator's replies, because its time does not count toward the trial's limit."""


def providers_for(experiment: Experiment, progress: Progress | None = None) -> Providers:
    return Providers(
        endpoints=experiment.endpoints,
        prices=experiment.prices,
        concurrency=experiment.concurrency,
        timeout=experiment.timeout,
        retries=experiment.retries,
        unload=experiment.unload,
        progress=progress,
    )


def agents_in(ref: str, experiment: Experiment, folder: Path) -> list[str]:
    """Check an agent's reference and return it. For a whole Python file, return its possible agents."""
    if is_remote(ref):
        checked(ref)  # whether it answers is found out when the run starts
        return [ref]
    if len(graphs := [] if is_program(ref) else graph_refs(ref, folder)) > 1:
        return graphs
    with UserCode(experiment.model_copy(update={"tools": ()}), folder) as code:
        if is_program(ref) or not ref.endswith(".py"):
            code.agent(ref)
            return [ref]
        if names := code.offered_by(ref):
            return [f"{ref}:{name}" for name in names]
    raise UserError(f"{ref} has no function or graph that could be an agent.")


class ContenderLoader:
    """Loads every agent's code at once, so that a mistake shows before any model is fetched."""

    def __init__(self, experiment: Experiment, code: UserCode) -> None:
        self.experiment, self._code = _with_explicit_defaults(experiment), code
        self._variants = [Variant(agent=ref) for ref in self.experiment.agents]
        self._variants += self.experiment.contenders
        refs = dict.fromkeys(variant.agent for variant in self._variants)
        self._agents = {ref: code.agent(ref) for ref in refs if not is_remote(ref)}
        self.remarks: list[str] = []
        self._variants, self._choices = self._with_settings()
        self.overridden: list[str] = []
        """Remarks on the contenders' own values that `set` replaces."""
        for variant in experiment.contenders:
            options = self._agents[variant.agent].options if variant.agent in self._agents else {}
            self.overridden += overridden(variant, experiment.set, options, experiment)
        for variant in self._variants:
            if variant.agent in self._agents:
                _check(variant, self._agents[variant.agent])

    def _with_settings(self) -> tuple[list[Variant], list[dict[str, str]]]:
        """Applies `set` and `vary` to every variant that has those settings. A remote agent has only limits.

        Returns a variant for each combination, and the names of its varied values.
        """
        fixed, varied = self.experiment.set, self.experiment.vary
        agents: dict[str, tuple[Settings, bool]] = {each.agent: ({}, True) for each in self._variants}
        agents |= {ref: (agent.options, agent.own_model) for ref, agent in self._agents.items()}
        combinations = combinations_of(self.experiment)
        self.remarks += [*check_names(fixed, agents), *check_names(dict.fromkeys(varied), agents, "--vary")]
        variants, choices = [], []
        for variant, choice in product(self._variants, combinations):
            options, own_model = agents[variant.agent]
            choice = {
                name: key for name, key in choice.items() if place_of(name, options, own_model=own_model)
            }
            settings = {**fixed, **{name: varied[name][key] for name, key in choice.items()}}
            changed = with_settings(variant, settings, options, self.experiment, own_model=own_model)
            roles = {role: _checked_ref(ref) for role, ref in changed.roles.items()}
            variants.append(changed.model_copy(update={"roles": roles}))
            choices.append(choice)
        return variants, choices

    @property
    def lacks_model(self) -> bool:
        local = (each for each in self._variants if not is_remote(each.agent))
        without = (each for each in local if not each.model and not self._agents[each.agent].own_model)
        return not self.experiment.models and any(without)

    async def connect(self, providers: Providers, models: Sequence[str]) -> list[LoadedContender]:
        await self._reach_remote_agents()
        contenders: dict[tuple[str, str], LoadedContender] = {}
        for variant, choice in zip(self._variants, self._choices, strict=True):
            agent, sampling = self._agents[variant.agent], variant.sampling or self.experiment.sampling
            urls = {role: ref for role, ref in variant.roles.items() if is_remote(ref)}
            members = {role: self._agents[url] for role, url in urls.items()}
            agent = with_members(agent, members)
            for refs in _model_assignments(variant, agent, models):
                connected = {role: await providers.connect(ref, sampling) for role, ref in refs.items()}
                dropped = {
                    name for each in connected.values() for name in each.spec.sampling.dropped_from(sampling)
                }
                contender = Contender(
                    label=variant.label or "",
                    agent=variant.agent,
                    options={**agent.options, **variant.options},
                    tool_descriptions=variant.tool_descriptions,
                    models={role: model.spec for role, model in connected.items()},
                    members={
                        role: Member(url=urls[role], revision=members[role].source_hash) for role in urls
                    },
                    limits=variant.limits or self.experiment.limits,
                    source_hash=agent.source_hash,
                    dropped=tuple(sorted(dropped)),
                    files={} if is_remote(variant.agent) else self._code.files_of(variant.agent),
                    factors=choice,
                )
                loaded = LoadedContender(contender, agent, connected, self._code.code_for(variant.agent))
                key = contender.id, contender.label
                contenders[key] = self._merged(contenders[key], choice) if key in contenders else loaded
        crossed = bool(self.experiment.vary) or min(len(self.experiment.agents), len(models)) > 1
        named = labelled([loaded.contender for loaded in contenders.values()], crossed=crossed)
        return [replace(old, contender=new) for new, old in zip(named, contenders.values(), strict=True)]

    def _merged(self, loaded: LoadedContender, choice: Mapping[str, str]) -> LoadedContender:
        """Two values gave the same contender, as when its model cannot take the setting. It then has neither."""
        own = loaded.contender
        for name in (name for name, key in own.factors.items() if choice[name] != key):
            remark = (
                f"{name}={own.factors[name]} and {choice[name]} are the same for {own.model or own.agent}, "
                "so they run as one."
            )
            self.remarks += [remark] * (remark not in self.remarks)
        factors = {name: key for name, key in own.factors.items() if choice[name] == key}
        return replace(loaded, contender=own.model_copy(update={"factors": factors}))

    async def _reach_remote_agents(self) -> None:
        for variant in self._variants:
            for url in filter(is_remote, (variant.agent, *variant.roles.values())):
                self._agents[url] = self._agents.get(url) or await reach(url, self.experiment)
            _check(variant, self._agents[variant.agent])


def _with_explicit_defaults(experiment: Experiment) -> Experiment:
    """Writes in the defaults that a later release may change, so that the stored run keeps its meaning."""
    experiment = with_default_limits(experiment)
    known = registry.entries("agent").values()
    defaults = () if experiment.contenders else tuple(each.name for each in known if "default" in each.traits)
    variants = []
    for variant in experiment.contenders:
        sampling, limits = variant.sampling, variant.limits
        if sampling:
            sampling = experiment.sampling.model_copy(update=sampling.model_dump(exclude_none=True))
        if limits:
            limits = experiment.limits.model_copy(update=limits.model_dump(exclude_unset=True))
        refs = {
            "agent": _checked_ref(variant.agent),
            "roles": {role: _checked_ref(ref) for role, ref in variant.roles.items()},
        }
        variants.append(variant.model_copy(update={"sampling": sampling, "limits": limits, **refs}))
    if twice := [label for label, n in Counter(each.label for each in variants).items() if label and n > 1]:
        raise UserError(f"Two contenders have the label '{twice[0]}'. Give each its own.")
    agents = tuple(map(_checked_ref, experiment.agents)) or defaults
    return experiment.model_copy(update={"agents": agents, "contenders": tuple(variants)})


def _checked_ref(ref: str) -> str:
    return checked(ref) if is_remote(ref) else ref


def _model_assignments(variant: Variant, agent: Agent, models: Sequence[str]) -> Iterator[dict[str, str]]:
    if agent.own_model:
        yield {}
        return
    for model in [variant.model] if variant.model else models:
        yield {MAIN: model, **{role: ref for role, ref in variant.roles.items() if not is_remote(ref)}}


def _check(variant: Variant, agent: Agent) -> None:
    if agent.own_model and (variant.model or variant.roles or variant.sampling):
        raise UserError(f"{variant.agent} brings its own model, so it takes no model, roles or sampling.")
    for role, ref in variant.roles.items():
        # The roles of a user's graph are its sub-graphs, which show only when it runs, and cannot be remote.
        if role not in agent.roles and (agent.source_hash is None or is_remote(ref)):
            known = ", ".join(agent.roles) or "none"
            raise UserError(
                f"{variant.agent} has no role '{role}'.{suggest(role, agent.roles)} Roles: {known}."
            )
    for name, value in variant.options.items():
        _check_option(variant.agent, name, value, agent.options)


def _check_option(agent: str, name: str, value: JsonValue, defaults: Mapping[str, JsonValue]) -> None:
    if is_secret(name, json.dumps(value)):
        raise UserError(
            f"The option '{name}' would store a secret. Have {agent} read it from the environment."
        )
    if name not in defaults:
        known = ", ".join(defaults) or "none"
        raise UserError(f"{agent} has no option '{name}'.{suggest(name, defaults)} Options: {known}.")
    kind = type(defaults[name])
    if defaults[name] is not None and type(value) not in ((int, float) if kind is float else (kind,)):
        like = json.dumps(defaults[name]) if not isinstance(defaults[name], str) else "text in quotes"
        raise UserError(
            f"The option '{name}' of {agent} cannot be {json.dumps(value):.40}. Give it like: {like}."
        )


async def reconnect(run: Run, providers: Providers, code: UserCode) -> list[LoadedContender]:
    """Loads a stored run's contenders. Raises if one has changed, as its trials would mix two versions."""
    contenders = []
    for contender in run.contenders:
        files = contender.files
        _check_unchanged(run, (path for path in files if file_hash(code.folder / path) != files[path]))
        members = {
            role: await _same_agent(each.url, each.revision, run, code)
            for role, each in contender.members.items()
        }
        agent = with_members(await _same_agent(contender.agent, contender.source_hash, run, code), members)
        # A new file counts if it joins others of its kind, as in a folder of prompts. Any other may be a cache.
        kinds = {(path.parent, path.suffix) for path in map(Path, files) if path.suffix != ".py"}
        new = map(Path, code.files_of(contender.agent).keys() - files.keys())
        _check_unchanged(run, (path.as_posix() for path in new if (path.parent, path.suffix) in kinds))
        models = {role: await _same_model(spec, providers) for role, spec in contender.models.items()}
        options = {**agent.options, **contender.options}
        contender = contender.model_copy(update={"options": options})
        contenders.append(LoadedContender(contender, agent, models, code.code_for(contender.agent)))
    return contenders


def _check_unchanged(run: Run, changed: Iterator[str]) -> None:
    if path := next(changed, None):
        raise UserError(
            f"{path} has changed since run {run.id} began. Restore that file, or start a new run."
        )


async def _same_agent(ref: str, source_hash: str | None, run: Run, code: UserCode) -> Agent:
    remote = is_remote(ref)
    agent = await reach(ref, run.experiment) if remote else code.agent(ref)
    if agent.source_hash != source_hash:
        what = "revision" if remote else "file"
        raise UserError(
            f"{ref} has changed since run {run.id} began. Restore that {what}, or start a new run."
        )
    return agent


async def _same_model(spec: ModelSpec, providers: Providers) -> Model:
    model = await providers.connect(spec.ref, spec.sampling)
    if spec.digest and model.spec.digest != spec.digest:
        raise UserError(f"{spec.ref} has other weights than when this run began. Start a new run.")
    return model


async def connect_simulator(experiment: Experiment, providers: Providers) -> dict[str, Model]:
    """The model that plays simulated people. It belongs to the run, not to any contender."""
    if experiment.simulator is None:
        return {}
    # With another context size, a local server would reload a model that plays both parts.
    sampling = Sampling(temperature=0, max_tokens=_SIMULATOR_MAX_TOKENS, context=experiment.sampling.context)
    model = await connect_for("simulator", providers, experiment.simulator, sampling, ["has no tool calling"])
    return {SIMULATOR: model}


async def reconnect_simulator(run: Run, providers: Providers) -> dict[str, Model]:
    return {role: await _same_model(spec, providers) for role, spec in run.stage_models.items()}
