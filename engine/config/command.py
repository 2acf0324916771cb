"""Writes an experiment back as a command or as an experiment file."""

import shlex
from typing import Any

from bakeoff.core.experiment import Experiment
from bakeoff.core.family import with_default_limits
from bakeoff.core.model import setting_text
from bakeoff.core.trial import Limits
from bakeoff.engine.config.flags import FLAGS, Flag
from bakeoff.engine.config.overrides import as_pairs, as_written
from bakeoff.engine.config.sweep import fits_flag, joined_values, same_setting

FILE_NAME = "experiment.toml"
_FLAGGED = {flag.field.partition(".")[0] for flag in FLAGS}


def _settings(experiment: Experiment) -> dict[str, Any]:
    settings = experiment.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    # Which limits are defaults depends on the datasets.
    own = with_default_limits(experiment).limits
    usual = with_default_limits(experiment.model_copy(update={"limits": Limits()})).limits
    settings["limits"] = {name: value for name, value in own if value != getattr(usual, name)}
    return {name: value for name, value in settings.items() if name != "limits" or value}


def needs_file(experiment: Experiment) -> bool:
    """Whether the experiment has settings that no flag can express."""
    return not (_settings(experiment).keys() <= _FLAGGED and all(map(fits_flag, experiment.vary.values())))


def command_for(experiment: Experiment) -> str:
    """The command that runs the experiment. If flags are not enough, it names a file for `experiment_toml`."""
    if needs_file(experiment):
        return f"bakeoff run --config {FILE_NAME}"
    settings, words = _settings(experiment), ["bakeoff", "run"]
    for flag in FLAGS:
        section, _, name = flag.field.rpartition(".")
        value = (settings.get(section, {}) if section else settings).get(name)
        varied = section and any(same_setting(flag.field, each) for each in experiment.vary)
        if value is not None and not varied:
            words += _words(flag, value)
    return shlex.join(words)


def _words(flag: Flag, value: Any) -> list[str]:
    if flag.kind is bool:
        return [f"--{flag.name}" if value else f"--no-{flag.name}"]
    if flag.field == "set":
        value = as_pairs(value)
    elif flag.field == "vary":
        value = [f"{name}={joined_values(levels.values())}" for name, levels in value.items()]
    elif flag.kind is dict:
        value = [f"{label}={each}" for label, values in value.items() for each in values]
    values = value if isinstance(value, list) else [value]
    return [word for each in values for word in (f"--{flag.name}", setting_text(each))]


def experiment_toml(experiment: Experiment) -> str:
    import tomli_w

    settings = _settings(experiment)
    for variant, written in zip(experiment.contenders, settings.get("contenders", ()), strict=True):
        if variant.limits:  # an omitted limit would take the experiment's value, not the default
            written["limits"] = variant.limits.model_dump()
    if experiment.set:
        settings["set"] = dict(pair.split("=", 1) for pair in as_pairs(experiment.set))
    for name, levels in experiment.vary.items():
        settings["vary"][name] = {key: as_written(value) for key, value in levels.items()}
    return tomli_w.dumps(_without_nulls(settings), multiline_strings=True)


def _without_nulls(value: Any) -> Any:
    """Drops None values, which TOML cannot express. An omitted option keeps its default."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_without_nulls(each) for each in value if each is not None]
    return value
