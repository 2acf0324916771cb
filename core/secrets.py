"""Keeping keys out of whatever is stored or shown."""

import os
import re

_SECRET_NAME = re.compile(r"KEY|TOKEN(?!S|_LIMIT)|SECRET|PASSWORD|CREDENTIAL", re.IGNORECASE)
_IN_URL = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_IN_QUERY = re.compile(r"([?&](?:[\w-]{0,20}[_-]|api)?(?:key|token|secret|password)=)[\w.%~+/=-]{8,}", re.I)
# Shorter values, such as the dummy key "x" of a local server, would also hide ordinary words.
_SHORTEST = 8
HIDDEN = "[hidden]"


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def redact(text: str, *known: str | None) -> str:
    """Hides these secrets, those in the environment, and passwords in addresses."""
    secrets = {value for name, value in os.environ.items() if is_secret_name(name)}
    for secret in sorted(secrets | set(filter(None, known)), key=len, reverse=True):
        if len(secret := secret.strip()) >= _SHORTEST:
            text = text.replace(secret, HIDDEN)
    return _IN_QUERY.sub(r"\1[hidden]", _IN_URL.sub(HIDDEN, text))


def is_secret(name: str, value: str) -> bool:
    """Whether a setting must stay out of a stored run."""
    return (is_secret_name(name) and len(value) >= _SHORTEST) or redact(value) != value
