"""`--set NAME=VALUE`: one name for each thing about a contender that can be changed."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue, ValidationError

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Experiment, Variant
from bakeoff.core.model import Sampling
from bakeoff.core.record import fingerprint
from bakeoff.core.trial import MAIN, Contender, Limits

Settings = Mapping[str, JsonValue]
"""Values by name. Text is read as the type that the setting has, and empty text unsets a number."""
_Section = TypeVar("_Section", Sampling, Limits)

SIZE_LIMIT = 1_000_000
_LIMITS = {"max_steps": "steps", "token_limit": "tokens", "time_limit": "seconds"}
_PLACES = {
    **{name: f"sampling.{name}" for name in Sampling.model_fields},
    **{name: f"limits.{name}" for name in Limits.model_fields},
    **{name: f"limits.{field}" for name, field in _LIMITS.items()},
    "model": f"model.{MAIN}",
}
_YES_OR_NO = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_read_from: dict[str, str] = {}
"""The file of each text that `value_from` has read, by its fingerprint. An experiment holds only the text."""


def settings_from(pairs: Sequence[str]) -> dict[str, JsonValue]:
    settings: dict[str, JsonValue] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (equals and (name := name.strip())):
            raise UserError(f"'{pair:.60}' is not a setting. Write NAME=VALUE, as in prompt=@prompt.md.")
        if name in settings:
            raise UserError(f"--set {name} is given twice. Leave one out, or compare them: --vary {name}=A,B")
        settings[name] = value_from(value, Path())
    return settings


def value_from(value: JsonValue, folder: Path) -> JsonValue:
    """`@FILE` stands for that file's text, without its last line end. `@@` at the start stands for `@`."""
    if not isinstance(value, str) or not value.startswith("@"):
        return value
    if value.startswith("@@"):
        return value[1:]
    if not (path := folder / Path(value[1:]).expanduser()).exists():
        raise UserError(f"There is no file {path}. For text that begins with @, write @@.")
    text = read_text(path, SIZE_LIMIT).rstrip("\n")
    _read_from[fingerprint(text)] = str(path.absolute())
    return text


def text_files(contenders: Iterable[Contender]) -> dict[str, str]:
    """For `Run.text_files`."""
    texts = (
        text for each in contenders for text in (*each.options.values(), *each.tool_descriptions.values())
    )
    return {key: _read_from[key] for key in map(fingerprint, texts) if key in _read_from}


def with_files_read_again(variant: Variant, files: Mapping[str, str]) -> Variant:
    """`files` are a run's `text_files`. The text of one that is gone stays as it was."""

    def current(table: Settings) -> dict[str, JsonValue]:
        paths = {name: files.get(fingerprint(value), "") for name, value in table.items()}
        fresh = {name: value_from(f"@{path}", Path()) for name, path in paths.items() if Path(path).is_file()}
        return {**table, **fresh}

    tables = {"options": current(variant.options), "tool_descriptions": current(variant.tool_descriptions)}
    return variant.model_copy(update=tables)


def as_text(value: JsonValue) -> str:
    """A value as a person would type it."""
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_written(value: JsonValue) -> str:
    """The reverse of `value_from`."""
    return "@" * (text := as_text(value)).startswith("@") + text


def as_pairs(settings: Settings) -> list[str]:
    """The reverse of `settings_from`."""
    return [f"{name}={as_written(value)}" for name, value in flattened(settings)]


def settings_of(contender: Contender) -> dict[str, JsonValue]:
    """Every setting of a contender, under the name that `--set` takes for it."""
    own: dict[str, JsonValue] = {}
    if main := contender.models.get(MAIN):
        own = {"model": main.ref, **main.sampling.model_dump()}
    own |= {name: getattr(contender.limits, field) for name, field in _LIMITS.items()}
    roles = {role: spec.ref for role, spec in contender.models.items() if role != MAIN}
    roles |= {role: member.url for role, member in contender.members.items()}
    return {
        **contender.options,
        **{f"tool.{name}": text for name, text in contender.tool_descriptions.items()},
        **{_PLACES[name] if name in contender.options else name: value for name, value in own.items()},
        **{f"model.{role}": ref for role, ref in roles.items()},
    }


def place_of(name: str, options: Collection[str], *, own_model: bool = False) -> tuple[str, str] | None:
    """The section and key that a name stands for, or None if this agent has no such setting. Options come first."""
    plain = name.replace("-", "_")
    if option := next((each for each in (name, plain) if each in options), None):
        return "options", option
    section, _, key = _PLACES.get(plain, name).partition(".")
    known = f"{section}.{key}" in _PLACES.values() or (section in ("model", "tool") and key)
    return (section, key) if known and not (own_model and section in ("model", "sampling")) else None


def check_names(
    settings: Settings, agents: Mapping[str, tuple[Settings, bool]], flag: str = "--set"
) -> list[str]:
    """Refuses a name that no agent has, and remarks on one that only some have.

    `agents` gives each agent's options, and whether it brings its own model.
    """
    remarks = []
    for name, _ in flattened(settings):
        lacking = [ref for ref, (own, alone) in agents.items() if not place_of(name, own, own_model=alone)]
        if len(lacking) < len(agents):
            remarks += [f"The setting '{name}' does not apply to {', '.join(lacking)}."] * bool(lacking)
        elif place_of(name, ()):
            raise UserError(f"{lacking[0]} brings its own model, so {flag} {name} cannot apply to it.")
        else:
            options = [option for own, _ in agents.values() for option in own]
            known = list(dict.fromkeys([*options, "model", *Sampling.model_fields, *_LIMITS]))
            raise UserError(
                f"There is no setting '{name}' for {', '.join(agents)}.{suggest(name, known)} "
                f"Known: {', '.join(known)}, model.ROLE, tool.NAME."
            )
    return remarks


def with_settings(
    variant: Variant, settings: Settings, options: Settings, base: Experiment, *, own_model: bool = False
) -> Variant:
    """The variant with those of the settings that it has. `options` are its agent's, with their defaults."""
    ignored = {place_of(name, options) for name in variant.ignore_set}
    for name, value in flattened(settings):
        if place_of(name, options) in ignored and name not in base.vary:
            continue
        change: dict[str, object] = {}
        match place_of(name, options, own_model=own_model):
            case "options", key:
                change["options"] = {**variant.options, key: _like(options[key], value)}
            case "sampling", key:
                change["sampling"] = _replaced(variant.sampling or base.sampling, key, name, value)
            case "limits", key:
                change["limits"] = _replaced(variant.limits or base.limits, key, name, value)
            case "tool", key:
                change["tool_descriptions"] = {**variant.tool_descriptions, key: as_text(value)}
            case "model", role:
                if not (ref := as_text(value).strip()):
                    raise UserError(f"{name} cannot be empty. Give it as PROVIDER:NAME.")
                change = {"model": ref} if role == MAIN else {"roles": {**variant.roles, role: ref}}
        variant = variant.model_copy(update=change)
    return variant


def overridden(variant: Variant, settings: Settings, options: Settings, base: Experiment) -> Iterator[str]:
    """A remark for each of the settings that replaces a value which the variant gives itself."""
    own: dict[str, Mapping[str, object]] = {
        "options": variant.options,
        "tool": variant.tool_descriptions,
        "model": {MAIN: variant.model, **variant.roles},
        "sampling": variant.sampling.model_dump(exclude_none=True) if variant.sampling else {},
        "limits": variant.limits.model_dump(exclude_unset=True) if variant.limits else {},
    }
    for name, value in flattened(settings):
        section, key = place_of(name, options) or ("", "")
        given = own.get(section, {}).get(key) is not None
        if (
            given
            and with_settings(variant, {name: value}, options, base).model_dump() != variant.model_dump()
        ):
            yield (
                f"{variant.label or variant.agent} has its own '{name}', but [set] or --set replaces it. "
                f'To shield it from [set], add to its table: ignore_set = ["{name}"]'
            )


def flattened(settings: Settings) -> Iterator[tuple[str, JsonValue]]:
    """TOML reads the key `tool.refund` as a table within a table."""
    for name, value in settings.items():
        if name in ("tool", "model", "sampling", "limits") and isinstance(value, dict):
            yield from ((f"{name}.{key}", each) for key, each in value.items())
        else:
            yield name, value


def _like(default: JsonValue, value: JsonValue) -> JsonValue:
    """Reads text as the type of an option's default. What cannot be read is left for the option's check."""
    if not isinstance(value, str) or isinstance(default, str):
        return value
    if isinstance(default, bool):
        return _YES_OR_NO.get(value.strip().lower(), value)
    try:
        read: JsonValue = json.loads(value or "null", parse_constant=str)
    except (ValueError, RecursionError):
        return value
    return float(read) if isinstance(default, float) and type(read) is int else read


def _replaced(section: _Section, key: str, name: str, value: JsonValue) -> _Section:
    values = section.model_dump()
    del values[key]
    if isinstance(value, bool) and key != "thinking":
        raise UserError(f"{name} cannot be {as_text(value)}. It should be a number.")
    if text := as_text(value).strip():
        values[key] = text
    try:
        return type(section).model_validate(values)
    except ValidationError as error:
        rule = error.errors()[0]["msg"].replace("Input", "It").partition(", unable")[0]
        raise UserError(f"{name} cannot be '{text:.40}'. {rule}.") from None
