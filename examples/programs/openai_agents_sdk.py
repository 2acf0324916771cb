"""An agent in the OpenAI Agents SDK. It needs `openai-agents`, in any virtualenv.

bakeoff run --agent 'cmd:.venv/bin/python examples/programs/openai_agents_sdk.py' --agent react
"""

import json
import os
import sys
from pathlib import Path

from agents import Agent, Runner, function_tool


@function_tool
def multiply(a: float, b: float) -> float:
    """Multiplies two numbers."""
    return a * b


@function_tool
def add(a: float, b: float) -> float:
    """Adds two numbers. To subtract, make one negative."""
    return a + b


agent = Agent(name="Solver", instructions="Use your tools for arithmetic.", tools=[multiply, add])

# The earlier turns matter only for cases that are conversations.
history = json.loads(Path(file).read_text()) if (file := os.environ.get("BAKEOFF_HISTORY")) else []
print(Runner.run_sync(agent, [*history, {"role": "user", "content": sys.stdin.read()}]).final_output)
