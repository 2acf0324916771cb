import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import ToolError
from bakeoff.tools.sandbox.shell import NO_SANDBOX, open_shell
from bakeoff.tools.workspace.environment import Workspace
from bakeoff.tools.workspace.files import Files
from bakeoff.tools.workspace.records import Goal


@pytest.fixture
async def workspace():
    async with open_shell(NO_SANDBOX) as shell:
        yield Workspace(Goal(starting={"src/a.py": "one = 1\ntwo = 2\n"}), shell)


@pytest.fixture
def use(workspace):
    tools = {tool.spec.name: tool for tool in workspace.tools}
    return lambda name, **arguments: tools[name].call(arguments)


async def test_files_are_written_edited_listed_searched_and_read(use):
    await use("make_directory", path="docs/empty")
    await use("write_file", path="/workspace/docs/b.md", content="Two é\n")
    await use("edit_file", path="src/a.py", old="one = 1", new="one = 11")
    assert await use("list_directory") == "docs/\nsrc/"
    assert await use("directory_tree", path="docs") == "b.md (7 bytes)\nempty/"
    assert await use("search_files", text="two") == "docs/b.md:1: Two é\nsrc/a.py:2: two = 2"
    assert await use("search_files", text="*.py") == "src/a.py (17 bytes)"
    assert await use("read_file", path="src/a.py", line=2) == "two = 2\n"
    several = await use("read_files", paths=["src/a.py", "absent"])
    assert several == "--- src/a.py\none = 11\ntwo = 2\n\n--- absent\nError: There is no file absent."


async def test_a_long_file_is_read_in_pages_that_lose_nothing(use):
    lines = [f"line {number}" for number in range(1, 3001)]
    await use("write_file", path="long.txt", content="\n".join(lines))
    *first, note = (await use("read_file", path="long.txt")).split("\n")
    rest = await use("read_file", path="long.txt", line=int(note.split()[-1].strip(".]")))
    assert first + rest.split("\n") == lines


async def test_a_command_that_fails_has_still_run(use):
    assert await use("execute_command", command="ls src; echo no >&2; exit 3") == "a.py\nno\n[exit 3]"


@pytest.mark.parametrize(
    ("name", "arguments", "told"),
    [
        ("edit_file", {"path": "src/a.py", "old": " = ", "new": "="}, "2 times"),
        ("edit_file", {"path": "src/a.py", "old": "three", "new": ""}, "does not hold"),
        ("write_file", {"path": "src", "content": ""}, "not a file"),
        ("write_file", {"path": "src/a.py/b", "content": ""}, "write_file failed: File exists."),
        ("read_file", {"path": "a\0b"}, "not a usable path"),
        ("read_file", {"path": "pipe"}, "not a file"),
        ("read_file", {"path": "binary"}, "not UTF-8"),
        ("read_file", {"path": "src/a.py", "line": "two"}, "whole number"),
        ("read_files", {"paths": [1]}, "list of texts"),
        ("make_directory", {"path": "d/" * 50}, "folders deep"),
        ("execute_command", {"command": "echo \0"}, "null byte"),
    ],
)
async def test_a_bad_call_is_explained(use, workspace, name, arguments, told):
    os.mkfifo(workspace.folder / "pipe")
    (workspace.folder / "binary").write_bytes(b"\xff\0")
    with pytest.raises(ToolError, match=told):
        await use(name, **arguments)


@pytest.mark.parametrize(
    "way", ["dots", "absolute", "link", "link to the file", "loop", "name in the sandbox"]
)
async def test_no_tool_leaves_the_workspace(use, workspace, tmp_path, way):
    (outside := tmp_path / "outside").mkdir()
    (outside / "private.txt").write_text("mine")
    (workspace.folder / "door").symlink_to(outside)
    (workspace.folder / "window").symlink_to(outside / "private.txt")
    (workspace.folder / "loop").symlink_to("loop")
    climb = os.path.relpath(outside / "private.txt", workspace.folder)
    path = {
        "dots": f"src/../{climb}",
        "absolute": str(outside / "private.txt"),
        "link": "door/private.txt",
        "link to the file": "window",
        "loop": "loop/../door/private.txt",
        "name in the sandbox": f"/workspace/{climb}",
    }[way]
    for name in (
        "list_directory",
        "directory_tree",
        "read_file",
        "read_files",
        "write_file",
        "edit_file",
        "make_directory",
    ):
        with pytest.raises(ToolError, match="outside the workspace"):
            await use(name, path=path, paths=[path], content="theirs", old="mine", new="theirs")
    assert await use("search_files", text="mine") == "Nothing matches."
    assert "private" not in await use("directory_tree")
    assert [file.read_text() for file in outside.iterdir()] == ["mine"]


def test_whatever_the_path_it_is_refused_or_inside(tmp_path):
    (root := tmp_path.resolve() / "work").mkdir()
    for name, target in {"up": "..", "here": ".", "loop": "loop"}.items():
        (root / name).symlink_to(target)

    @given(
        st.lists(st.sampled_from(["..", ".", "", "up", "here", "loop", "work", "workspace", "a"]), max_size=6)
    )
    def holds(parts):
        try:
            place = Files(root).resolve("/".join(parts))
        except ToolError:
            return
        assert place.resolve().is_relative_to(root)

    holds()
