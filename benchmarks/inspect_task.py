"""The throughput benchmark's work as an Inspect AI task. Run by the peers' own Python."""

import os
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool


@tool
def calculator():
    async def execute(expression: str) -> str:
        """Multiplies two numbers.

        Args:
            expression: The product to work out.
        """
        left, right = expression.split("*")
        return str(int(left) * int(right))

    return execute


cases, concurrency = sys.argv[1], int(sys.argv[2])
os.environ |= {"LOCAL_BASE_URL": os.environ["OPENAI_BASE_URL"], "LOCAL_API_KEY": "none"}
task = Task(
    json_dataset(cases, FieldSpec(input="question", target="answer")),
    solver=[use_tools(calculator()), generate()],
    scorer=match(numeric=True),
)
[log] = eval(
    task,
    model="openai-api/local/scripted:1b",
    model_args={"stream": True},
    max_connections=concurrency,
    display="none",
    log_dir="logs",
)
assert log.results.scores[0].metrics["accuracy"].value == 1
