"""A remote agent's URL, and the credentials that the environment holds for it."""

import os
import re
from urllib.parse import unquote

from yarl import URL

from bakeoff.core.errors import UserError
from bakeoff.core.network import parse_url
from bakeoff.core.secrets import redact

_VARIABLE = re.compile(r"BAKEOFF_REMOTE_(?:TOKEN|HEADERS)(_\w+)?")
_HEADER = re.compile(r"\s*([\w-]+)\s*[=:]\s*(\S.*?)\s*", re.ASCII)


def is_remote(ref: str) -> bool:
    """Whether an agent's name is a URL. `host:port` counts, so that the user is told to add the scheme."""
    return "://" in ref or bool(re.fullmatch(r"[\w.-]+:\d+(/.*)?", ref))


def checked(ref: str) -> str:
    """Validates and normalises the URL. No error message quotes it, because it may hold a secret."""
    url = parse_url(ref.strip(), "A remote agent's address")
    if "@" in url.raw_authority or url.query_string or url.fragment or redact(url.path) != url.path:
        raise UserError(
            "A remote agent's URL is stored with the run, so it can hold no login, key, query or fragment. "
            "Put credentials in BAKEOFF_REMOTE_TOKEN or BAKEOFF_REMOTE_HEADERS."
        )
    return str(url).rstrip("/")


def short_name(url: str) -> str:
    """`host:port/path`, for a label."""
    return url.partition("://")[2].partition("/.well-known/")[0].rstrip("/")


def same_server(url: str, other: str) -> bool:
    a, b = URL(url), URL(other)
    return (a.scheme, a.host, a.port) == (b.scheme, b.host, b.port)


def is_under(url: str, base: str) -> bool:
    return same_server(url, base) and f"{URL(url).path}/".startswith(URL(base).path.rstrip("/") + "/")


def credentials_for(url: str) -> tuple[str | None, dict[str, str]]:
    """The suffix of the variables whose BAKEOFF_REMOTE_URL is the longest prefix of `url`, and their headers.

    Credentials must name their agents, so that a token left in a `.env` file is not sent to any other.
    """
    found = (_VARIABLE.fullmatch(name) for name, value in os.environ.items() if value.strip())
    suffixes = sorted({match[1] or "" for match in found if match})
    fitting = [(len(base), each) for each in suffixes for base in _bases(each, url) if is_under(url, base)]
    if not fitting:
        return None, {}
    suffix = max(fitting)[1]
    return suffix, _headers(f"BAKEOFF_REMOTE_HEADERS{suffix}")


def _bases(suffix: str, url: str) -> list[str]:
    variable = f"BAKEOFF_REMOTE_URL{suffix}"
    if not (bases := os.environ.get(variable, "").replace(",", " ").split()):
        raise UserError(
            f"BAKEOFF_REMOTE_TOKEN{suffix} or BAKEOFF_REMOTE_HEADERS{suffix} is set, but not the agent that it "
            f"is for. If it is for this one, run: export {variable}={url}"
        )
    return [str(parse_url(base, variable)) for base in bases]


def _headers(variable: str) -> dict[str, str]:
    headers = {}
    for pair in filter(str.strip, os.environ.get(variable, "").split(",")):
        match = _HEADER.fullmatch(pair)
        if not (match and (value := unquote(match[2])).isascii() and value.isprintable()):
            raise UserError(
                f"{variable} cannot be read. Write it as NAME=VALUE,NAME=VALUE, with %2C for a comma in a value."
            )
        headers[match[1].lower()] = value
    return headers
