"""A single question, typed by the user."""

from bakeoff.core.case import Case, Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.files.table import Row, Table
from bakeoff.datasets.tabular import to_dataset
from bakeoff.datasets.wording import OPEN_INSTRUCTIONS


def question(prompt: str, expected: str | None) -> Dataset:
    """Its answer is read as that of a file's row is. Whatever it asks, the calculator is at hand."""
    if not prompt.strip():
        raise UserError("The question is empty. Type one.")
    case = Case(id="1", prompt=prompt.strip(), answer_type="text", instructions=OPEN_INSTRUCTIONS)
    if expected and expected.strip():
        table = Table("The question", ["prompt", "answer"], [Row(1, {"prompt": prompt, "answer": expected})])
        (case,) = to_dataset("question", table, Selection()).cases
    return Dataset(name="question", cases=[case.model_copy(update={"environment": {"calculator": {}}})])
