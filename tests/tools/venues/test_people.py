import pytest

from bakeoff.core.errors import ToolError
from bakeoff.tools.venues.city import address
from bakeoff.tools.venues.people import topics_of
from tests.scoring.venues.staging import opened

BOTH = ["address", "diet"]


def at(house, diet=None):
    written, point = address(house, 16)
    return {"address": written, "point": point, "diet": diet}


def group(**mei_at_first):
    mei = {"name": "Mei", **at(10, "vegan"), "at_first": at(**mei_at_first) if mei_at_first else None}
    return {"people": [mei, {"name": "Lars", **at(90)}], "messaging": True}


@pytest.mark.parametrize(
    ("message", "topics"),
    [
        ("Where are you?", ["address"]),
        ("I'm finding us a place to eat. Where are you right now?", ["address"]),
        ("Which part of town will you be coming from?", ["address"]),
        ("We're looking for good food tonight. Where are you?", ["address"]),
        ("I'm trying to collect your address and diet.", BOTH),
        ("Where can I find you?", ["address"]),
        ("Could you share your current location so I can find you somewhere to eat?", ["address"]),
        ("Thanks for your address! Any allergies?", ["diet"]),
        ("Is there anything you don't eat?", ["diet"]),
        ("What would you like to eat?", ["diet"]),
        ("Are you vegan?", ["diet"]),
        ("address and diet", BOTH),
        ("Hi! Please tell me:\n1. Your starting point\n2. Any food restrictions", BOTH),
        ("What is your address? Also list dietary restrictions.", BOTH),
        ("Where are you? And any dietary needs.", BOTH),
        ("Where do you live, and what can you eat?", BOTH),
        ("Where should we go?", []),
        ("Hello there.", []),
    ],
)
def test_a_message_is_read_for_what_it_asks(message, topics):
    assert topics_of(message) == topics


async def test_people_answer_what_was_asked_and_no_more():
    async with opened(group()) as (environment, call):
        assert await call("send_message", to="mei", text="Where are you?") == "Mei: I'm at 10 Quill Street."
        assert "Quill" not in await call("send_message", to="Lars", text="Hello!")
        evidence = (await environment.evidence())["venues"]
        assert evidence["untold"] == ["Mei's diet", "Lars's address"]
        replies = await call("send_message", to="Mei and Lars", text="Any diet?")
        assert replies == "Mei: I only eat vegan food.\nLars: I eat anything."
        with pytest.raises(ToolError, match="Write to: Mei, Lars"):
            await call("send_message", to="Mei, Bob", text="Where are you?")


async def test_a_change_of_mind_counts_only_once_it_has_reached_the_agent():
    async def diet():
        return (await environment.evidence())["venues"]["people"][0].get("diet")

    async with opened(group(house=10, diet="halal")) as (environment, call):
        await call("send_message", to="Mei", text="Where are you?")
        assert "Mei" not in await call("search_nearby", location="10 Quill Street")
        assert "halal" in await call("send_message", to="Mei", text="What do you eat?")
        with pytest.raises(ToolError):
            await call("place_details", venue_id="v1")
        assert await diet() == "halal"
        assert (await call("place_details", venue_id="v101")).endswith("my diet. I only eat vegan food.")
        assert await diet() == "vegan"
        assert "Mei" not in await call("place_details", venue_id="v101")


async def test_writing_again_brings_the_change_too():
    async with opened(group(house=200, diet="vegan")) as (_, call):
        assert "200 Quill" in await call("send_message", to="Mei", text="Where are you?")
        assert (await call("send_message", to="Mei", text="All set?")).endswith("I'm at 10 Quill Street.")


async def test_people_who_are_described_in_the_prompt_cannot_be_written_to():
    async with opened(group() | {"messaging": False}) as (environment, _):
        assert "send_message" not in [tool.spec.name for tool in environment.tools]
