"""The command `doctor`: what works on this machine, and how to fix what does not."""

import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import typer

import bakeoff
from bakeoff.console.cli.catalogs import survey
from bakeoff.console.cli.options import BAD_INPUT, Config, Db, Json, open_store
from bakeoff.console.cli.output import print_json, say
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.text import plural
from bakeoff.engine.config.flags import FLAGS

_OTHER_VARIABLES = ("DB", "HOME", "CONFIG", "JSON", "YES", "QUIET", "OUTPUT", "GSM8K_URL")
MARKS = {"ok": "✓", "note": "·", "problem": "✗"}


class Finding(NamedTuple):
    check: str
    state: Literal["ok", "note", "problem"]
    """A provider that is not set up is only a note: one is enough."""
    detail: str


def doctor(config: Config = None, json: Json = False, db: Db = None) -> None:
    """Check the database, the settings and the providers."""
    findings = examine(db, config)
    if json:
        print_json([finding._asdict() for finding in findings])
    else:
        for check, state, detail in findings:
            say(f"{MARKS[state]} {check:<10} {detail}")
    raise typer.Exit(BAD_INPUT if any(finding.state == "problem" for finding in findings) else 0)


def examine(db: Path | None, config: Path | None) -> list[Finding]:
    return [
        Finding("bakeoff", "ok", f"{bakeoff.__version__} on Python {platform.python_version()}"),
        _database(db, config),
        *_variables(),
        *_providers(config),
        _sandbox(),
    ]


def _database(db: Path | None, config: Path | None) -> Finding:
    try:
        with open_store(db, config) as store:
            store.connection.check()
            return Finding("database", "ok", f"{store.path}, {plural(len(store.runs.all()), 'run')}")
    except UserError as error:
        return Finding("database", "problem", str(error))


def _sandbox() -> Finding:
    import asyncio

    from bakeoff.tools.sandbox.shell import NoSandbox, probe

    try:
        return Finding("sandbox", "ok", asyncio.run(probe()).name)
    except NoSandbox as error:
        return Finding("sandbox", "note", f"{error}, so agents get a shell only with --unsafe-shell.")


def _variables() -> Iterator[Finding]:
    known = [*(flag.variable.removeprefix("BAKEOFF_") for flag in FLAGS), *_OTHER_VARIABLES]
    for variable in sorted(os.environ):
        name = variable.removeprefix("BAKEOFF_")
        if name != variable and name not in known:
            near = suggest(name, [each.lower() for each in known]).partition("'")[2].partition("'")[0]
            hint = f" Did you mean BAKEOFF_{near.upper()}?" if near else ""
            yield Finding("settings", "note", f"{variable} is set, but bakeoff has no such setting.{hint}")


def _providers(config: Path | None) -> Iterator[Finding]:
    try:
        reports, why = survey(config)
    except UserError as error:
        yield Finding("settings", "problem", str(error))
        return
    for report in reports:
        found = f"{report.address}, {plural(len(report.models), 'model')}".removeprefix(", ")
        if report.healthy:
            yield Finding(report.provider, "ok", found)
        if report.problem:
            yield Finding(report.provider, "note", report.problem)
    yield Finding("default", "ok", why)
