import gzip
import json
from pathlib import Path

import pytest

from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from bakeoff.tools.venues import osm
from bakeoff.tools.venues.geo import Point
from tests.bench import events
from tests.judges import JUDGE, Question, is_judged
from tests.scoring.venues.player import Player
from tests.scoring.venues.staging import feature, geojson, opened
from tests.scripted.server import Say
from tests.web import WebService

TOWN = [
    *(feature(f"Grün {n}", n, diet__vegan="yes") for n in range(1, 4)),
    *(feature(f"Plain {n}", n) for n in range(4, 13)),
    feature("Butcher", 13, diet__vegetarian="no"),
]
ONE = {"datasets": ["town.geojson"], "labels": {"diet": ["vegan"]}, "max_cases": 1}


def read(features):
    Path("town.geojson").write_text(geojson(features), encoding="utf-8")
    return osm.read_osm(Path("town.geojson").resolve())


def answering(ids):
    def respond(request):
        if is_judged(request):
            return json.dumps({"reasoning": "One dish.", "fit": 1})
        look = Say(calls=[("search_diet_evidence", {"diet": "vegan", "venue_ids": ids})])
        return look if len(request.messages) == 2 else f"ANSWER: {ids}"

    return respond


def test_a_missing_diet_tag_is_unknown_and_one_tag_may_settle_another():
    diets = [venue.diets for venue in read([*TOWN[2:4], TOWN[-1]]).map.venues]
    assert diets == [{"vegan": 2, "vegetarian": 2}, {}, {"vegetarian": 0, "vegan": 0}]


def test_outlines_and_nested_tags_are_read_and_the_rest_is_counted():
    ring = [[0, 0], [0.002, 0], [0.002, 0.002], [0, 0.002], [0, 0]]
    hall = {"properties": {"tags": {"amenity": "cafe", "name": "Hall"}}, "geometry": {"coordinates": [ring]}}
    file = read([hall, feature(None, 1), feature("Bank", 1, amenity="bank"), TOWN[0] | {"geometry": None}, 7])
    assert [(venue.name, venue.point) for venue in file.map.venues] == [("Hall", Point(0.001, 0.001))]
    assert file.passed_over == {"without a name": 1, "not a place to eat": 2, "without a location": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "gzip"])
def test_a_file_as_people_save_it_gives_the_same_tasks(encoding):
    read(TOWN)
    text = geojson(TOWN).replace("\n", "\r\n")
    name = "Saved.GeoJSON.gz" if encoding == "gzip" else "saved.geojson"
    Path(name).write_bytes(gzip.compress(text.encode()) if encoding == "gzip" else text.encode(encoding))
    clean, saved = (load(Selection(datasets=[each])).cases for each in ("town.geojson", name))
    assert [case.key for case in saved] == [case.key for case in clean]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (geojson(TOWN)[:-40], "is not JSON"),
        ('{"elements": []}', "not a GeoJSON FeatureCollection"),
        ("[" * 100_000, "nested too deeply"),
        (geojson([]), "no place to eat"),
        (geojson([feature("Projected", 1.4e9, 7.5e9)]), "feature 1: its coordinates are not longitude"),
        (geojson(TOWN[:5]), "need 11 to stand at"),
        (geojson(TOWN * 2), "limit of 20 venues"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_usable_map_is_refused(cli, monkeypatch, text, told):
    monkeypatch.setattr(osm, "VENUE_LIMIT", 20)
    Path("bad.geojson").write_text(text, encoding="utf-8")
    result = cli("datasets", "show", "bad.geojson")
    assert (result.code, told in result.err) == (2, True), result.err


async def test_a_name_that_several_places_have_is_no_address():
    file = read([*TOWN, feature("Chain", 20), feature("Chain", 30)])
    assert "Chain" not in dict(file.map.landmarks())
    assert await file.map.geocode("outside grun 2, in town") == Point(0, 0.002)
    with pytest.raises(ToolError, match="may mean 2 places"):
        await file.map.geocode("Chain")


async def test_a_map_that_has_changed_is_refused_on_resume(bench, server):
    read(TOWN)
    server.respond = answering("v101")
    run = await bench.run("react", **ONE)
    read(TOWN[1:])
    with pytest.raises(UserError, match="has changed since this run began"):
        await bench.resume(run, repeats=2)


@pytest.mark.parametrize(("ids", "value"), [("v101, v102, v113", 2 / 3), ("v101, v102, v104", None)])
async def test_without_a_judge_only_what_the_data_settles_is_scored(bench, server, ids, value):
    read(TOWN)
    server.respond = answering(ids)
    trial = await bench.trial("react", **ONE)
    assert bench.score(trial, "restrictions").value == value
    assert bench.score(trial, "combined_vs_best").state == ("scored" if value else "unscored")
    assert (bench.score(trial, "completion").value, bench.score(trial, "rating_quality").value) == (1, None)


async def test_the_judge_reads_the_cached_evidence_that_the_agent_read(bench, server, monkeypatch):
    read(TOWN)
    server.respond = answering("v101, v102, v104")
    hit = {"title": "Menu", "content": "One vegan\nsalad.", "url": "http://menu.example/"}
    with WebService(lambda _: {"results": [hit]}) as searxng:
        monkeypatch.setenv("SEARXNG_URL", searxng.url)
        trial = await bench.trial("react", judge=JUDGE, **ONE)
    [question] = [Question.of(request) for request in server.requests if is_judged(request)]
    assert question.material["search results"] == "Menu: One vegan salad. (http://menu.example/)"
    assert question.material["search results"] in events(trial, "tool_returned")[0].text
    assert [(each.path, each.params) for each in searxng.requests][2:] == [
        ("/search", {"q": "Plain 4 vegan menu", "format": "json"})
    ]
    assert bench.score(trial, "restrictions").value == 5 / 6
    assert bench.score(trial, "combined_vs_best").judge == JUDGE


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ((403, "Forbidden"), "Add json to search.formats"),
        ({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}, "its engines"),
        ("<html>", "gave no results"),
    ],
)
async def test_a_searxng_that_fails_is_not_the_agents_fault(bench, server, monkeypatch, reply, told):
    read(TOWN)
    server.respond = answering("v104")
    with WebService(lambda _: reply) as searxng:
        monkeypatch.setenv("SEARXNG_URL", searxng.url)
        run = await bench.run("react", **ONE)
        [failed] = bench.trials(run)
        searxng.respond = lambda _: {"results": []}
        [again] = bench.trials(await bench.resume(run))
    assert (failed.status, told in failed.problem, again.status) == ("error", True, "ok")


@pytest.mark.parametrize(("name", "venues"), [("copenhagen_centre", 475), ("salzburg_vegetarian", 129)])
async def test_real_exports_are_read_whole_and_can_be_played(public_data, bench, server, name, venues):
    path = public_data / "places" / f"{name}.geojson"
    file = osm.read_osm(path)
    assert len(file.map.venues) == venues
    async with opened({"map": {"kind": "osm", "path": str(path)}}) as (_, call):
        for address, point in file.map.landmarks():
            assert await call("geocode", address=address) == str(point)
    server.respond = Player()
    labels = {"information": ["adaptive"], "diet": ["vegetarian"]}
    trial = await bench.trial("react", datasets=[str(path)], labels=labels, max_cases=1)
    assert bench.score(trial, "combined_vs_best").value > 0.9
