"""Files as people save them, and as disks, editors and interrupted copies leave them."""

import codecs
import copy
import gzip
import json
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.transcript import tool_uses
from bakeoff.datasets.logs import contents
from bakeoff.datasets.logs.formats import FORMATS, read_logs
from tests.datasets.logs import samples
from tests.datasets.logs.samples import SAMPLES, figures, read, results, save

JSON_SAMPLES = [name for name in SAMPLES if name != "metagpt"]
STRANGE = [
    None,
    True,
    -1,
    1.5,
    10**30,
    float("nan"),
    "",
    "x",
    "\x00",
    "0001-01-01",
    [],
    [[]],
    [None],
    {},
    {"a": []},
]


def text_of(name):
    content = SAMPLES[name][0]()
    return content if isinstance(content, str) else json.dumps(content, indent=1)


def places(value, path=()):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [place for key, member in members for place in [(*path, key), *places(member, (*path, key))]]


def changed(value, path, new):
    """With `...` for `new`, the member is removed."""
    parent = value = json.loads(json.dumps(value))
    for key in path[:-1]:
        parent = parent[key]
    if new is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = copy.deepcopy(new)
    return value


def check_sound(found):
    """Each is refused by name, or else a trial that holds together."""
    assert found
    for each in found:
        if isinstance(each, str):
            assert each.startswith("log.")
            continue
        trial = each.trial
        assert [event.seq for event in trial.events] == list(range(1, len(trial.events) + 1))
        uses = tool_uses(trial.events)
        assert trial.tool_calls in (None, len(uses))
        assert sum(use.returned is not None for use in uses) == sum(
            e.kind == "tool_returned" for e in trial.events
        )
        assert all(figure is None or 0 <= figure < 2**63 for figure in (*figures(trial), trial.seconds))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: (json.dumps(json.loads(text)) if text[0] in "[{" else text.rstrip()).encode(),
    ],
    ids=["gzipped", "Windows", "UTF-16", "tight"],
)
def test_a_file_reads_the_same_however_it_was_saved(name, saved):
    assert read(saved(text_of(name))).model_dump() == read(text_of(name)).model_dump()


def test_half_an_emoji_in_a_tools_output_costs_only_that_character():
    log = samples.atif(task="cut \ud83d, whole 😀, and the text \\ud83d")
    assert read(log).case.prompt == "cut \ufffd, whole 😀, and the text \\ud83d"


@pytest.mark.parametrize("name", JSON_SAMPLES)
@given(data=st.data())
def test_any_member_changed_or_removed_gives_a_refusal_or_a_sound_trial(name, data):
    whole = SAMPLES[name][0]()
    path = data.draw(st.sampled_from(places(whole)))
    check_sound(results(changed(whole, path, data.draw(st.sampled_from([..., *STRANGE])))))


@pytest.mark.parametrize("name", [name for name in JSON_SAMPLES if name != "otlp"])
def test_a_figure_that_is_no_number_is_never_read_as_another_one(name):
    make, expected = SAMPLES[name]
    counts = [
        path for path in places(make()) if any(word in str(path[-1]) for word in ("tokens", "cost", "reward"))
    ]
    refused = 0
    for path in counts:
        for wrong in ("12", -3, True):
            [found] = results(changed(make(), path, wrong))
            refused += isinstance(found, str)
            assert isinstance(found, str) or figures(found.trial) == expected, (path, wrong)
    assert refused


@pytest.mark.parametrize("name", JSON_SAMPLES)
@settings(max_examples=15)
@given(share=st.floats(0, 0.999))
def test_json_that_is_cut_off_is_refused(name, share):
    text = text_of(name)
    [found] = results(text[: int(len(text) * share)])
    assert isinstance(found, str) and found.startswith("log.json")


@given(end=st.integers(0, len(samples.metagpt()) - 30))
def test_a_text_log_that_is_cut_off_is_refused_or_has_only_whole_figures(end):
    text = samples.metagpt()[:end]
    check_sound(found := results(text))
    if not isinstance(found[0], str):
        assert found[0].trial.tokens_out == 5 * text.count("completion_tokens: 5")
        assert found[0].trial.status == "failed" or "executed: SUCCESS" in text


@given(
    at=st.integers(0, len(samples.metagpt())),
    length=st.integers(0, 40),
    junk=st.text("\n'[{:9| \\", max_size=4),
)
def test_a_text_log_with_any_splice_gives_a_refusal_or_a_sound_trial(at, length, junk):
    text = samples.metagpt()
    check_sound(results(text[:at] + junk + text[at + length :]))


@pytest.mark.parametrize("zstd", [False, True])
@given(share=st.floats(0, 0.999), bit=st.integers(0, 7))
def test_an_archive_with_a_flipped_bit_never_gives_other_figures(zstd, share, bit):
    data = bytearray(samples.inspect_archive(samples.inspect(), zstd))
    data[int(len(data) * share)] ^= 1 << bit
    check_sound(found := results(bytes(data), "log.eval"))
    assert all(isinstance(each, str) or figures(each.trial) == SAMPLES["inspect"][1] for each in found)


@pytest.mark.parametrize("format", FORMATS)
def test_a_format_that_the_user_names_refuses_the_logs_of_the_others(format):
    for name, (make, _) in SAMPLES.items():
        found = list(read_logs(save("log.json", make()), FORMATS[format]))
        fits = name.split()[0] == format or (name, format) == ("mini-swe-agent", "messages")
        assert [isinstance(each, tuple) for each in found] == [fits], name


def test_a_refusal_says_where_the_fault_is_and_does_not_quote_the_value():
    [message] = results(changed(samples.atif(), ("steps", 2, "source"), "a-key-by-mistake"))
    assert "steps[2].source" in message and "a-key-by-mistake" not in message


def test_one_bad_line_or_episode_costs_only_itself():
    lines = [json.dumps(samples.openhands_output(f"sums__sums-{number}")) for number in range(3)]
    found = results("\n".join([lines[0], lines[1][:90], lines[2]]), "log.jsonl")
    assert [isinstance(each, str) for each in found] == [False, True, False] and "line 2" in found[1]
    found = results([samples.tau_episode(), samples.tau_episode(reward="high"), samples.tau_episode(2)])
    assert [isinstance(each, str) for each in found] == [False, True, False] and "episode 2" in found[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"cos\nsystem\n(S'touch ran'\ntR.", "none of the known"),
        (gzip.compress(json.dumps(samples.atif()).encode())[:-30], "damaged gzip"),
        (b"PK\x03\x04 and no more", "cut-off zip"),
        (b"[" * 100_000, "nested more than"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ({"resolved_ids": []}, "--outcomes"),
    ],
    ids=range(7),
)
def test_what_is_no_log_is_refused_with_the_cause(content, cause):
    [message] = results(content)
    assert cause in message and not Path("ran").exists()


def test_an_archive_that_would_unpack_past_the_limits_is_refused_unread():
    with zipfile.ZipFile("big.eval", "w") as packed:
        packed.writestr("header.json", json.dumps(samples.inspect()))
        packed.writestr("samples/1.json", "{}")
        packed.getinfo("samples/1.json").file_size = contents.SIZE_LIMIT + 1
    assert "limit of 256 MB" in results(Path("big.eval").read_bytes())[0]
    with zipfile.ZipFile("big.eval", "a") as packed:
        packed.writestr("samples/2.json", "{}")
        packed.getinfo("samples/2.json").file_size = contents.TOTAL_LIMIT
    assert "limit of 8,192 MB" in results(Path("big.eval").read_bytes())[0]


def test_a_gzipped_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(contents, "SIZE_LIMIT", 1000)
    assert "larger than the limit" in results(json.dumps(samples.atif(task="x" * 2000)), "log.json.gz")[0]


def test_a_file_of_nothing_but_damage_is_given_up_on():
    found = results('{"schema_version": "ATIF-v1.6"}\n' * 5000)
    assert len(found) == 101 and "the rest of it is not read" in found[-1]
