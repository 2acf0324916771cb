"""What a process of its own adds to a trial: the same agent named by its file, and handed over as an object."""

import contextlib
import importlib
import statistics
import sys
import time
from itertools import pairwise

import bakeoff
from benchmarks.measuring import report, serving, workplace

TRIALS, ROUNDS = 100, 3
AGENTS = """
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

async def function(prompt):
    return "42"

def graph(model, tools):
    async def think(state):
        return {"messages": [await model.bind_tools(tools).ainvoke(state["messages"])]}

    built = StateGraph(MessagesState)
    built.add_node("think", think)
    built.add_node("tools", ToolNode(tools))
    built.add_edge(START, "think")
    built.add_conditional_edges("think", tools_condition)
    built.add_edge("tools", "think")
    return built.compile()
"""


def milliseconds_per_trial(agent: object) -> float:
    """The median time from the end of one trial to the end of the next, one at a time."""
    ends = []

    def note(progress: bakeoff.Progress) -> None:
        assert progress.scores["correct"].value == 1, progress.trial.problem
        ends.append(time.perf_counter())

    task = {"question": "What is 6 times 7?", "expected": "42", "models": "ollama:scripted:1b"}
    bakeoff.run_sync(agents=[agent], repeats=TRIALS, concurrency=1, progress=note, **task)
    return 1000 * statistics.median(after - before for before, after in pairwise(ends))


if __name__ == "__main__":
    with workplace() as folder, serving(), contextlib.chdir(folder):
        (folder / "mine.py").write_text(AGENTS)
        sys.path.append(str(folder))
        for name in ("function", "graph"):
            forms = (getattr(importlib.import_module("mine"), name), f"mine.py:{name}")
            rounds = [[milliseconds_per_trial(form) for form in forms] for _ in range(ROUNDS)]
            inside, outside = map(statistics.median, zip(*rounds, strict=True))
            found = f"{outside - inside:.1f} ms ({inside:.1f} in bakeoff's process, {outside:.1f} in its own)"
            report(f"Added to a trial of a {name}", found, "25 ms", outside - inside <= 25)
