"""The built-in agents."""

from bakeoff.core.registry import Entry


def _agent(name: str, summary: str, *traits: str) -> Entry:
    return Entry(name, summary, f"bakeoff.agents.{name}:AGENT", frozenset(traits))


def _member(name: str, summary: str, *traits: str) -> Entry:
    return Entry(name, summary, f"bakeoff.agents.research_team:{name}", frozenset(traits))


ENTRIES: list[Entry] = [
    _agent("cot", "Reasons step by step in one pass, without tools", "default", "no_tools"),
    _agent("react", "Reasons, and calls tools when it chooses to", "default"),
    _agent("constrained", "Must get its results from tools, or is sent back", "default"),
    _agent("multi_agent", "A planner, an executor with tools, and a verifier", "default"),
    _agent("vote", "Reasons five times over and gives the commonest answer", "no_tools"),
    _agent("reflect", "Drafts an answer, critiques it, and revises it"),
    _agent("debate", "Three debaters answer and read each other, then a judge decides"),
    _agent("single", "One agent with all tools, which summarises its history to make room"),
    _agent("orchestrator", "Plans sub-tasks, has focused workers do them, then verifies"),
    _agent("planner_executor", "Plans, executes and checks one step at a time, over a written memory"),
    _agent("research_team", "A researcher and a critic take turns, then a writer answers"),
    _member("researcher", "The research team's researcher, alone"),
    _member("critic", "The research team's critic, alone", "no_tools"),
    _member("writer", "The research team's writer, alone", "no_tools"),
]
