"""Keeping keys out of imported trials. Configs are never stored, but an agent can print what they hold."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

from bakeoff.core.secrets import HIDDEN, is_secret_name
from bakeoff.datasets.logs.log import Log

_SHORTEST = 12
"""Blotting out anything shorter would damage ordinary words in a transcript."""
# Each begins with fixed text, which makes a search many times quicker than one for all at once.
_KNOWN_FORMS = (
    r"sk-(?:(?<![\w-]sk-)|(?<=\\[nt]sk-))(?=[\w-]{0,200}\d)(?:(?:ant|proj|or)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    r"gh[pousr]_[A-Za-z0-9]{36,}",
    r"github_pat_\w{40,}",
    r"hf_[A-Za-z0-9]{34}\b",
    r"AIza[\w-]{35}",
)


def without_secrets(log: Log, serialised: str) -> Log | None:
    """None if it has none, which a search of its JSON tells far more quickly than a walk through it."""
    values = sorted({*_secrets_in(log.config), *_secrets_in(dict(os.environ))}, key=len, reverse=True)
    forms = [
        re.escape(value) for value in values if json.dumps(value, ensure_ascii=False)[1:-1] in serialised
    ]
    forms += [form for form in _KNOWN_FORMS if re.search(form, serialised)]
    return Log.model_validate(_hidden(json.loads(serialised), re.compile("|".join(forms)))) if forms else None


def _secrets_in(config: Any, name: str = "") -> Iterator[str]:
    if isinstance(config, dict):
        for key, value in config.items():
            yield from _secrets_in(value, key)
    elif isinstance(config, list):
        for value in config:
            yield from _secrets_in(value, name)
    elif isinstance(config, str) and _names_a_secret(name):
        value = config.strip().removeprefix("Bearer ")
        # Not the name of a variable, the path of a key file, a row of stars or a sentence.
        if len(value) >= _SHORTEST and not value.startswith(("$", "/", "~", "*")) and " " not in value:
            yield value


def _names_a_secret(name: str) -> bool:
    return name.lower() == "authorization" or (is_secret_name(name) and "tokenizer" not in name.lower())


def _hidden(value: Any, secret: re.Pattern[str]) -> Any:
    if isinstance(value, str):
        return secret.sub(HIDDEN, value)
    if isinstance(value, list):
        return [_hidden(each, secret) for each in value]
    if isinstance(value, dict):
        return {name: _hidden(each, secret) for name, each in value.items()}
    return value
