"""The docs' commands are run, their flags exist, their links lead somewhere and their code works."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer

from bakeoff.console.cli.main import app
from tests.bench import MODEL, calculate
from tests.conftest import ROOT
from tests.datasets.test_support import ideal, refund
from tests.scripted.server import Say

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"```(?:{language})\n(.*?)```", page.read_text(), re.S)


def commands(page):
    text = "".join(blocks(page, "sh|console|bash")).replace("\\\n", " ")
    lines = re.findall(r"(?m)^(?:\$ )?(?:\w+=\S+ )*bakeoff ([^|>&\n]+)", text)
    return [shlex.split(line, comments=True) for line in lines]


@pages
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pages
def test_every_command_and_flag_exists(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while words and not words[0].startswith("-") and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known | {"--help"}


@pages
def test_toml_is_valid(page):
    for block in blocks(page, "toml"):
        assert tomllib.loads(block)


@pytest.mark.parametrize("name", ["README.md", "docs/reference/cli.md", "docs/guides/your-agent.md"])
def test_the_commands_of_the_first_pages_run(name, cli, server, monkeypatch, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("BAKEOFF_MAX_CASES", "2")
    server.respond = lambda _: "ANSWER: 84"
    listed = [words for words in commands(ROOT / name) if words]
    assert listed
    for words in listed:
        result = cli(*(MODEL if word.startswith("ollama:") else word for word in words))
        assert result.code == 0, (words, result.err)


def test_every_page_is_linked_from_the_readme():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]*\.md)", PAGES[0].read_text())}
    assert linked == set(PAGES[1:])


def hasty(request):
    """The tutorial's model. It pays refunds without looking, unless its prompt has the policy or asks for it."""
    if re.search("policy|30 days", request.system):
        return ideal(request)
    last = request.messages[-1]
    order = re.search(r"\b[A-Z]\d\b", last["content"])
    if last["role"] == "user" and order and "refund" in last["content"].lower():
        return Say(calls=[refund(order[0], 12)])
    return last["content"] if last["content"].startswith(("Refunded", "Error")) else ideal(request)


def without_layout(text):
    """Times differ from run to run, and the widths of columns with them."""
    return " ".join(re.sub(r"─|\b[\d.]+m?s\b", " ", text).split())


def test_the_tutorial_and_the_guides_that_continue_it_print_what_they_show(cli, server, monkeypatch):
    server.respond = hasty
    text = "".join(
        (ROOT / f"docs/{name}.md").read_text() for name in ("tutorial", "guides/review", "guides/ci")
    )
    files, printed = {"yaml": "tickets.yaml", "python": "agent.py"}, ""

    def append(name, content):
        with Path(name).open("a") as file:
            file.write(content)

    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language in files:
            append(files[language], block)
        elif language == "text":
            for line in block.splitlines():
                assert without_layout(line) in without_layout(printed), printed
        else:
            printed = ""
            for line in block.splitlines():
                match shlex.split(line, comments=True):
                    case ["cd", folder]:
                        monkeypatch.chdir(folder)
                    case ["echo", words, ">>", name]:
                        append(name, words + "\n")
                    case [program, *words]:
                        result = cli(*words)
                        assert (program, result.code) == ("bakeoff", 0), (line, result.err)
                        printed += result.out
    assert "mine" in cli("datasets", "show", "tickets.yaml", "--json").out


async def test_the_agent_and_the_scorer_of_the_contributing_page_work(bench, server):
    agent, scorer, *_ = blocks(ROOT / "CONTRIBUTING.md", "python")
    server.script(calculate("1/0"), "ANSWER: 41", "ANSWER: 42")
    scorers = [bench.write("failed_calls.py", scorer) + ":FailedCalls"]
    trial = await bench.trial(bench.write("second_look.py", agent) + ":AGENT", scorers=scorers)
    assert bench.score(trial, "failed_calls").value == 1
    assert bench.score(trial, "revisions").details == {"checker": {"fixed": 1, "broke": 0}}


def test_the_importer_of_the_contributing_page_works(cli, bench, monkeypatch):
    from bakeoff.datasets.logs.formats import FORMATS, Format

    importer = runpy.run_path(bench.write("chat.py", blocks(ROOT / "CONTRIBUTING.md", "python")[2]))
    monkeypatch.setitem(FORMATS, "chat", Format("Chat", importer["detect"], importer["read"]))
    assert cli("import", bench.write("hello.json", '{"asked": "Hello?", "replied": "Hello."}')).code == 0
    assert "Hello." in cli("show", "last", "--case", "hello").out
