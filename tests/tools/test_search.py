import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import ProviderError, ToolError, UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.tools.search.documents import bundled_index, index_of
from bakeoff.tools.search.passages import RESULTS, listed, split
from bakeoff.tools.search.wikipedia import open_wikipedia
from bakeoff.tools.web_cache import WebCache
from tests.bench import MODEL
from tests.scripted.server import Say
from tests.web import WebService


def folder(files):
    for name, content in files.items():
        (path := Path("notes", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path("notes").resolve()


def sources(path, query):
    return [each.source for each in index_of(path).search(query, RESULTS)]


def squad(*questions):
    paragraphs = [{"context": "The mill has 4 wheels, and Ada runs it.", "qas": questions}]
    return json.dumps({"version": "v2.0", "data": [{"title": "Old_Mill", "paragraphs": paragraphs}]})


def question(id, text, *answers, **more):
    return {"id": id, "question": text, "answers": [{"text": each} for each in answers], **more}


def test_documents_of_each_kind_are_found_however_they_were_saved():
    path = folder(
        {
            "a/tides.txt": "The café floods at spring tides.\r\n".encode("utf-16"),
            "guide.md": "# Returns\n\nRefunds take a week.\n```\n# no heading\n```\n# Shipping\n\nBy barge.",
            "page.html": "<style>p {color: teal}</style><p>Ro<b>pes</b> &amp; knots</p>",
            "east.txt": "東京は大きい",
            "mill.json": squad(),
            "settings.json": '{"theme": "teal"}',
            ".git/notes.txt": "teal",
        }
    )
    assert sources(path, "CAFÉ flooding") == ["a/tides.txt"]
    assert sources(path, "refund") == sources(path, "heading") == ["guide.md: Returns"]
    assert [sources(path, query) for query in ("rope", "東京", "wheel")] == [
        ["page.html"],
        ["east.txt"],
        ["Old Mill"],
    ]
    assert sources(path, "teal") == sources(path, 'the "*') == []


def test_the_rarer_word_ranks_first_and_a_changed_file_is_read_again():
    path = folder({"1.txt": "boat harbour", "2.txt": "boat anchor", "3.txt": "harbour wall"})
    assert sources(path, "harbour anchor") == ["2.txt", "1.txt", "3.txt"]
    folder({"3.txt": "a tall lighthouse"})
    assert sources(path, "lighthouse") == ["3.txt"]


@pytest.mark.parametrize(
    ("files", "told"),
    [
        ({}, "no folder or file"),
        ({"a.png": b"\x89", "b.txt": " "}, "nothing to search"),
        ({"a.txt": "fine", "b.pdf": b"%PDF-"}, r"cannot be searched, such as .*b\.pdf"),
        ({"a.json": '{"data": [{"paragraphs": [{"qas": []}]}]}'}, "data.0.paragraphs.0.context"),
    ],
)
def test_what_cannot_be_searched_is_refused(files, told):
    with pytest.raises(UserError, match=told):
        index_of(folder(files))


@given(st.text("ab. \n", max_size=200), st.integers(1, 30))
def test_splitting_loses_nothing_and_keeps_to_the_length(text, longest):
    parts = list(split(text, longest))
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < len(part) <= longest for part in parts)


def test_an_experiment_file_names_documents_from_its_own_folder(cli, server):
    folder({"docs/mill.txt": "The mill has 4 wheels.", "run.toml": 'tools = ["documents:docs"]'})
    server.script(Say(calls=[("search", {"query": "mill"})]), "ANSWER: 4")
    asked = ("--question", "How many wheels?", "--agent", "react", "--model", MODEL)
    assert cli("run", "--config", "notes/run.toml", *asked).code == 0
    assert server.requests[1].last == "[mill.txt] The mill has 4 wheels."
    assert "documents:PATH" in cli("run", "--tool", "documents", *asked).err


def test_the_research_questions_need_as_many_searches_as_their_references_say():
    index, cases = bundled_index(), load(Selection(datasets=("research",))).cases
    assert len(cases) == 18
    for case in cases:
        first = index.search(case.prompt, RESULTS)
        assert (case.expected in listed(first).replace(",", "")) == (case.labels["kind"] == "one_search"), (
            case.prompt
        )
        if len(case.calls) == 2:
            leads = (lead for passage in first for lead in passage.text.split())
            assert any(
                case.expected in listed(index.search(lead, RESULTS)).replace(",", "") for lead in leads
            )


def test_a_squad_file_is_a_dataset_whose_paragraphs_are_searched():
    asked = [
        question("a", "How many wheels?", "4"),
        question("b", "Who runs it?", "Ada runs it", "Ada", "Ada"),
        question("c", "Who built it?", is_impossible=True),
    ]
    path = folder({"mill.json": b"\xef\xbb\xbf" + squad(*asked).encode(), "README.md": "# About"})
    dataset = load(Selection(datasets=("notes/",)))
    assert [(case.id, case.expected, case.answer_type) for case in dataset.cases] == [
        ("a", "4", "number"),
        ("b", "Ada", "text"),
        ("c", "unknown", "text"),
    ]
    assert len({case.instructions for case in dataset.cases}) == 1
    assert dataset.cases[0].environment == {"documents": {"path": str(path / "mill.json")}}
    folder({"mill.json": squad(question("d", "Who built it?"))})
    with pytest.raises(UserError, match="question d: the answer is missing"):
        load(Selection(datasets=("notes/mill.json",)))


def test_searching_for_an_xquad_question_mostly_finds_its_answer(public_data):
    path = public_data / "corpus" / "xquad.en.json"
    cases, index = load(Selection(datasets=(str(path),))).cases, index_of(path)
    found = sum(case.expected in listed(index.search(case.prompt, RESULTS)) for case in cases)
    assert (len(cases), found > 0.9 * len(cases)) == (1190, True)


def pages(*found):
    return {"batchcomplete": True, "query": {"pages": found}}


@pytest.fixture
async def wiki(monkeypatch):
    with WebService(None) as service:
        monkeypatch.setenv("WIKIPEDIA_URL", service.url)
        monkeypatch.setenv("WIKIPEDIA_CONTACT", "me@example.org")
        async with open_wikipedia({}, None) as opened:
            service.search, service.read = (tool.call for tool in opened.tools)
            yield service


async def test_wikipedia_is_asked_politely_and_once(wiki):
    found = pages(
        {"title": "Moon", "index": 2, "extract": "It pulls."}, {"title": "Tide", "index": 1, "extract": "Up."}
    )
    replies = [found, {"error": {"code": "maxlag", "info": "Waiting for a replica"}}]
    wiki.respond = lambda _: replies.pop()
    for _ in range(2):
        assert await wiki.search({"query": "tides"}) == "[Tide] Up.\n\n[Moon] It pulls."
    first, again = wiki.requests
    assert (first, first.path, first.params["maxlag"], first.params["gsrsearch"]) == (
        again,
        "/w/api.php",
        "5",
        "tides",
    )
    assert "(me@example.org)" in first.headers["user-agent"]


async def test_wikipedia_gets_one_request_at_a_time(wiki, monkeypatch):
    order, send = [], WebCache._send

    async def watched(*arguments):
        order.append("sent")
        page = await send(*arguments)
        order.append("answered")
        return page

    monkeypatch.setattr(WebCache, "_send", watched)
    wiki.respond = lambda _: {"batchcomplete": True}
    results = await asyncio.gather(*(wiki.search({"query": word}) for word in "abc"))
    assert (order, set(results)) == (["sent", "answered"] * 3, {listed([])})


async def test_an_article_is_read_in_parts(wiki):
    article, missing = (
        {"title": "Tide", "extract": "Up and down. " * 200 + "End."},
        {"title": "X", "missing": True},
    )
    wiki.respond = lambda asked: pages(article if asked.params["titles"] == "tides" else missing)
    last = await wiki.read({"title": "tides", "part": 2})
    assert last.startswith("[Tide, part 2 of 2] Up") and last.endswith("End.")
    for arguments, told in [({"title": "tides", "part": 3}, "from 1 to 2"), ({"title": "X"}, "no article")]:
        with pytest.raises(ToolError, match=told):
            await wiki.read(arguments)


@pytest.mark.parametrize(
    "reply", [{"error": {"code": "maxlag"}}, {"error": {"code": "readonly"}}, (403, "Blocked"), "<html>", {}]
)
async def test_a_failing_wikipedia_is_not_the_agents_fault_and_is_not_remembered(wiki, reply):
    wiki.respond = lambda _: reply
    with pytest.raises(ProviderError):
        await wiki.search({"query": "tides"})
    wiki.respond = lambda _: pages({"title": "Tide", "extract": "Up."})
    assert await wiki.search({"query": "tides"}) == "[Tide] Up."


def test_wikipedia_needs_a_contact_before_the_run(cli, server):
    result = cli("run", "--tool", "wikipedia", "--agent", "react", "--model", MODEL)
    assert (result.code, "WIKIPEDIA_CONTACT" in result.err, server.requests) == (2, True, [])
