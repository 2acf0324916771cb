"""Each format holds the run, and text stays text in it."""

import csv
import io
import json
import tomllib
import tracemalloc
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from bakeoff.core.errors import UserError
from bakeoff.core.events import ModelReplied, Said, ToolCalled, ToolReturned
from bakeoff.core.experiment import Experiment, Variant
from bakeoff.core.model import Reply, ToolCall
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.export import FORMATS, export, page
from tests.engine.analysis.comparison.staging import case, duel, stage

MARKUP = '1. <script>x</script> "><img src=x> [a](b) *c* _d_ `e` | &lt; {{ 7*7 }} \\'
ESCAPES = "\x1b[31m\x00\u2028\u202e"


TEXT_FORMATS = [name for name in FORMATS if name != "db"]


def exported(store, run, format):
    out = io.StringIO()
    export(store, run, format, out)
    return out.getvalue()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


@pytest.fixture
def awkward(store):
    """A run with markup and control codes wherever users, models and tools can put text."""
    text = MARKUP + ESCAPES
    events = [
        Said(seq=1, actor=text, text=text),
        ModelReplied(seq=2, reply=Reply(text=text, thinking=text)),
        ToolCalled(seq=3, call=ToolCall(id="1", name=text, arguments={"x": text})),
        ToolReturned(seq=4, call=3, text=text),
    ]
    attempt = {"value": 0, "answer": text, "problem": text, "cause": text, "events": events}
    cases = [case(n, prompt=f"{text}{n}", expected=text, labels={text: f"{text}{n % 2}"}) for n in range(4)]
    return stage(store, {MARKUP: [1] * 4, "b": [attempt] * 4}, cases=cases, dataset=text, note=text)


def test_jsonl_has_a_line_for_the_latest_of_each_trial_with_unknowns_as_null(store):
    first = {"value": 1, "answer": "ANSWER: 1", "tool_calls": 2, "cost_usd": 0.5, "source": "log.json"}
    run = stage(store, {"a": [first, "limit"], "b": ["cancelled", None]})
    store.trials.add(store.trials.get(3).model_copy(update={"status": "error", "tokens_in": None}))
    lines = [json.loads(line) for line in exported(store, run, "jsonl").splitlines()]
    assert [(each["case"], each["status"], each["correct"]) for each in lines] == [
        ("c0", "ok", True),
        ("c0", "error", None),
        ("c1", "limit", False),
    ]
    promised = {
        **{"run": "r1", "case": "c0", "prompt": "What is 0 + 1?", "contender": "a", "agent": "a"},
        **{"model": "ollama:tiny", "repeat": 0, "status": "ok", "answer": "ANSWER: 1", "expected": "1"},
        **{
            "tool_calls": 2,
            "tokens_in": 60,
            "tokens_out": 40,
            "cost_usd": 0.5,
            "seconds": 1,
            "source": "log.json",
        },
        "scores": {"correct": 1, "quality": None, "waste": None, "steps": None},
    }
    assert {name: lines[0][name] for name in promised} == promised
    assert lines[1]["tokens_in"] is None


def test_json_formats_keep_every_character(store, awkward):
    lines = exported(store, awkward, "jsonl").splitlines()
    assert len(lines) == 8 and json.loads(lines[1])["answer"] == MARKUP + ESCAPES
    archive = json.loads(exported(store, awkward, "json"))
    assert (archive["run"]["id"], len(archive["cases"]), len(archive["trials"])) == ("r1", 4, 8)
    assert archive["trials"][1]["events"][3]["text"] == MARKUP + ESCAPES
    assert archive["trials"][1]["score_details"]["cause"]["label"] == MARKUP + ESCAPES


def test_csv_defuses_formulas_and_keeps_numbers(store):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\n=1"]
    others = ["-5", "-0.25", 'a, "b"\nc', "1+1=2"]
    results = {"=a": [{"value": 1, "answer": answer} for answer in formulas + others]}
    cases = [case(n, labels={"=topic": "=sums"}) for n in range(11)]
    rows = list(csv.DictReader(io.StringIO(exported(store, stage(store, results, cases=cases), "csv"))))
    assert [row["answer"] for row in rows] == [f"'{formula}" for formula in formulas] + others
    wanted = {
        "contender": "'=a",
        "label:=topic": "'=sums",
        "correct": "true",
        "cost_usd": "",
        "score:correct": "1.0",
    }
    assert {name: rows[0][name] for name in wanted} == wanted


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_no_format_passes_on_a_control_code(store, awkward, format):
    assert not set(exported(store, awkward, format)) & set("\x1b\x00\u202e")


def test_markdown_shows_markup_as_text(store, awkward):
    shown = Page(MarkdownIt("commonmark").enable("table").render(exported(store, awkward, "md")))
    assert not set(shown.tags) & {"script", "img", "a", "em", "ol", "ul"}
    assert compare(store, [awkward.id]).verdict in shown.text and f"{MARKUP} vs b" in shown.text


def test_the_page_shows_markup_as_text_and_needs_nothing_else(store, awkward):
    html = exported(store, awkward, "html")
    shown = Page(html)
    assert not set(shown.tags) & {"script", "img", "link", "iframe"} and "url(" not in html
    assert not shown.values("src") and shown.tags.count("svg") == 2
    assert compare(store, [awkward.id]).verdict in shown.text and shown.tags.count("article") == 8
    assert len(links := shown.values("href")) == 4
    assert {link.removeprefix("#") for link in links} <= set(shown.values("id"))


def test_a_large_page_keeps_the_transcripts_of_disagreements_and_says_so(store, monkeypatch):
    monkeypatch.setattr(page, "MOST_TRANSCRIPTS", 2)
    long = {"value": 1, "answer": "start " + "x" * 10**5 + " end"}
    shown = Page(exported(store, stage(store, {"a": [1, 1, long], "b": [1, 1, 0]}), "html"))
    assert [name for name in shown.values("id") if name[0] == "t"] == ["t3", "t6"]
    assert "2 of 6 transcripts" in shown.text and "x end" in shown.text and len(shown.text) < 20_000


@pytest.mark.parametrize("format", ["md", "html", "json"])
def test_reports_say_how_to_reproduce_the_run(store, format):
    run = stage(store, duel(1), experiment={"seed": 7}, git_commit="abc123")
    text = exported(store, run, format)
    assert "bakeoff run --agent a --agent b --seed 7" in text and "commit abc123" in text


def test_an_experiment_that_flags_cannot_express_comes_as_a_file(store, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "very-secret-value")
    options = {"prompt": "```\nStop.", "header": "very-secret-value"}
    run = stage(store, duel(1))
    run = run.model_copy(update={"experiment": Experiment(contenders=(Variant(agent="a", options=options),))})
    command, file = (
        each.content for each in MarkdownIt().parse(exported(store, run, "md")) if each.type == "fence"
    )
    assert command == "bakeoff run --config experiment.toml\n"
    assert tomllib.loads(file)["contenders"][0]["options"] == options | {"header": "[hidden]"}


@pytest.mark.parametrize(
    ("results", "score"),
    [
        ({"a": [None]}, "correct"),
        ({"a": ["error"], "b": ["error"]}, "correct"),
        ({"a": [0], "b": [{"value": 0, "tokens_in": None}]}, "waste"),
        ({"a": [-3, 8e6], "b": [1e-7, 2]}, "steps"),
    ],
)
def test_every_format_copes_with_a_run_that_has_little_to_show(store, results, score):
    run = stage(store, results, score=score)
    texts = {format: exported(store, run, format) for format in TEXT_FORMATS}
    assert json.loads(texts["json"])["run"]["id"] == run.id
    assert compare(store, [run.id]).verdict in Page(texts["html"]).text and "nan" not in texts["html"]


@pytest.mark.parametrize("format", ["jsonl", "csv", "json"])
def test_data_formats_never_hold_the_whole_run(store, tmp_path, format):
    run = stage(store, {"a": [{"value": 1, "answer": "x" * 50_000}] * 60})
    exported(store, stage(store, duel(1)), format)
    with (tmp_path / "out").open("w") as out:
        tracemalloc.start()
        export(store, run, format, out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < (tmp_path / "out").stat().st_size / 3


def test_an_unknown_format_is_refused_with_the_known_ones(store):
    with pytest.raises(UserError, match=r"no format 'htm'\. Did you mean 'html'"):
        exported(store, stage(store, duel(1)), "htm")
