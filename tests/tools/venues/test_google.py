"""Against a local server that follows the reference of the Places API (New)."""

import pytest

from bakeoff.core.errors import ProviderError, ToolError
from bakeoff.core.folders import cache_folder
from tests.bench import MODEL
from tests.scoring.venues.player import Player
from tests.scoring.venues.staging import opened
from tests.web import WebService

KEY = "AIza-a-key-for-tests"
GOOGLE = {"map": {"kind": "google"}}
PLACES = [
    {
        "id": f"ChIJ{n}",
        "displayName": {"text": f"Trattoria {n}", "languageCode": "en"},
        "formattedAddress": f"Via Roma {n}, Testville",
        "location": {"latitude": 45 + n / 10_000, "longitude": 9},
        "types": ["italian_restaurant", "restaurant"],
        "servesVegetarianFood": n % 3 > 0,
        **({"rating": 3 + n % 20 / 10, "userRatingCount": 10 * n} if n else {}),
        **({"businessStatus": "CLOSED_PERMANENTLY"} if n == 44 else {}),
    }
    for n in range(45)
]


def refusal(code, status, message):
    return code, {"error": {"code": code, "message": message, "status": status}}


def places_api(asked):
    if (key := asked.headers["x-goog-api-key"]) != KEY:
        return refusal(400, "INVALID_ARGUMENT", f"API key not valid: {key}")
    if asked.path != "/v1/places:searchText":
        return {"editorialSummary": {"text": f"About {asked.path}"}}
    body, mask = asked.body, asked.headers["x-goog-fieldmask"].split(",")
    found = [each for each in PLACES if each["formattedAddress"] == body["textQuery"]] or PLACES
    found = [each for each in found if each.get("rating", 0) >= body.get("minRating", 0)]
    if "Atlantis" in body["textQuery"]:
        return {}
    end = (start := int(body.get("pageToken", 0))) + body["pageSize"]
    page = [{name: each[name] for name in each if f"places.{name}" in mask} for each in found[start:end]]
    return {"places": page} | ({"nextPageToken": str(end)} if found[end:] and "nextPageToken" in mask else {})


@pytest.fixture
def google(isolated, monkeypatch):
    with WebService(places_api) as service:
        monkeypatch.setenv("GOOGLE_MAPS_BASE_URL", service.url)
        monkeypatch.setenv("GOOGLE_MAPS_API_KEY", KEY)
        yield service


async def test_a_search_follows_the_pages_once_and_another_key_finds_it_cached(google, monkeypatch):
    for key in (KEY, "another-key-altogether"):
        monkeypatch.setenv("GOOGLE_MAPS_API_KEY", key)
        async with opened(GOOGLE) as (_, call):
            last = await call("search_nearby", location="45,9", page=5)
        assert last.splitlines()[3:] == [
            "v144 Trattoria 43, italian, 3.3 (430 reviews), 8 min",
            "Page 5 of 5.",
        ]
    assert [each.body.pop("pageToken", None) for each in google.requests] == [None, "20", "40"]
    assert google.requests[0].body == google.requests[2].body


async def test_what_the_api_cannot_filter_is_filtered_here(google):
    async with opened(GOOGLE) as (_, call):
        found = await call("search_nearby", location="45,9", radius=160, min_rating=4.2)
        assert [line.split(",")[0][5:] for line in found.splitlines()] == [
            f"Trattoria {n}" for n in (12, 13, 14)
        ]
        details = await call("place_details", venue_id="Trattoria 12")
    assert details.splitlines()[1:4] == [
        "Via Roma 12, Testville",
        "About /v1/places/ChIJ12",
        "vegetarian: no",
    ]
    assert google.requests[0].body["minRating"] == 4


async def test_an_empty_reply_is_no_failure(google):
    async with opened(GOOGLE) as (_, call):
        assert (
            await call("search_nearby", location="45,9", keyword="Atlantis")
            == "Nothing matches within 1000 m."
        )
        with pytest.raises(ToolError, match="not on the map"):
            await call("geocode", address="Atlantis")


async def test_a_quota_that_runs_out_between_pages_leaves_no_short_list_in_the_cache(google):
    spent = refusal(429, "RESOURCE_EXHAUSTED", "Quota exceeded")
    google.respond = lambda asked: spent if "pageToken" in asked.body else places_api(asked)
    async with opened(GOOGLE) as (_, call):
        with pytest.raises(ProviderError, match=r"over its quota.*Quota exceeded"):
            await call("search_nearby", location="45,9")
        google.respond = places_api
        assert (await call("search_nearby", location="45,9")).endswith("Page 1 of 5.")


@pytest.mark.parametrize(
    ("key", "told"), [("", "Set GOOGLE_MAPS_API_KEY"), ("a-wrong-key-1", "key not valid")]
)
def test_a_missing_or_wrong_key_is_refused_before_the_run_and_not_shown(
    google, server, cli, monkeypatch, key, told
):
    monkeypatch.setenv("GOOGLE_MAPS_API_KEY", key)
    result = cli("run", "--dataset", "google-maps:Testville", "--model", MODEL)
    assert (result.code, told in result.err, "wrong-key" in result.err) == (2, True, False)


async def test_a_trial_is_scored_against_a_search_of_our_own_and_the_key_is_stored_nowhere(
    google, bench, server
):
    server.respond = Player()
    labels = {"information": ["adaptive"], "diet": ["vegetarian"]}
    trial = await bench.trial("react", datasets=["google-maps:Testville"], labels=labels, max_cases=1)
    assert bench.score(trial, "combined_vs_best").value == 1
    stored = [path for path in bench.folder.rglob("*") if path.is_file()]
    assert any(path.is_relative_to(cache_folder()) for path in stored)
    assert not [path for path in stored if KEY.encode() in path.read_bytes()]
