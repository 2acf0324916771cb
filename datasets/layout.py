"""What each column of a table is used for."""

import re
from dataclasses import dataclass, field
from typing import get_args

from bakeoff.core.case import AnswerType
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.checks import check_columns
from bakeoff.datasets.choices import are_options, choice_columns, wrong_columns
from bakeoff.datasets.fields import NO_ANSWER, Field, Template, columns_in, filled_in, template_of, with_role
from bakeoff.datasets.files.table import Table, cell_texts, quoted
from bakeoff.datasets.names import is_for, plain, role_of
from bakeoff.datasets.tools import tools_column

# Other datasets use these names for other things, so the values must fit too.
_SETTINGS = {"answertype": "|".join(get_args(AnswerType)), "steps": r"[1-9][0-9]{0,3}", "tolerance": ".*"}
_ANY_ID = re.compile(r"^[^.]*(?:[ _-](?i:id)|[a-z]I[dD])$")


@dataclass
class Layout:
    prompt: list[Template] = field(default_factory=list)
    """The parts of the prompt, joined in this order."""
    answer: Template = ()
    id: str | None = None
    choices: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    """Columns of wrong answers, which become options together with the right one."""
    calls: str | None = None
    tools: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    """The column for `answertype`, `steps` and `tolerance`."""
    labels: list[str] = field(default_factory=list)
    """The columns that have no other use."""

    def take(self, columns: list[str]) -> list[str]:
        """Marks these columns as used, so that they do not become labels, and returns them."""
        self.labels = [column for column in self.labels if column not in columns]
        return columns


def layout_of(table: Table, selection: Selection) -> Layout:
    layout = Layout(labels=list(table.columns))
    if selection.prompt_field:
        layout.prompt = [template_of(selection.prompt_field, "--prompt-field", table)]
        layout.take(columns_in(layout.prompt[0]))
    unanswered = selection.answer_field == NO_ANSWER and NO_ANSWER not in table.columns
    if selection.answer_field and not unanswered:
        layout.answer = template_of(selection.answer_field, "--answer-field", table)
        layout.take(columns_in(layout.answer))
    numbered = selection.id_field == NO_ANSWER and NO_ANSWER not in table.columns
    if selection.id_field and not numbered:
        if len(named := template_of(selection.id_field, "--id-field", table)) > 1:
            raise UserError("--id-field takes one column, not a template. Name it alone.")
        layout.id = layout.take(columns_in(named))[0]
    if table.headerless:
        _by_shape(table, layout)
    layout.prompt = layout.prompt or _prompt(table, layout)
    layout.choices = layout.choices or layout.take(choice_columns(table, layout.labels))
    layout.calls = _calls(table, layout)
    layout.tools = layout.take(tools_column(table, layout.labels))
    layout.checks = layout.take(check_columns(table, layout.labels))
    layout.id = layout.id or (None if numbered else _id(table, layout))
    for column in layout.labels:
        pattern = _SETTINGS.get(plain(column))
        if pattern and all(re.fullmatch(pattern, text.lower()) for text in table.texts(column) if text):
            layout.settings[plain(column)] = layout.take([column])[0]
    if not layout.answer and not unanswered:
        layout.answer = _answer(table, layout)
    doubtful = layout.choices and layout.answer and not table.headerless
    if doubtful and not are_options(table, layout.choices, cell_texts(filled_in(layout.answer, table))):
        layout.labels, layout.choices = layout.labels + layout.choices, []
    if len(layout.answer) == 1 and not layout.choices:
        layout.wrong = layout.take(wrong_columns(layout.labels))
    return layout


def _prompt(table: Table, layout: Layout) -> list[Template]:
    # A system such as "billing", or a story such as "US-14", is a label.
    context = [
        column
        for column in layout.labels
        if is_for(column, "context")
        and (plain(column) not in ("system", "story") or any(" " in text for text in table.texts(column)))
    ]
    main = with_role(table, "prompt", layout.labels)
    if len(main) > 1:
        both = " ".join(f"{{{column}}}" for column in main)
        raise UserError(
            f"{table.source}: each of {quoted(main)} could be the prompt. Name one with --prompt-field, "
            f"or join them: --prompt-field '{both}'."
        )
    if not main and not any(plain(column).startswith("instruction") for column in context):
        raise UserError(
            f"{table.source}: no column is named like a prompt, such as 'question' or 'prompt'. It has "
            f"{quoted(table.columns)}. Name it with --prompt-field, by number if there is no header row."
        )
    return [(Field(column),) for column in layout.take(context + main)]


def _answer(table: Table, layout: Layout) -> Template:
    found = with_role(table, "answer", layout.labels) or [
        name for name in layout.labels if name in ("a", "A")
    ]
    if len(found) > 1:
        raise UserError(
            f"{table.source}: each of {quoted(found)} could be the answer. Name one with --answer-field."
        )
    if not found and layout.labels and not layout.calls and not layout.checks:
        raise UserError(
            f"{table.source}: no column is named like an answer, such as 'answer' or 'expected'. It has "
            f"{quoted(table.columns)}. Name it with --answer-field, or say --answer-field {NO_ANSWER}."
        )
    return tuple(map(Field, layout.take(found)))


def _calls(table: Table, layout: Layout) -> str | None:
    for column in layout.labels:
        outer, dot, _ = column.partition(".")
        if dot and is_for(outer, "calls"):
            raise UserError(f"{table.source}: '{outer}' must be a list, even of one call. Put it in [ ].")
    found = with_role(table, "calls", layout.labels)
    if len(found) > 1:
        raise UserError(f"{table.source}: each of {quoted(found)} could be the reference calls. Keep one.")
    return layout.take(found)[0] if found else None


def _id(table: Table, layout: Layout) -> str | None:
    for column in with_role(table, "id", layout.labels):
        # A task_id or a question_id may well be shared by several cases. Then it is a label.
        if role_of(column) == ("id", 0) or len(set(table.texts(column))) == len(table.rows):
            return layout.take([column])[0]
    # `Ticket ID` names the case if it is the only such column, or the first of all. It stays a label too.
    named = [column for column in layout.labels if _ANY_ID.search(column)]
    if named and (len(named) == 1 or named[0] == table.columns[0]):
        ids = set(table.texts(named[0])) - {""}
        return named[0] if len(ids) == len(table.rows) else None
    return None


def _by_shape(table: Table, layout: Layout) -> None:
    """Without a header, only two layouts are accepted: prompt and answer, or prompt, options and letter."""
    free = layout.labels
    if not layout.prompt and not layout.answer and len(free) > 1:
        first, last = table.texts(free[0]), table.texts(free[-1])
        letters = set("ABCDEFGHIJ"[: len(free) - 2])
        if len(free) > 3 and letters.issuperset(last):
            layout.choices = layout.take(free[1:-1])
        asks = [sum(text.endswith(("?", "？")) for text in texts) for texts in (first, last)]
        longer = sum(map(len, first)) > sum(map(len, last))
        if len(layout.labels) == 2 and (asks[0] > asks[1] or (not asks[1] and longer)):
            layout.prompt = [(Field(layout.take([free[0]])[0]),)]
    if not layout.prompt:
        raise UserError(
            f"{table.source} has no header row, so it is not clear what each column holds. Add a row of names "
            "such as 'question' and 'answer', or give numbers: --prompt-field 1 --answer-field 2."
        )
    if not layout.answer and len(layout.labels) == 1:
        layout.answer = (Field(layout.take(layout.labels)[0]),)
