import contextlib
import os
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.errors import ToolError
from bakeoff.tools.venues.city import city
from bakeoff.tools.venues.geo import Point, metres, middle, moved, offset, walk_minutes
from tests.scoring.venues.staging import opened

points = st.builds(Point, st.floats(-70, 70), st.floats(-180, 180))
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=12)
    | st.sampled_from(["v101", "vegan", "1 Quill Street", "31.02,-40.97", "Port Figment", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


def test_a_degree_along_the_equator_is_111_km_and_a_kilometre_takes_17_minutes():
    assert metres(Point(0, 179.5), Point(0, -179.5)) == pytest.approx(111_195, abs=1)
    assert walk_minutes(Point(0, 0), Point(0.009, 0)) == 17


@given(points, st.floats(-3000, 3000), st.floats(-3000, 3000))
def test_the_middle_of_two_places_is_half_way_wherever_they_are(a, east, north):
    b = moved(a, east, north)
    assert offset(a, b) == pytest.approx((east, north), abs=6)
    assert [metres(end, middle([a, b])) for end in (a, b)] == pytest.approx([metres(a, b) / 2] * 2, abs=8)


async def test_the_middle_point_is_right_across_the_date_line():
    async with opened() as (_, call):
        assert await call("find_middle_point", locations=["0,179", "0,-177"]) == "0.0000,-179.0000"
        with pytest.raises(ToolError, match="no middle point"):
            await call("find_middle_point", locations=["0,0", "0,180"])


@pytest.mark.parametrize(
    "written",
    [
        "12 quill st.",
        "Quill Street 12",
        "Mei, 12 Quill Street, Port Figment",
        {"lng": -40.9975, "lat": 31.0288},
    ],
)
async def test_a_place_is_found_however_it_is_written(written):
    async with opened() as (_, call):
        assert await call("find_middle_point", locations=[written]) == "31.0288,-40.9975"


@pytest.mark.parametrize(
    ("tool", "arguments", "told"),
    [
        ("geocode", {"address": "999 Quill Street"}, "run from 1 to 240"),
        ("geocode", {"address": "10 Downing Street"}, "not on the map"),
        ("geocode", {"address": "10 Downing Street, Port Figment"}, "not on the map"),
        ("geocode", {"address": "1 Quill Street, 2 Dune Street"}, "several addresses"),
        ("geocode", {"address": "91,0"}, "latitudes reach 90"),
        ("search_nearby", {"location": "v101", "radius": "far"}, "number from 1 to 50000"),
        ("search_nearby", {"location": "v101", "page": 99}, "last page"),
        ("place_details", {"venue_id": "Chez Moi"}, "no venue's id"),
        ("search_diet_evidence", {"diet": "paleo", "venue_ids": ["v101"]}, "diets are"),
        ("walking_times", {"origin": "v101", "destinations": ["v102"] * 51}, "1 to 50"),
    ],
)
async def test_a_bad_question_is_explained(tool, arguments, told):
    async with opened() as (_, call):
        with pytest.raises(ToolError, match=told):
            await call(tool, **arguments)


@settings(max_examples=25)
@given(st.data())
async def test_no_argument_breaks_a_tool(data):
    async with opened() as (environment, _):
        for tool in environment.tools:
            arguments = {name: data.draw(values) for name in tool.spec.parameters["properties"]}
            with contextlib.suppress(ToolError):
                assert (await tool.call(arguments)).encode()


async def test_a_search_pages_through_every_match_nearest_first():
    venues, centre = city(0).venues, city(0).venues[0].point
    matches = [each for each in venues if metres(centre, each.point) <= 1500 and each.rating >= 3.5]
    matches = [each for each in matches if any("vegan" in dish.diets for dish in each.menu)]
    wanted = {"location": "v101", "radius": 1500, "keyword": "Vegan restaurants", "min_rating": 3.5}
    async with opened() as (_, call):
        last = int(re.search(r"Page 1 of (\d+)", await call("search_nearby", **wanted))[1])
        listed = "\n".join([await call("search_nearby", **wanted, page=n + 1) for n in range(last)])
    matches.sort(key=lambda each: metres(centre, each.point))
    assert re.findall(r"^v\d+", listed, re.M) == [each.id for each in matches]


@pytest.mark.parametrize(
    ("keyword", "same_as"),
    [
        ("anything", [""]),
        ("no restrictions", [""]),
        ("vegetarian, anything", ["vegetarian"]),
        ("halal and non-vegetarian", ["halal"]),
        ("suitable for vegans", ["vegan"]),
        ("vegan OR halal", ["vegan", "halal"]),
        ("Thai/Indian", ["thai", "indian"]),
        ("dragonfruit", []),
    ],
)
async def test_a_keyword_finds_what_it_means(keyword, same_as):
    async def found(*keywords):
        return {
            v.id for each in keywords for v in await city(0).search(city(0).venues[0].point, 1500, each, 0)
        }

    assert await found(keyword) == await found(*same_as)
    assert bool(await found(keyword)) == bool(same_as)


async def test_asking_about_a_diet_of_anything_is_no_failed_call():
    async with opened() as (_, call):
        assert "Every venue" in await call("search_diet_evidence", diet="anything", venue_ids="v101")


async def test_the_menu_and_the_evidence_agree_with_the_data_that_is_scored():
    async with opened() as (_, call):
        for venue in city(0).venues[:20]:
            menu = (await call("place_details", venue_id=venue.id)).partition("Menu:")[2]
            evidence = await call("search_diet_evidence", diet="gluten free", venue_ids=venue.id)
            assert f": {menu.count('gluten-free')} of 4 dishes" in evidence
            assert venue.diets["gluten-free"] == min(2, menu.count("gluten-free"))


async def test_the_mcp_server_answers_the_official_client():
    from mcp import Client, StdioServerParameters, stdio_client

    command = ["-m", "bakeoff", "serve-map", "--seed", "3"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with (
        Client(stdio_client(server, errlog=sys.__stderr__)) as client,
        opened({"map": {"seed": 3}}) as (own, call),
    ):
        offered = (await client.list_tools()).tools
        assert {each.name: each.input_schema for each in offered} == {
            each.spec.name: each.spec.parameters for each in own.tools
        }
        found = await client.call_tool("search_nearby", {"location": "90 Kite Street"})
        assert found.content[0].text == await call("search_nearby", location="90 Kite Street")
        refused = await client.call_tool("geocode", {})
        assert (found.is_error, refused.is_error) == (False, True)


def test_a_map_that_cannot_be_served_is_refused(cli):
    result = cli("serve-map", "absent.geojson")
    assert (result.code, result.out, "There is no file absent.geojson" in result.err) == (2, "", True)
