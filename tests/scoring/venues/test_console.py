from bakeoff.console.tui.transcript.builder import Transcript
from bakeoff.console.tui.widgets.blocks import plain_text
from bakeoff.console.tui.widgets.render import render
from bakeoff.engine.analysis.trial_report import SECTIONS, TrialDetails, findings
from tests.scoring.venues.player import Player

ADAPTIVE = {"datasets": ["venues"], "labels": {"information": ["adaptive"]}, "max_cases": 1}


async def test_a_trial_plots_the_people_the_chosen_venues_and_the_best_ones(bench, server):
    server.respond = Player("invents")
    details = TrialDetails.read(bench.store, (await bench.trial("react", **ADAPTIVE)).id)
    [section] = (each for each in findings(details) if each.title == "Venues")
    for width in (12, 40, 100):
        shown = plain_text(render(section.blocks), width)
        rows = [line for line in shown.splitlines() if line.startswith("│")]
        assert sorted(sign for row in rows for sign in row if sign not in "│· ") == sorted("★★☆12+")
        assert {len(row) for row in rows} == {min(width, 62)}
    north_to_south = sorted(details.case.environment["venues"]["people"], key=lambda each: -each["point"][0])
    numbers = [sign for row in rows for sign in row if sign.isdigit()]
    assert all(f"\n{n} {each['name']}" in shown for n, each in zip(numbers, north_to_south, strict=True))
    assert ("✗ v9999  invented" in shown, "at first: " in shown) == (True, True)


async def test_a_pane_shows_each_message_once_and_the_simulator_only_as_the_people(bench, server):
    server.respond = lambda request: "Hello!" if request.model == "plain:1b" else Player()(request)
    trial = await bench.trial("react", simulator="ollama:plain:1b", **ADAPTIVE)
    transcript = Transcript("")
    for event in trial.events:
        transcript.add(event)
    shown = plain_text(transcript.blocks, 200)
    counted = [
        shown.count(words) for words in ("Where are you", "Hello!", "Change of plan", "simulator", "» ")
    ]
    assert counted == [1, 2, 1, 0, 3]
    assert "simulator  2 calls" in plain_text(
        render(SECTIONS["Spent"](TrialDetails.read(bench.store, trial.id)))
    )
