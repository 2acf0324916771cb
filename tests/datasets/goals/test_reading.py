import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.rubric import Rubric
from bakeoff.datasets.load import load
from bakeoff.engine.config.experiment_file import read_experiment_file
from bakeoff.scoring.goals.findings import findings
from bakeoff.tools.workspace import records
from bakeoff.tools.workspace.records import Evidence, File, Goal
from tests.scoring.goals.working import GOAL, RUBRIC


@pytest.fixture
def read(tmp_path):
    def reading(text, encoding="utf-8"):
        (tmp_path / "goal.md").write_bytes(text.encode(encoding))
        return load(Selection(datasets=("goal.md",))).cases[0]

    return reading


def test_the_agent_is_told_the_goal_and_the_order_but_no_check_and_no_rubric(read):
    case = read(f"---\ndifficulty: easy\n---\n{GOAL}{RUBRIC}\n## Notes\n\nKeep it short.\n")
    assert case.prompt == "Write `double(n)` in `twice.py`.\n\n## Notes\n\nKeep it short."
    assert "list the workspace" in case.text(case)
    goal = Goal.of(case)
    assert (goal.files, goal.keywords, case.labels) == (("twice.py",), ("double",), {"difficulty": "easy"})
    assert [(step.source, step.output) for step in goal.checks[0].steps][1] == ("double(4321)", "8642\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_goal_as_windows_saves_it_reads_like_a_clean_one(read, encoding):
    text = f"---\nlevel: 1\n---\nFor the café. {GOAL}{RUBRIC}"
    assert read(text.replace("\n", "\r\n"), encoding) == read(text)


@pytest.mark.parametrize("heading", ["# HIDDEN TESTS:", "### 3. Hidden check (secret)", "Hidden checks\n---"])
def test_the_heading_of_the_checks_may_be_written_in_many_ways(read, heading):
    assert "8642" not in read(GOAL.replace("## Hidden checks", heading)).prompt


def test_the_same_words_with_other_checks_are_another_task(read):
    assert read(GOAL).key != read(GOAL.replace("8642", "8643")).key


@pytest.mark.parametrize(
    ("text", "files", "tests"),
    [
        ("Build a calculator module with tests.", [], True),
        ("Create calc.py and tests/test_calc.py.", ["calc.py", "tests/test_calc.py"], True),
        ("Make:\n\n- `app.py`: the server\n- `config.json`: its settings", ["app.py", "config.json"], False),
        ("Write report.py, which reads sales.csv and writes out.md.", ["report.py"], False),
        ("Write a Node.js script, index.js. Do not add a setup.py, and write no tests.", ["index.js"], False),
        ("Name it as you like, e.g. tool.py. See https://example.org/a.html", [], False),
        ("Write main.py or app.py.", [], False),
        ("It is run as `python lint.py sample.py`. It stores its state in state.json.", ["lint.py"], False),
        ("Do not create:\n\n- setup.py\n\nWrite a function that tests primes.", [], False),
        ("Write `clean.py`, a linter that checks setup.py for missing fields.", ["clean.py"], False),
        ("Write `clean.py`, a linter for setup.py. It checks main.py too.", ["clean.py"], False),
        ("Write `clean.py`, which checks:\n\n- setup.py", ["clean.py"], False),
        ("Write `gen.py` that prints a page called index.html to standard output.", ["gen.py"], False),
        ("Write `get.py` to fetch a page and save it as page.html.", ["get.py"], False),
        ("Write `grade.py`, which averages the marks of quizzes and tests.", ["grade.py"], False),
        ("Write `grade.py`, which lists pupils with failed tests.", ["grade.py"], False),
        ("Write `slug(title)` in `slugs.py`. Test it with pytest.", ["slugs.py"], True),
        ("Write `calc.py` to add numbers. Unit tests are required.", ["calc.py"], True),
        ("Write `calc.py`. No unit tests are required. Add tests if you like.", ["calc.py"], False),
        ("Write `calc.py`, which can add or subtract two numbers, with pytest tests.", ["calc.py"], True),
        ("Write `calc.py` and tests.", ["calc.py"], True),
        ("Create a web page `i.html`, with `s.css` and `c.json`.", ["i.html", "s.css", "c.json"], False),
        ("Write a haiku about autumn and save it as haiku.txt", ["haiku.txt"], False),
        ("Your task is to write calc.py. Make sure to include tests.", ["calc.py"], True),
        ("You must create calc.py. You should not add setup.py.", ["calc.py"], False),
        ("Write a summary of sales.csv.", [], False),
        (
            "Write `s.py`, which reads numbers from standard input, and `test_s.py`.",
            ["s.py", "test_s.py"],
            True,
        ),
    ],
)
def test_only_files_that_the_prose_surely_asks_for_are_expected(read, text, files, tests):
    goal = Goal.of(read(text))
    assert (list(goal.files), goal.wants_tests) == (files, tests)


@pytest.mark.parametrize(
    "rubric",
    [
        "### Behaviour (75 points)\n- Works (75)\n### Craft\n- Tidy (25 points)",
        "**Behaviour**\n\n1. 3: Works\n\nCraft:\n\n1. Tidy - 1 pt",
        "| Category | Criterion | Points |\n|-|-|-|\n| Behaviour | Works | 7,5 |\n| Craft | Tidy | 2.5 |",
        "- Behaviour\n  - Works: 75%\n- Craft\n  - Tidy: 25%",
        "- Behaviour (75)\n  - Works (75)\n- Craft (25)\n  - Tidy (25)\n- Total: 100",
    ],
)
def test_a_rubric_is_scaled_to_100_points_however_it_is_written(read, rubric):
    items = Rubric.of(read(f"Do it.\n\n## Rubric\n\n{rubric}")).items
    assert [(each.category, each.text, each.points) for each in items] == [
        ("Behaviour", "Works", 75),
        ("Craft", "Tidy", 25),
    ]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "has no goal"),
        ("## Hidden checks\n```\n$ ls\na\n```", "has no goal"),
        ("Do.\n## Hidden checks\n```python\ndef test_it(): ...\n```", "line 3: a hidden check is a session"),
        ("Do.\n## Hidden checks\n```\n$ python a.py\n```", "line 3: this check expects no output"),
        ("Do.\n## Hidden checks\n```\n>>> f()\n...\n```", "expects no output"),
        ("Do.\n## Hidden checks\n```\n>>> 1\n1\n>>> f(\n2\n```", "line 6: this is not Python"),
        ("Do.\n## Hidden checks\n```\n>>>f()\n2\n```", "lacks blank"),
        ("Do.\n## Hidden checks\nIt works.", "line 2: this section has no code block"),
        ("Do.\n## Hidden checks\n```\n$ ls\na\n", "line 3: this code block is never closed"),
        ("Do.\n\n**Hidden checks**\n```\n$ ls\na\n```", "line 3: this would be shown to the agent"),
        ("Do.\n```\nsample\n## Hidden checks\n```console\n$ ls\na\n```", "line 4: this would be shown"),
        ("Do.\n## Hiden checks\n```\n$ ls\na\n```", "line 2: this would be shown"),
        (f"{GOAL}## Another\n```\n$ ls\na\n```", "line 13: this looks like a check"),
        ("Do.\n## Expected files\n- `../a.py`", "line 3: '../a.py' is not a file in the workspace"),
        ("Do.\n## Expected files\n- a module", "is not a file"),
        ("Do.\n## Starting files\n```\nx\n```", "has no name"),
        ("Do.\n## Starting files\n`a`\n```\nx\n```\n`a/b`\n```\nx\n```", "clashes"),
        ("Do.\n## Rubric\n- Runs in O(1)", "line 3: this criterion has no points"),
        ("---\nfiles: [a.py]\n---\nDo.", "are labels"),
        ("Do.\n## Hidden checks\n" + "```\n$ ls\na\n```\n" * 101, "may have 100 checks"),
        ("a.py " * 21_000, "more than 100,000 characters"),
        ("- a\n" * 21_000, "more than 20,000 lines"),
        ("x" * (1 << 21), "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_goal_that_cannot_be_trusted_is_refused_with_the_reason(read, text, told):
    with pytest.raises(UserError) as refusal:
        read(text)
    assert told in str(refusal.value)


def test_a_folder_named_goals_is_not_mistaken_for_the_bundled_ones(tmp_path):
    (tmp_path / "goals").mkdir()
    for name in ("b.md", "a.MD", "README.md", "notes.txt"):
        (tmp_path / "goals" / name).write_text(GOAL)
    (config := tmp_path.relative_to(tmp_path) / "experiment.toml").write_text('datasets = "./goals"')
    assert [case.id for case in load(Selection(**read_experiment_file(config))).cases] == ["a", "b"]
    assert "./goals" in load(Selection(datasets=("goals",))).remarks[0]


def test_any_markdown_is_read_or_refused_and_no_check_reaches_the_prompt(read):
    headings = ["# A", "## Rubric", "### B", "## Starting files", "## Expected files", "---"]
    pieces = [
        *headings,
        "```",
        "- a.py (3)",
        "  - b",
        "| a | 1 |",
        "|-|-|",
        ">>> f(",
        "$ ls",
        "",
        "> q",
        "é\x1b",
    ]

    @given(st.lists(st.sampled_from(pieces), max_size=8), st.lists(st.sampled_from(pieces), max_size=4))
    def holds(before, after):
        try:
            case = read("\n".join(["Do it.", *before, "", GOAL, *after]))
        except UserError:
            return
        assert "8642" not in case.prompt

    holds()


@pytest.mark.parametrize(
    ("text", "others", "passed"),
    [
        ("Build a calculator module with tests.", [], False),
        ("Build a calculator module with tests.", ["README.md", "conftest.py"], False),
        ("Build a calculator module with tests.", ["calc/__init__.py"], True),
        ("Write tests for the json module.", [], True),
    ],
)
def test_tests_alone_are_the_work_only_where_nothing_else_is_asked_for(read, text, others, passed):
    files = [File(path=path, size=1, text="x") for path in ("test_a.py", *others)]
    evidence = Evidence(sandbox="none", files=files, tests=records.Tests(passed=1))
    assert [each.passed for each in findings(Goal.of(read(text)), evidence)] == [passed]
