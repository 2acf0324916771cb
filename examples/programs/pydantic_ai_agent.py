"""An agent in pydantic-ai, written for Anthropic. It needs `pydantic-ai-slim[anthropic]`, in any virtualenv.

bakeoff run --agent 'cmd:.venv/bin/python examples/programs/pydantic_ai_agent.py' --agent react
"""

import sys

from pydantic_ai import Agent

agent = Agent("anthropic:claude-sonnet-4-6", instructions="Use your tools for arithmetic.")


@agent.tool_plain
def multiply(a: float, b: float) -> float:
    """Multiplies two numbers."""
    return a * b


@agent.tool_plain
def add(a: float, b: float) -> float:
    """Adds two numbers. To subtract, make one negative."""
    return a + b


print(agent.run_sync(sys.stdin.read()).output)
