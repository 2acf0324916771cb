"""Where a provider's servers are: in the environment, or in an endpoint that an experiment names."""

import os
from dataclasses import dataclass

from bakeoff.core.errors import UserError
from bakeoff.core.model import Endpoint

VARIABLES = {
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
}
"""For each protocol, those that hold its URLs and its key."""


@dataclass(frozen=True)
class ServerConfig:
    """One server, as the user gave it."""

    provider: str
    url: str
    """Empty for the protocol's usual place."""
    setting: str
    """Where the URL came from, for messages."""
    key_env: str | None
    concurrency: int | None
    named: bool = False
    """An experiment's own endpoint, which is sent nothing from the environment but its own key."""


def sites(provider: str, endpoint: Endpoint | None, concurrency: int | None) -> list[ServerConfig]:
    if endpoint:
        urls = [endpoint.url] if isinstance(endpoint.url, str) else list(endpoint.url)
        setting, concurrency = f"the url of endpoint '{provider}'", endpoint.concurrency or concurrency
        if not (urls := _each(*urls)):
            raise UserError(f"Endpoint '{provider}' has no URL. Write it as url = \"http://HOST:PORT\".")
        return [
            ServerConfig(provider, url, setting, endpoint.key_env, concurrency, named=True) for url in urls
        ]
    setting, key_env = VARIABLES[provider]
    urls = _each(os.environ.get(setting, "")) or [""]
    return [ServerConfig(provider, url, setting, key_env, concurrency) for url in urls]


def _each(*lists: str) -> list[str]:
    urls = (url.strip().strip("\"'") for text in lists for url in text.split(","))
    return list(dict.fromkeys(filter(None, urls)))
