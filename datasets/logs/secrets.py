"""Redacts API keys in imported trials. Configs are never stored, but an agent may have printed a key from one."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from bakeoff.core.json_values import map_strings
from bakeoff.core.secrets import HIDDEN, is_secret_name
from bakeoff.datasets.logs.log import Log

_SHORTEST = 12
"""Redacting anything shorter would damage ordinary words in a transcript."""
# Each pattern begins with fixed text, so searching for them one by one is many times faster than all at once.
_KNOWN_FORMS = (
    r"sk-(?:(?<![\w-]sk-)|(?<=\\[nt]sk-))(?=[\w-]{0,200}\d)(?:(?:ant|proj|or)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    r"gh[pousr]_[A-Za-z0-9]{36,}",
    r"github_pat_\w{40,}",
    r"hf_[A-Za-z0-9]{34}\b",
    r"AIza[\w-]{35}",
)


def without_secrets(log: Log, serialised: str) -> Log | None:
    """The log with its secrets redacted, or None if it has none. Searching its JSON is faster than walking it."""
    values = sorted({*_secrets_in(log.config), *_secrets_in(dict(os.environ))}, key=len, reverse=True)
    forms = [
        re.escape(value) for value in values if json.dumps(value, ensure_ascii=False)[1:-1] in serialised
    ]
    forms += [form for form in _KNOWN_FORMS if re.search(form, serialised)]
    if not forms:
        return None
    redact = partial(re.compile("|".join(forms)).sub, HIDDEN)
    return Log.model_validate(map_strings(json.loads(serialised), redact))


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
