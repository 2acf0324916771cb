"""Turns promptfoo's tests, from its YAML or from a table with `__expected` columns, into ordinary rows."""

import glob
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from bakeoff.core.decoding import read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.core.text import one_line
from bakeoff.datasets.fields import known_names
from bakeoff.datasets.files.read import as_table, read_file
from bakeoff.datasets.files.records import table_of
from bakeoff.datasets.files.table import Document, Row, Table, cell_text, check_size
from bakeoff.datasets.messages import is_chat, with_lists_read
from bakeoff.datasets.names import is_for, plain

# promptfoo takes a cell that starts with any other word for the text that the reply must equal.
_TYPES = (
    "equals i?contains(?:-[a-z]+)? starts-with regex is-[a-z-]+ llm-rubric grade javascript python ruby fn eval "
    "similar(?::[a-z]+)? answer-relevance classifier context-[a-z]+ cost latency levenshtein perplexity(?:-score)? "
    "rouge-[nls] bleu gleu meteor webhook moderation factuality g-eval pi model-graded-[a-z]+ select-best "
    "guardrails finish-reason word-count tool-call-f1 (?:trace|trajectory|search|conversation|skill)[-:][a-z-]+"
)
_TYPED = re.compile(rf"((?:not-)?(?:{_TYPES.replace(' ', '|')}))(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)
_EXPECTED = re.compile(r"expected\d*")
_VARIABLE = re.compile(r"\{\{ *([\w.]+) *\}\}|\{\{.*?\}\}|\{%.*?%\}")
_CHANGES_THE_RESULT = (
    "transform",
    "transformVars",
    "postprocess",
    "threshold",
    "providerOutput",
    "assertScoringFunction",
    "storeOutputAs",
    "rubricPrompt",
    "scenarios",
    "extensions",
)
_DATA = (".txt", ".md", ".csv", ".json", ".jsonl", ".yaml", ".yml", ".xlsx")

Test = dict[str, Any]


def is_promptfoo(content: Document | Table) -> bool:
    if isinstance(content, Table):
        columns = [name for name in content.columns if _EXPECTED.fullmatch(plain(name))]
        own = [name for name in columns if name.startswith("__")]
        cells = [text for name in own or columns for text in content.texts(name) if text]
        if not own:  # a header that was retyped; but one answer such as "cost: 5" proves nothing
            return sum(":" in text and bool(_typed(text)) for text in cells) * 2 > len(cells)
        # A lone column of plain values is read as reference answers, which allow for other wording.
        return len(own) > 1 or any(_typed(text) or text.startswith("file://") for text in cells)
    value = content.value if isinstance(content, Document) else None
    if isinstance(value, dict) and value.keys() & {"tests", "scenarios"}:
        if value.keys() & {"prompts", "providers", "defaultTest"}:
            return True
        value = value.get("tests")
    tests = value if isinstance(value, list) else [value]
    return any(isinstance(test, dict) and "assert" in test and "vars" in test for test in tests[:1000])


def from_promptfoo(content: Document | Table, selection: Selection) -> Table:
    value = content.value if isinstance(content, Document) else None
    config = value if isinstance(value, dict) and value.keys() & {"tests", "scenarios"} else {}
    reader = _Reader(config, Path(content.source).parent, selection)
    table = Table(content.source, [], [], content.unit if isinstance(content, Table) else "test")
    try:
        _refuse_unsupported(config)
        prompts = [] if selection.prompt_field else reader.prompts()
        defaults = _mapping(reader.resolved(config.get("defaultTest")), "defaultTest")
        tests = list(reader.tests(content if isinstance(content, Table) else config.get("tests", value)))
    except ValueError as error:
        raise UserError(f"{content.source}: {error}") from None
    numbers = [row.number for row in content.rows] if isinstance(content, Table) else range(1, len(tests) + 1)
    records: list[tuple[int, Test]] = []
    for number, test in zip(numbers, tests, strict=True):
        try:
            records += [(number, record) for record in reader.records(test, defaults, prompts[:1])]
        except ValueError as error:
            raise table.fault(Row(number, {}), str(error)) from None
        check_size(content.source, len(records))
    remarks = [*content.remarks, "Read as promptfoo's tests: a case is correct if all its assertions hold."]
    if len(prompts) > 1:
        remarks.append(
            f"Warning: only the first of the file's {len(prompts)} prompts is used. "
            "Write another with --prompt-field, as in 'Translate: {input}'."
        )
    table = table_of(content.source, records, table.unit, remarks)
    # Rows with one number would be taken for the turns of one case.
    if len(records) > len(tests):
        table = replace(table, unit="case", rows=[Row(n, row.cells) for n, row in enumerate(table.rows, 1)])
    return replace(table, variables=[name for name in table.columns if name in reader.variables])


class _Reader:
    """Its methods raise ValueError, to which the caller adds the place."""

    def __init__(self, config: Test, folder: Path, selection: Selection) -> None:
        self.config, self.folder, self.selection = config, folder, selection
        self.variables: set[str] = set()

    def prompts(self) -> list[Any]:
        """Each is a text or a list of messages."""
        found: list[Any] = []
        for prompt in _listed(self.config.get("prompts")):
            if isinstance(prompt, dict):
                prompt = prompt.get("raw") or prompt.get("id") or next(iter(prompt), "")
            text = cell_text(prompt)
            if not (text.startswith("file://") or re.fullmatch(r"\S+\.\w{1,5}(?::\w+)?", text)):
                found.append(text)
            elif text.endswith((".txt", ".md")):
                found += [part for path in self._paths(text) for part in read_text(path).split("\n---\n")]
            elif text.endswith((".json", ".yaml", ".yml")) and is_chat(messages := self._messages(text)):
                found.append(messages)
            elif not found:
                raise ValueError(
                    f"the prompt {text} is no text or list of messages. Write it with --prompt-field."
                )
            else:
                found.append(text)  # only the first prompt is used
        return with_lists_read(
            [one.strip() if isinstance(one, str) else one for one in found if cell_text(one)]
        )

    def _messages(self, name: str) -> Any:
        try:
            return self.resolved(name)
        except UserError:
            return None  # template code among the messages makes the file unreadable

    def tests(self, given: Any, depth: int = 0) -> Iterator[Any]:
        if isinstance(given, Table):
            yield from (_test_in(row) for row in given.rows)
            return
        for test in _listed(given):
            if not isinstance(test, str):
                yield test
            elif depth:
                raise ValueError(
                    f"a file of tests names another, {one_line(test)}. List it in the first file."
                )
            else:
                known = known_names(self.selection)
                for path in self._paths(test):
                    content = read_file(path, known, encoding=self.selection.encoding)
                    inner = content.value if isinstance(content, Document) else as_table(content, known)
                    yield from self.tests(inner, 1)

    def records(self, test: Any, defaults: Test, prompts: list[Any]) -> Iterator[Test]:
        test = _mapping(test, "a test")
        options, variables, labels = (
            _mapping(self.resolved(defaults.get(name)), name) | _mapping(self.resolved(test.get(name)), name)
            for name in ("options", "vars", "metadata")
        )
        for part in (defaults, test, options):
            _refuse_unsupported(part)
        inherited = [] if options.get("disableDefaultAsserts") else _listed(defaults.get("assert"))
        labels |= {"description": test["description"]} if test.get("description") else {}
        for values in self._combinations(variables, expand=not options.get("disableVarExpansion")):
            before, after = (str(options.get(name) or "") for name in ("prefix", "suffix"))
            if prompts and isinstance(prompts[0], str):
                record: Test = {"prompt": before + _filled(prompts[0], values) + after}
            elif before or after:
                raise ValueError("a prefix or suffix needs a prompt of text. Put it in --prompt-field.")
            elif prompts:
                record = {"prompt": _filled(prompts[0], values)}
            else:
                # A variable such as `answer` is there for the assertions, and is no reference of its own.
                own = bool(self.selection.answer_field)
                record = {name: value for name, value in values.items() if own or not is_for(name, "answer")}
                self.variables.update(record)
            record["labels"] = {name: value for name, value in values.items() if name not in record} | labels
            yield record | {
                "checks": list(self._assertions([*inherited, *_listed(test.get("assert"))], values))
            }

    def _combinations(self, variables: Test, expand: bool) -> Iterator[Test]:
        """As in promptfoo, a variable that lists texts gives a case for each."""
        choices = [
            value if expand and isinstance(value, list) and value and isinstance(value[0], str) else [value]
            for value in variables.values()
        ]
        check_size("A test with its lists of values", math.prod(map(len, choices)))
        for values in itertools.product(*choices):
            given = dict(zip(variables, values, strict=True))
            # A variable may use the others. Any other braces in it are part of its text.
            yield {name: _filled(self._text_in(value), given, strict=False) for name, value in given.items()}

    def _assertions(self, assertions: list[Any], values: Test, depth: int = 0) -> Iterator[Test]:
        for given in assertions:
            assertion = _mapping(self.resolved(given), "an assertion")
            if assertion.get("type") == "assert-set" and not depth:
                _refuse_unsupported(assertion)
                yield from self._assertions(_listed(assertion.get("assert")), values, 1)
            elif assertion.get("weight") != 0:  # promptfoo passes an assertion without weight
                value = assertion.get("value")
                if str(assertion.get("type")).removeprefix("not-") not in ("javascript", "python", "ruby"):
                    value = _filled(self._text_in(value), values)
                yield {"type": "", **assertion, "value": value}

    def resolved(self, value: Any) -> Any:
        """The object that a `$ref` or a `file://` stands for."""
        if isinstance(value, str) and value.endswith(_DATA):
            content = read_file(self._path(value), known_names(self.selection))
            return content.value if isinstance(content, Document) else value
        if not isinstance(value, dict) or "$ref" not in value:
            return value
        found: Any = self.config
        for name in str(value["$ref"]).removeprefix("#/").split("/"):
            if not isinstance(found, dict) or name not in found:
                raise ValueError(f"the $ref '{one_line(str(value['$ref']))}' leads nowhere in this file.")
            found = found[name]
        return found

    def _text_in(self, value: Any) -> Any:
        is_file = isinstance(value, str) and value.startswith("file://")
        return read_text(self._path(value)).strip() if is_file else value

    def _paths(self, name: str) -> list[Path]:
        """The files that a name, perhaps with a *, stands for."""
        if not name.endswith(_DATA):
            raise ValueError(f"{one_line(name)} is not a file of text or data here. Code is never run.")
        pattern = name.removeprefix("file://")
        matching = sorted(glob.glob(pattern, root_dir=self.folder)) if "*" in pattern else []
        paths = [self.folder / one for one in matching or [pattern]]
        # A downloaded dataset must not be able to send any file of this machine to a model.
        if not all(path.resolve().is_relative_to(self.folder.resolve()) for path in paths):
            raise ValueError(f"{one_line(name)} lies outside the dataset's folder. Copy it there.")
        return paths

    def _path(self, name: str) -> Path:
        if "*" in name:
            raise ValueError(f"{one_line(name)} may be several files. Name one.")
        return self._paths(name)[0]


def _typed(cell: str) -> tuple[str, str] | None:
    """The kind of assertion that a cell names, and its value. Spreadsheets make the first letter a capital."""
    name, colon, value = cell.partition(":")
    match = _TYPED.fullmatch(f"{name.strip().lower()}:{value}" if colon else cell)
    return (match[1], (match[2] or "").strip()) if match else None


def _test_in(row: Row) -> Test:
    test: Test = {"vars": {}, "assert": [], "options": {}, "metadata": {}}
    marked = any(name.lower().startswith("__expected") for name in row.cells)
    for column, value in row.cells.items():
        text, name = cell_text(value), column
        if _EXPECTED.fullmatch(plain(name)) and (name.startswith("__") or not marked):
            name = "__expected"
        if not name.startswith("__"):
            test["vars"][column] = value
        elif not text or name == "__metric":
            continue
        elif name.lower().startswith("__expected"):
            kind, text = _typed(text) or ("equals", text)
            test["assert"].append({"type": kind, "value": text})
        elif name.lower().startswith("__metadata:"):
            test["metadata"][name.partition(":")[2].removesuffix("[]")] = text
        elif name in ("__prefix", "__suffix"):
            test["options"][name[2:]] = value
        else:
            test["threshold" if name.startswith("__config:") else name[2:]] = text
    return test


def _filled(template: Any, values: Test, strict: bool = True) -> Any:
    def value_of(match: re.Match[str]) -> str:
        found: Any = values
        for name in (match[1] or "").split("."):
            if isinstance(found, dict) and name in found:
                found = found[name]
            elif not strict:
                return match[0]
            elif match[1]:
                raise ValueError(f"no variable fills {match[0]}. Give it a value.")
            else:
                raise ValueError(
                    f"'{one_line(match[0], 40)}' is template code, which is never run. Write it out."
                )
        return cell_text(found)

    if isinstance(template, list):
        return [_filled(item, values, strict) for item in template]
    if isinstance(template, dict):
        return {name: _filled(item, values, strict) for name, item in template.items()}
    return _VARIABLE.sub(value_of, template) if isinstance(template, str) else template


def _refuse_unsupported(part: Test) -> None:
    if name := next((name for name in _CHANGES_THE_RESULT if part.get(name)), None):
        raise ValueError(f"promptfoo's '{name}' would change the result, and bakeoff lacks it. Remove it.")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _mapping(value: Any, what: str) -> Test:
    if value is not None and not isinstance(value, dict):
        raise ValueError(
            f"{what} must be an object with named fields, not '{one_line(cell_text(value), 40)}'."
        )
    return value or {}
