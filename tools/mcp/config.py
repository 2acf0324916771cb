"""Reads an `mcpServers` file. The file can hold secrets, so no error message quotes a value from it."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.json_values import map_strings

PLACEHOLDER = "${workspace}"
SIZE_LIMIT = 256 * 1024
MOST_SERVERS = 32

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"key|token|secret|pass|auth|cookie|credential|\bpat\b|_pat\b", re.IGNORECASE)
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")
_FORM = 'It should look like: {"mcpServers": {"NAME": {"command": "...", "args": []}}}'

_Text = Annotated[
    str, BeforeValidator(lambda value: json.dumps(value) if isinstance(value, int | float) else value)
]


class Server(BaseModel):
    # Each client adds keys of its own to this format.
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)

    command: str | None = None
    args: tuple[_Text, ...] = ()
    env: dict[str, _Text] = Field(default_factory=dict, repr=False)
    cwd: str | None = None
    url: str | None = Field(
        default=None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"), repr=False
    )
    headers: dict[str, _Text] = Field(default_factory=dict, repr=False)
    transport: str | None = Field(default=None, validation_alias=AliasChoices("type", "transport"))
    timeout: float = Field(default=60, gt=0, allow_inf_nan=False)
    """Seconds to answer a call."""

    @property
    def wants_workspace(self) -> bool:
        return PLACEHOLDER in self.model_dump_json()

    def with_workspace(self, workspace: Path) -> Self:
        fields = map_strings(self.model_dump(), lambda text: text.replace(PLACEHOLDER, str(workspace)))
        return self.model_validate(fields)

    def secrets(self) -> Iterator[str]:
        """The values to redact: those whose name suggests a secret, and any that looks like a token."""
        address = urlsplit(self.url or "")
        flags = [
            (flag if flag.startswith("-") else "", value)
            for flag, value in zip(("", *self.args), self.args, strict=False)
        ]
        inline = [found.groups() for arg in self.args if (found := re.fullmatch(r"([\w-]+)[=:] ?(.+)", arg))]
        named = [*self.env.items(), *self.headers.items(), *parse_qsl(address.query), *flags, *inline]
        for name, value in [*named, *(("", part) for part in address.path.split("/"))]:
            if _SECRET_NAME.search(name) or _TOKEN.fullmatch(value):
                yield from (value, value.rpartition(" ")[2])  # also without "Bearer"
        for value in (self.url or "", *self.args, *self.env.values()):
            yield from re.findall(r"://[^/@:\s]*:([^/@\s]+)@", value)


def read_servers(path: Path) -> dict[str, Server]:
    """The enabled servers, with `${VARIABLE}` filled in. A relative `cwd` starts at the file."""
    document = _parsed(read_text(path, SIZE_LIMIT), path)
    listed = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(listed, dict) or not all(isinstance(each, dict) for each in listed.values()):
        raise UserError(f"{path} lists no MCP servers. {_FORM}")
    listed = {name: each for name, each in listed.items() if each.get("disabled") is not True}
    if not 0 < len(listed) <= MOST_SERVERS:
        raise UserError(f"{path} enables {len(listed)} servers. Enable from 1 to {MOST_SERVERS}.")
    return {
        name: _server(fields, f"{path}: the server '{name}'", path.parent) for name, fields in listed.items()
    }


def _parsed(text: str, path: Path) -> object:
    import json5  # editors allow comments and trailing commas in this file

    try:
        return json5.loads(text, allow_duplicate_keys=False)
    except RecursionError:
        raise UserError(f"{path} is nested too deeply. {_FORM}") from None
    except ValueError as error:
        if twice := re.match(r'Duplicate key ("[^"]*")', str(error)):
            raise UserError(f"{path} has the key {twice[1]} twice. Remove or rename one.") from None
        place = re.search(r":(\d+) ", str(error))
        raise UserError(f"{path}{f', line {place[1]}' if place else ''}: not valid JSON. {_FORM}") from None


def _server(fields: dict[str, Any], where: str, folder: Path) -> Server:
    def filled(found: re.Match[str]) -> str:
        if found[0] == PLACEHOLDER:
            return PLACEHOLDER
        if (value := os.environ.get(found[1]) or found[2]) is None:
            hint = f" The trial's workspace is {PLACEHOLDER}." if "workspace" in found[1].lower() else ""
            raise UserError(f"{where} needs the variable {found[1]}. Set it, or put it in .env.{hint}")
        return value

    try:
        server = Server.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        rule = fault["msg"].replace("Input", "It")
        rule = rule.replace("a valid tuple", "a list").replace("dictionary", "object")
        raise UserError(f"{where} has a bad '{fault['loc'][0]}'. {rule}.") from None
    server = Server.model_validate(map_strings(server.model_dump(), lambda text: _VARIABLE.sub(filled, text)))
    if bool(server.command) == bool(server.url):
        raise UserError(f"{where} needs either a 'command' or a 'url', and not both.")
    if server.transport == "sse":
        raise UserError(f"{where} uses the old SSE transport. Give its streamable HTTP address, often /mcp.")
    if server.url and not re.fullmatch(r"https?://(?:[^\s/\[\]]|\[[\da-f:]+\])+(?:/\S*)?", server.url):
        raise UserError(f"{where} has a bad 'url'. Write it as http://HOST:PORT/mcp.")
    if (server.cwd or "").startswith(PLACEHOLDER):
        return server
    return server.model_copy(update={"cwd": str(folder / os.path.expanduser(server.cwd or "."))})
