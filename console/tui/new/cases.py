"""The Dataset panel, and the preview of the chosen dataset's cases."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial

from bakeoff.console.tui.background import in_thread
from bakeoff.console.tui.dialogs import Ask, FileDialog, required
from bakeoff.console.tui.new.panel import Item, Panel, dialog_item
from bakeoff.console.tui.styling import FAINT, GOOD, MUTED, WARN, Part, dotted, styled
from bakeoff.console.tui.widgets.blocks import Block, Text, fact
from bakeoff.core.answers.kinds import how_compared
from bakeoff.core.case import Case, Dataset, is_warning
from bakeoff.core.experiment import Experiment
from bakeoff.core.registry import Entry, entries
from bakeoff.core.score import score_words
from bakeoff.core.text import one_line, plural, short_name
from bakeoff.engine.config.settings import validated

_CASES_SHOWN = 40
# Reset on choosing another dataset, which the previous one's settings would misread.
_DATASET_DEFAULTS: dict[str, object] = {"labels": {}, "case_ids": ()}
_DATASET_DEFAULTS |= dict.fromkeys(
    ("cluster_by", "question", "expected", "prompt_field", "answer_field", "id_field", "encoding", "primary")
)


class Datasets(Panel):
    heading = "Dataset"
    known: Mapping[str, Entry] = {}
    _asked = ("", "")
    """The last one-off question, and its answer."""
    _files: tuple[tuple[str, ...], ...] = ()

    async def discover(self) -> None:
        self.known = await in_thread(lambda: entries("dataset"))
        self.fill()
        self._go_to_chosen()
        self.page.settings.fill()

    def _go_to_chosen(self) -> None:
        listed = [*((name,) for name in self.known), *self._files]
        if self.experiment.datasets in listed:
            self.move_to(listed.index(self.experiment.datasets))

    @property
    def is_file(self) -> bool:
        return bool(self.known) and any(name not in self.known for name in self.experiment.datasets)

    def summary(self) -> str:
        return "question" if self.experiment.question is not None else _name(self.experiment.datasets)

    def items(self) -> Iterator[Item]:
        if not self.known:
            return
        chosen, question = self.experiment.datasets, self.experiment.question
        listed: dict[tuple[str, ...], str] = {(name,): entry.summary for name, entry in self.known.items()}
        self._files = tuple(dict.fromkeys(each for each in (*self._files, chosen) if each not in listed))
        for names, summary in (listed | {each: ", ".join(each) for each in self._files}).items():
            selected = names == chosen and question is None
            yield Item(
                styled(_dot(selected), " ", _name(names)), (summary, MUTED), partial(self._choose, *names)
            )
        if question is not None:
            yield Item(styled(_dot(True), " question"), (one_line(question, 200), MUTED), self.ask)
        yield dialog_item("Open a file…", "CSV, JSON, YAML, xlsx", self.open_file)
        yield dialog_item("Ask a question…", "and race the agents on it", self.ask)

    def _choose(self, *names: str) -> None:
        if names != self.experiment.datasets or self.experiment.question is not None:
            self.page.change(datasets=names, **_DATASET_DEFAULTS)

    def open_file(self) -> None:
        def choose(name: str) -> None:
            self._choose(name)
            self._go_to_chosen()
            self.focus()

        self.app.push_screen(
            FileDialog("Open a dataset", "Choose a file, or type its path or hf:NAME.", choose)
        )

    def ask(self) -> None:
        """Races the agents on one question. The set-up on the screen stays as it is."""

        def ask_answer(question: str) -> None:
            hint = "Optional: the agents' answers are scored against it. Enter starts the race."
            same = answer if question == last else ""
            self.app.push_screen(Ask("Expected answer", hint, str, partial(race, question), same))

        def race(question: str, expected: str) -> None:
            self._asked = question, expected
            self.page.start(partial(_on_question, question=question, expected=expected or None))

        last, answer = (
            self._asked
            if any(self._asked)
            else (self.experiment.question or "", self.experiment.expected or "")
        )
        hint = "The marked agents race on this one question. Your dataset stays chosen."
        self.app.push_screen(Ask("Ask a question", hint, required("a question"), ask_answer, last))


def _on_question(experiment: Experiment, question: str, expected: str | None) -> Experiment:
    """The experiment on this question alone, without the settings that only suit its dataset."""
    dropped = {
        *_DATASET_DEFAULTS,
        "datasets",
        "sample",
        "max_cases",
        "until_decided",
        "knockout",
        "budget",
        "tag",
    }
    kept = experiment.model_dump(exclude_unset=True, exclude=dropped)
    named = {ref.rpartition(":")[2] for ref in experiment.scorers}
    kept["scorer_settings"] = {
        name: each for name, each in experiment.scorer_settings.items() if name in named
    }
    return validated(kept | {"question": question, "expected": expected})


def _name(datasets: tuple[str, ...]) -> str:
    return one_line(" + ".join(each.rstrip("/").rpartition("/")[2] for each in datasets), 28)


def _dot(selected: bool) -> Part:
    return ("●", GOOD) if selected else ("○", FAINT)


def preview(dataset: Dataset) -> list[Block]:
    cases = dataset.cases
    kinds = Counter(case.answer_type for case in cases if case.expected is not None)
    answers = [f"{number:,} {kind}" for kind, number in kinds.most_common()]
    tools = dict.fromkeys(name for case in cases for name in case.environment)
    blocks: list[Block] = [Text(dotted((dataset.name, "bold"), plural(len(cases), "case")))]
    # A small terminal shows only the first few lines, so the warnings lead.
    remarks = sorted(dataset.remarks, key=is_warning, reverse=True)
    blocks += [Text((remark, WARN if is_warning(remark) else MUTED)) for remark in remarks]
    checked = any(turn.checks for case in cases for turn in case.turns) and dataset.primary == "correct"
    how = "by the cases' checks" if checked and not answers else f"as {score_words(dataset.primary)}"
    blocks.append(fact("answers", dotted(*answers) or "none", (f"  scored {how}", MUTED)))
    blocks += [fact("", (sentence, MUTED)) for sentence in how_compared(cases)]
    blocks += [fact("tools", ", ".join(tools))] * bool(tools)
    for label in list(dict.fromkeys(name for case in cases for name in case.labels))[:8]:
        values = Counter(case.labels[label] for case in cases if label in case.labels)
        common = (
            styled(one_line(value, 24), (f" {number:,}", MUTED)) for value, number in values.most_common(4)
        )
        blocks.append(fact(label, dotted(*common, (f"{len(values) - 4:,} more" * (len(values) > 4), FAINT))))
    blocks += [block for case in cases[:_CASES_SHOWN] for block in _case(case)]
    if len(cases) > _CASES_SHOWN:
        blocks += [Text(), Text((f"and {len(cases) - _CASES_SHOWN:,} more", FAINT))]
    return blocks


def _case(case: Case) -> Iterator[Block]:
    yield Text()
    for turn in case.turns:
        calls = ", ".join(call.name for call in turn.calls or ())
        expected = (
            styled((f"  → {one_line(' or '.join(turn.references), 80)}", GOOD))
            if turn.expected is not None
            else ""
        )
        lead = short_name(case.id, 14) if turn is case else " " * len(short_name(case.id, 14))
        tools = (f"  ⚙ {calls}" if calls else "", MUTED)
        yield Text(one_line(turn.prompt, 400), expected, tools, lead=(f"{lead}  ", FAINT))
        yield from (Text((f"→ {check}", GOOD), lead=(" " * (len(lead) + 2), FAINT)) for check in turn.checks)
