"""Editing a contender from a failed trial, and reading what the new version did."""

import subprocess
import sys
from pathlib import Path

from tests.console.tui.driver import SMALL, console
from tests.engine.run.test_rerun import needs_care


async def test_three_keys_run_an_edited_prompt_and_one_more_gets_the_verdict(bench, server):
    server.respond = needs_care
    await bench.run("cot", datasets=[bench.cases(4)], tag="base")
    async with console(SMALL) as user:
        await user.press("3", "w", "enter", "enter", "E")
        await user.sees("editing cot", "What is 2 + 100?", "ANSWER: 0")
        user.app.focused.insert(" Be careful, [b]hasty.")
        await user.press("ctrl+r", "enter")
        await user.sees("Fixed 1 of the 1 case that failed", "no verdict yet", "[+ Be careful, [b]hasty.+]")
        await user.sees("cot (r1, base) → cot v2 (r2)", "ANSWER: 0", "ANSWER: 102")
        assert len(server.requests) == 5
        await user.press("r")
        await user.sees(
            "broke 1 of the 2", "Too close to call", "1 ✓→✗ 2 ✗→✓ 4 ✗→✓", without=["run the rest"]
        )
        assert len(server.requests) == 8

        await user.press("E", "tab", "down", "down", "enter", "w", "ctrl+r", "enter")
        await user.sees("temperature cannot be 'w'")
        await user.press("backspace", "1", "ctrl+r", "enter")
        await user.sees("cot v2 (r2) → cot v3 (r3)", "temperature unset → 1", "Fixed 0 of the 1")
        await user.press("V")
        await user.sees("cot v3 r3 cot v2 1 picked 0% temperature")
        await user.press("up", "s", "enter")
        assert 'label = "cot v2"' in Path("bakeoff.toml").read_text()
        await user.press("escape", "escape")
        await user.sees("cot · case 2")
        await user.press("4")
        await user.sees("r2 + r3")
        await user.press("3", "3", "w")
        await user.sees("1 picked")


async def test_own_code_is_edited_in_place_or_in_an_editor_and_never_overwritten_unseen(bench, monkeypatch):
    mine = Path(bench.write("mine.py", ""))
    mine.write_bytes(b"def mine(prompt):\r\n    return 'ANSWER: 101'\r\n")
    await bench.run("mine.py:mine", datasets=[bench.cases(2)])
    editor = "import sys; p = sys.argv[1]; t = open(p, 'rb').read(); open(p, 'wb').write(t.replace(b'101', b'102'))"
    monkeypatch.setenv("VISUAL", f"{sys.executable} {bench.write('editor.py', editor)}")
    async with console() as user:
        await user.press("3", "E", "ctrl+o")
        await user.sees("ANSWER: 102")
        user.app.focused.insert("# new\n")
        await user.press("ctrl+r", "down", "enter")
        await user.sees("1 ✓ → ✗", "2 ✗ → ✓", "Too close to call", "+ # new")
        assert mine.read_bytes() == b"# new\r\ndef mine(prompt):\r\n    return 'ANSWER: 102'\r\n"

        await user.press("escape", "D")
        await user.sees("mine (r1) → mine v2 (r2)")
        await user.press("E", "x")
        mine.write_text("# theirs")
        await user.press("ctrl+r", "enter")
        await user.sees("was changed elsewhere")
        await user.press("escape", "y")
        await user.sees("What changed")
        assert mine.read_text() == "# theirs"


def test_the_editor_opens_without_waiting_for_langchain():
    code = "import sys, bakeoff.console.tui.versions.dialogs; sys.exit('langchain_core' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
