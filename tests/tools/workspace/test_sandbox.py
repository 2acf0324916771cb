"""The guards are tried only on files and a listener that these tests set up."""

import asyncio
import os
import socket
import uuid

import psutil
import pytest

import bakeoff
from bakeoff.core.errors import UserError
from bakeoff.tools.sandbox.process import CommandLimits
from bakeoff.tools.sandbox.shell import NO_SANDBOX, choose, open_shell
from tests.bench import until


async def ran(sandbox, script, **limits):
    async with open_shell(sandbox, CommandLimits(**limits)) as shell:
        return await shell.script(script)


def running(mark):
    return [each for each in psutil.process_iter(["cmdline"]) if mark in (each.info["cmdline"] or ())]


@pytest.mark.parametrize("pytest_command", ["pytest", "python -m pytest test_it.py -v"])
async def test_python_and_pytest_work_inside(sandbox, pytest_command):
    result = await ran(
        sandbox, f"echo 'def test_it(): assert 1 + 1 == 2' > test_it.py; {pytest_command}; ls -A"
    )
    assert "1 passed" in result.out
    assert result.out.endswith("\ntest_it.py\n")


async def test_a_file_outside_can_be_neither_read_nor_written(sandbox, tmp_path):
    (outside := tmp_path / "private.txt").write_text("mine")
    script = f"cat {outside}; echo theirs > {outside}"
    assert "mine" not in (await ran(sandbox, script)).out
    assert outside.read_text() == "mine"
    assert (await ran(NO_SANDBOX, script)).out == "mine"


async def test_bakeoff_and_so_its_bundled_checks_are_out_of_sight(sandbox):
    result = await ran(sandbox, f"cat {bakeoff.__file__}; python -c 'import bakeoff'")
    assert (result.out, result.status) == ("", 1)


async def test_a_listener_on_this_machine_cannot_be_reached(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        script = f"python -S -c 'import socket; socket.create_connection({listener.getsockname()})'"
        script = script.replace("'127.0.0.1'", '"127.0.0.1"')
        assert "ConnectionRefusedError" in (await ran(sandbox, script)).err
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert (await ran(NO_SANDBOX, script)).status == 0


@pytest.mark.parametrize("sandboxed", [True, False])
async def test_none_of_the_users_environment_gets_in(sandbox, monkeypatch, sandboxed):
    monkeypatch.setenv("FAVOURITE_COLOUR", "heliotrope")
    result = await ran(sandbox if sandboxed else NO_SANDBOX, "env")
    assert "PATH=" in result.out
    assert "heliotrope" not in result.out


async def test_no_process_outlives_its_command(sandbox):
    mark = uuid.uuid4().hex
    script = f"mkfifo up; setsid sh -c 'echo > up; tail -f /dev/null; :' {mark} &> /dev/null & cat up"
    assert (await ran(sandbox, script)).status == 0
    assert running(mark) == []


@pytest.mark.parametrize("sandboxed", [True, False])
async def test_a_command_that_hangs_is_stopped(sandbox, sandboxed):
    mark = uuid.uuid4().hex
    script = f"sh -c 'tail -f /dev/null; :' {mark}; :"
    result = await ran(sandbox if sandboxed else NO_SANDBOX, script, seconds=0.01)
    assert (result.status, result.stopped, running(mark)) == (None, "it ran for more than 0.01 seconds", [])


async def test_cancelling_a_command_ends_it(sandbox):
    mark = uuid.uuid4().hex
    async with open_shell(sandbox) as shell:
        task = asyncio.ensure_future(shell.script(f"sh -c ': > up; tail -f /dev/null; :' {mark}; :"))
        await until((shell.folder / "up").exists)
        assert running(mark)
        task.cancel()
        await asyncio.wait([task])
        assert running(mark) == []


@pytest.mark.parametrize(
    ("script", "limits", "limit"),
    [
        ("yes", {"printed": 1 << 20}, "printed more than 1 MB"),
        (
            "for n in 1 2 3 4 5 6; do tail -f /dev/null & done; wait",
            {"processes": 4},
            "more than 4 processes",
        ),
        ("truncate -s 900K a b; tail -f /dev/null", {"disk": 1 << 20}, "more than 1 MB of files"),
        (
            "for n in 1 2 3; do python -S -c 'import signal; x = b\"x\" * 20_000_000; signal.pause()' & done; wait",
            {"memory": 60 << 20},
            "more than 60 MB of memory",
        ),
    ],
)
async def test_a_command_that_takes_too_much_is_stopped(sandbox, script, limits, limit):
    result = await ran(sandbox, script, **limits)
    assert limit in result.stopped
    assert len(result.out) < 8100


async def test_one_process_cannot_have_more_memory_than_the_cap(sandbox):
    assert "MemoryError" in (await ran(sandbox, "python -S -c 'bytearray(3 << 30)'")).err


async def test_long_output_keeps_its_start_and_its_end(sandbox):
    result = await ran(sandbox, "seq 100000", kept=100)
    assert result.out.startswith("1\n2\n")
    assert result.out.endswith("100000\n")
    assert "bytes left out" in result.out


async def test_a_folder_is_removed_however_deep_and_locked(sandbox):
    async with open_shell(sandbox) as shell:
        assert (await shell.script(f"mkdir -p {'d/' * 1200} && chmod 0 d")).status == 0
    assert not shell.folder.parent.exists()


@pytest.mark.parametrize(
    ("bwrap", "why"), [(None, "bubblewrap"), ("echo no namespaces >&2; exit 1", "no namespaces")]
)
async def test_without_a_sandbox_only_the_flag_lets_commands_run(tmp_path, monkeypatch, bwrap, why):
    if bwrap:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{bwrap}\n")
        os.chmod(tmp_path / "bwrap", 0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=f"{why}.*--unsafe-shell"):
        await choose(unsafe=False)
    assert await choose(unsafe=True) == NO_SANDBOX


async def test_the_flag_does_not_switch_off_a_sandbox_that_works(sandbox):
    assert await choose(unsafe=True) == sandbox
