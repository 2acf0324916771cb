"""Goals, and scripted work on them."""

import json

from bakeoff.agents.orchestrator import PLANNER, VERIFIER, WORKER
from tests.judges import Question, is_judged
from tests.scripted.server import Say

GOAL = """\
Write `double(n)` in `twice.py`.

## Hidden checks

It doubles.

```pycon
>>> from twice import double
>>> double(4321)
8642
```
"""
RUBRIC = """
## Rubric

### Behaviour

- Doubles any number (60)

### Craft

- Has a docstring (40)
"""
RIGHT = "def double(n):\n    return 2 * n\n"
WRONG = "def double(n):\n    return n + 2\n"


def call(name, **arguments):
    return Say(calls=[(name, arguments)])


def write(files):
    return Say(calls=[("write_file", {"path": path, "content": text}) for path, text in files.items()])


def verify(path="twice.py"):
    return Say(
        calls=[
            ("list_directory", {}),
            ("read_file", {"path": path}),
            ("execute_command", {"command": f"python -S {path}"}),
        ]
    )


def plan(*steps):
    """Each step is its task and the ids that it needs."""
    listed = [
        {"id": number, "task": task, "needs": needs, "tools": [], "why": f"Reason {number}."}
        for number, (task, needs) in enumerate(steps, 1)
    ]
    return json.dumps({"subtasks": listed})


def judging(request, doubts=()):
    """Weighs its criteria 3 to 1, and rates the first by the checks and the second as half met."""
    question = Question.of(request)
    fields = question.schema["properties"]
    if "doubts" in fields:
        return json.dumps({"reasoning": "Read.", "clear": not doubts, "checkable": True, "doubts": doubts})
    if "criteria" in fields:
        criteria = [
            {"category": "Behaviour", "criterion": "It works", "points": 30},
            {"category": "Craft", "criterion": "It is tidy", "points": 10},
        ]
        return json.dumps({"reasoning": "Two things matter.", "criteria": criteria})
    works = "FAILED" not in question.material["check results"]
    first = {"reason": "The checks pass." if works else "A check fails.", "rating": 5 if works else 1}
    return json.dumps(
        {"reasoning": "Read.", "criterion_1": first, "criterion_2": {"reason": "Bare.", "rating": 3}}
    )


def contest(request, more=None):
    """`single` does the goal and verifies it. The team's worker gets it wrong, and its verifier looks at nothing."""
    if is_judged(request):
        return judging(request)
    steps = sum(message["role"] == "assistant" for message in request.messages)
    if request.system == PLANNER:
        return plan(("Write the function", []), ("Write a note", [1]))
    if request.system == VERIFIER:
        return "All is well."
    if request.system == WORKER:
        files = (
            {"twice.py": WRONG} if request.messages[1]["content"].endswith("function") else {"note.md": "Hi"}
        )
        return "Written." if steps else write(files)
    return [write({"twice.py": RIGHT} | (more or {})), verify(), "It works."][steps]
