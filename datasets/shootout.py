"""The short mix of `bakeoff shootout`: four model-written cases for each of six skills.

Every case with tools offers the same four, so that a local server reads their description only once.
"""

from collections.abc import Iterator

from pydantic import JsonValue

from bakeoff.core.case import Case, Dataset
from bakeoff.core.checks import CaseCheck
from bakeoff.core.experiment import Selection
from bakeoff.datasets.bfcl.read import Accepted, call_case
from bakeoff.datasets.wording import INSTRUCTIONS
from bakeoff.tools.declared import DeclaredTool, FixedResult, declaring
from bakeoff.tools.specs import INTEGER, NUMBER, TEXT, tool_spec

_TOOLS = [
    DeclaredTool(**dict(spec))
    for spec in (
        tool_spec("get_weather", "Current weather in a city.", 1, city=TEXT),
        tool_spec("find_order", "An order's details.", 1, number=INTEGER),
        tool_spec(
            "convert", "Converts money. Use ISO currency codes.", 3, amount=NUMBER, source=TEXT, target=TEXT
        ),
        tool_spec("set_alarm", "Sets an alarm, on the 24-hour clock.", 2, hour=INTEGER, minute=INTEGER),
    )
]

_CHOOSING: list[tuple[str, Accepted]] = [
    ("Do I need an umbrella in Lisbon right now?", {"get_weather": {"city": ["Lisbon", "Lisbon, Portugal"]}}),
    ("My alarm clock from Oslo, order 5120, has not come. Where is it?", {"find_order": {"number": [5120]}}),
    ("It is raining, so I will need longer. Wake me at 06:15.", {"set_alarm": {"hour": [6], "minute": [15]}}),
    (
        "I may order a coat for 80 USD. How much is that in EUR?",
        {"convert": {"amount": [80], "source": ["USD"], "target": ["EUR"]}},
    ),
]
_FILLING: list[tuple[str, Accepted]] = [
    ("Set an alarm for a quarter to nine in the evening.", {"set_alarm": {"hour": [20], "minute": [45]}}),
    (
        "How many Japanese yen do I get for twelve and a half British pounds?",
        {"convert": {"amount": [12.5], "source": ["GBP"], "target": ["JPY"]}},
    ),
    ("Look up order 3318. Sorry, I misread it: the last digit is a 6.", {"find_order": {"number": [3316]}}),
    (
        "My train leaves at 07:10. Set an alarm 90 minutes before.",
        {"set_alarm": {"hour": [5], "minute": [40]}},
    ),
]
# The prompt, and the words of which a right answer holds one.
_NO_TOOL = [
    ("Which instrument measures air temperature?", ["thermometer"]),
    ("What is the currency of Japan called?", ["yen"]),
    ("How many minutes are there in two hours?", ["120", "hundred and twenty", "hundred twenty"]),
    ("Lisbon is the capital of which country?", ["Portugal"]),
]
# The prompt, each call with its result, and what a right answer holds.
_Step = tuple[str, dict[str, JsonValue], JsonValue]
_TWO_STEPS: list[tuple[str, _Step, _Step, str]] = [
    (
        "What is the weather in the city that order 204 is going to?",
        ("find_order", {"number": 204}, {"city": "Tartu"}),
        ("get_weather", {"city": "Tartu"}, "sleet"),
        "sleet",
    ),
    (
        "What does order 771 cost in EUR?",
        ("find_order", {"number": 771}, {"price": 640, "currency": "SEK"}),
        ("convert", {"amount": 640, "source": "SEK", "target": "EUR"}, "57.31 EUR"),
        "57.31",
    ),
    (
        "Order 915 was replaced by another order. Who signed for that other one?",
        ("find_order", {"number": 915}, {"replaced_by": 388}),
        ("find_order", {"number": 388}, {"signed_by": "Halvorsen"}),
        "Halvorsen",
    ),
    (
        "Find the city where order 46 is now, and tell me the temperature there.",
        ("find_order", {"number": 46}, {"city": "Windhoek"}),
        ("get_weather", {"city": "Windhoek"}, "31.4 C"),
        "31.4",
    ),
]
_ARITHMETIC = [
    ("A box holds 12 eggs. I buy 3 boxes and break 5 eggs. How many are whole?", 12 * 3 - 5),
    ("What is 47 times 23?", 47 * 23),
    ("A coat costs 240. Its price falls by 15%. What does it cost now?", 240 * 85 // 100),
    ("Ada is 3 times as old as Bo. Together they are 52. How old is Ada?", 52 // 4 * 3),
]
_PERSON: JsonValue = {"const": {"name": "Mira", "age": 34}}
_FORMATS = [
    (
        "Write the word garden in capital letters, and nothing else.",
        CaseCheck(kind="regex", value=r"^\s*GARDEN\s*$"),
    ),
    (
        'Mira is 34. Reply with only a JSON object that has the keys "name" and "age", without a code fence.',
        CaseCheck(kind="json", value=_PERSON),
    ),
    (
        "Sort pear, apple, mango alphabetically. Reply with only the words, joined by semicolons, without spaces.",
        CaseCheck(kind="regex", value=r"^\s*apple;mango;pear\s*$"),
    ),
    (
        "Name three colours, one on each line. Start each line with a dash, and write nothing else.",
        CaseCheck(kind="regex", value=r"^\s*(- ?[A-Za-z]+ *\n){2}- ?[A-Za-z]+\s*$"),
    ),
]


def _holds(*words: str) -> tuple[CaseCheck]:
    return (CaseCheck(kind="contains", value=[*words], any_of=True, ignore_case=True),)


def _with_results(*steps: _Step) -> Iterator[DeclaredTool]:
    for tool in _TOOLS:
        results = [
            FixedResult(arguments=given, result=result) for name, given, result in steps if name == tool.name
        ]
        yield tool.model_copy(update={"results": tuple(results)})


def _one_of_each(at: int) -> Iterator[Case]:
    def named(skill: str, case: Case) -> Case:
        return case.model_copy(update={"id": f"{skill}-{at + 1}", "labels": {"skill": skill}})

    for skill, (prompt, call) in (("choosing", _CHOOSING[at]), ("arguments", _FILLING[at])):
        yield named(skill, call_case("", prompt, _TOOLS, [call]))
    prompt, words = _NO_TOOL[at]
    yield named("no-tool", call_case("", prompt, _TOOLS, []).model_copy(update={"checks": _holds(*words)}))
    prompt, first, second, word = _TWO_STEPS[at]
    tools = declaring([*_with_results(first, second)])
    yield named("two-steps", Case(id="", prompt=prompt, environment=tools, checks=_holds(word)))
    prompt, number = _ARITHMETIC[at]
    yield named(
        "arithmetic", Case(id="", prompt=prompt, expected=str(number), instructions=INSTRUCTIONS["number"])
    )
    prompt, check = _FORMATS[at]
    yield named("format", Case(id="", prompt=prompt, checks=(check,)))


def shootout(selection: Selection) -> Dataset:
    """Every six cases cover all skills. Every other six are reversed, to keep cases with tools together."""
    cases = [case for at in range(4) for case in [*_one_of_each(at)][:: -1 if at % 2 else 1]]
    return Dataset(name="shootout", cases=cases, scorers=("answer", "diagnosis", "bfcl", "process"))
