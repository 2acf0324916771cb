"""Splits a goal's Markdown into the agent's prompt and its sections: files, hidden checks and rubric."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from bakeoff.core.errors import UserError
from bakeoff.core.rubric import MOST_CRITERIA, Item, Rubric
from bakeoff.core.text import one_line
from bakeoff.datasets.files.yaml_text import read_yaml
from bakeoff.tools.workspace.records import Check, Step

Section = Literal["goal", "files", "starting", "checks", "rubric"]

_HEADINGS: dict[Section, str] = {
    "files": r"(?:expected|required) files?",
    "starting": r"start(?:ing|er) files?",
    "checks": r"hidden (?:checks?|tests?)",
    "rubric": r"(?:(?:grading|scoring|evaluation) )?rubric",
}
_CHECK_HEADINGS = ("hidden checks", "hidden tests")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w-]+:)(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)

MOST_FILES = 200
MOST_CHECKS = 100
LONGEST_CHECK = 15_000

_NUMBER = r"(\d{1,6}(?:[.,]\d{1,2})?)"
_UNIT = r"(?: ?(?:points?|pts?|%))"
_WEIGHTS = (
    re.compile(rf"^[(\[]{_NUMBER}{_UNIT}?[)\]]:? *"),
    re.compile(rf"^{_NUMBER}{_UNIT}?(?::| [-–—]) +"),
    re.compile(rf" [(\[]{_NUMBER}{_UNIT}?[)\]]\.?$"),
    re.compile(rf"(?:[:,]| [-–—]) {_NUMBER}{_UNIT}?\.?$"),
)


class Block(NamedTuple):
    kind: Literal["heading", "paragraph", "item", "group", "row", "code"]
    """A group is an item with a list of its own."""
    text: str
    """For a row of a table's body: its cells, with tabs between them."""
    line: int


@dataclass
class Document:
    source: str
    prompt: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    sections: dict[Section, list[Block]] = field(default_factory=dict)
    headings: dict[Section, int] = field(default_factory=dict)
    """The line on which each section begins."""

    def fault(self, line: int, cause: str) -> UserError:
        return UserError(f"{self.source}, line {line}: {cause}")


def read_document(text: str, source: str) -> Document:
    document = Document(source)
    if front := _FRONT_MATTER.match(text):
        document.labels = _labels(front[1], source)
        text = "\n" * front[0].count("\n") + text[front.end() :]
    lines = text.split("\n")
    section: Section = "goal"
    starts: list[tuple[int, Section]] = [(0, section)]
    level = 0
    for block, depth in _parse_blocks(text, document):
        named = _section(block) if block.kind == "heading" else None
        ends_section = block.kind == "heading" and depth <= level
        if (section != "checks" or ends_section) and not named and (line := _stray_heading(block)):
            raise document.fault(
                line, "this would be shown to the agent. Make it the heading: ## Hidden checks"
            )
        if named or ends_section:
            section, level = named or "goal", depth if named else 0
            starts.append((block.line - 1, section))
            document.headings[section] = block.line
        late = section == "goal" and "checks" in document.sections
        if late and block.kind == "code" and block.text.lstrip().startswith((">>>", "$ ")):
            raise document.fault(
                block.line,
                "this looks like a check, but its heading ends the hidden ones, so the agent would see it. "
                "Give that heading one more #, or move this above the hidden checks.",
            )
        document.sections.setdefault(section, []).extend([] if named else [block])
    ends = [*(start for start, _ in starts[1:]), len(lines)]
    spans = zip(starts, ends, strict=True)
    shown = (lines[start:end] for (start, kind), end in spans if kind in ("goal", "files"))
    document.prompt = "\n".join(line for part in shown for line in part).strip()
    return document


def _labels(text: str, source: str) -> dict[str, str]:
    fields = read_yaml(f"\n{text}", source).value
    if not isinstance(fields, dict) or any(isinstance(value, list | dict) for value in fields.values()):
        raise UserError(
            f"{source}: the lines between --- and --- are labels, one NAME: VALUE a line. Files, checks and the "
            "rubric go under the headings 'Expected files', 'Hidden checks' and 'Rubric'."
        )
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in fields.items()
        if value is not None
    }


def _section(heading: Block) -> Section | None:
    words = " ".join(re.findall(r"[a-z]+", heading.text.lower().partition("(")[0]))
    return next((name for name, pattern in _HEADINGS.items() if re.fullmatch(pattern, words)), None)


def _stray_heading(block: Block) -> int | None:
    """The line of a would-be "Hidden checks" heading that is mistyped, only bold, or inside a code block."""
    for number, line in enumerate(block.text.lower().split("\n"), block.line + (block.kind == "code")):
        words = line.strip("#*: ")
        if 9 < len(words) < 16 and difflib.get_close_matches(words, _CHECK_HEADINGS, cutoff=0.88):
            return number
    return None


def _parse_blocks(text: str, document: Document) -> list[tuple[Block, int]]:
    """The Markdown's blocks, each with its heading level, or 0 if it is not a heading."""
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline").parse(text)
    blocks: list[tuple[Block, int]] = []
    for place, token in enumerate(tokens):
        line, before = token.map[0] + 1 if token.map else 0, tokens[place - 1]
        if token.type in ("fence", "code_block"):
            content_lines = len(re.findall(".*\n|.+", token.content))
            if token.type == "fence" and token.map and token.map[1] - line == content_lines:
                # An unclosed block would include the sections below, and show their checks to the agent.
                raise document.fault(line, f"this code block is never closed. End it with {token.markup}.")
            blocks.append((Block("code", token.content, line), 0))
        elif token.type == "tr_open" and tokens[place + 1].type == "td_open":
            blocks.append((Block("row", "", line), 0))
        elif before.type == "td_open":
            row = blocks.pop()[0]
            blocks.append((row._replace(text=f"{row.text}\t{token.content}".lstrip("\t")), 0))
        elif before.type == "heading_open":
            blocks.append((Block("heading", token.content, line), int(before.tag[1])))
        elif before.type == "paragraph_open":
            listed = tokens[place - 2].type == "list_item_open"
            parent = any(each.type.endswith("_list_open") for each in tokens[place + 2 : place + 3])
            kind: Literal["item", "group"] = "group" if parent else "item"
            blocks.append((Block(kind if listed else "paragraph", token.content, line), 0))
    return blocks


def _blocks(document: Document, section: Section, kinds: tuple[str, ...], what: str) -> list[Block]:
    blocks = document.sections.get(section)
    if blocks is not None and not any(block.kind in kinds for block in blocks):
        raise document.fault(
            document.headings[section], f"this section has no {what}. Add one, or remove it."
        )
    return blocks or []


def _path(block: Block, document: Document) -> str:
    quoted = re.search(r"`([^`]+)`", block.text)
    written = quoted[1] if quoted else re.split(r"[:,]?(?:\s|$)", block.text.replace("**", "").strip())[0]
    path = written.replace("\\_", "_").replace("\\", "/").removeprefix("./")
    parts = path.split("/")
    odd = {"", ".", ".."} & set(parts) or re.search(r"[\x00-\x1f*?]|^~|^\w:", path)
    if odd or len(path.encode()) > 250 or len(parts) > 20 or not (quoted or re.search(r"[./]\w|file$", path)):
        raise document.fault(
            block.line,
            f"'{one_line(written, 40)}' is not a file in the workspace. Name one like `src/app.py`.",
        )
    return path


def expected_files(document: Document) -> tuple[str, ...]:
    blocks = _blocks(document, "files", ("item", "row"), "list item that names a file")
    if group := next((block for block in blocks if block.kind == "group"), None):
        raise document.fault(group.line, "a list within this list is ambiguous. Give each file's whole path.")
    return tuple(dict.fromkeys(_path(block, document) for block in blocks if block.kind in ("item", "row")))


def starting_files(document: Document) -> dict[str, str]:
    files: dict[str, str] = {}
    for title, code in _titled(_blocks(document, "starting", ("code",), "code block")):
        if title is None:
            raise document.fault(code.line, "this file has no name. Put one above it, like `src/app.py`.")
        if len(files) == MOST_FILES:
            raise document.fault(code.line, f"a goal may have {MOST_FILES} starting files. Split it.")
        path = _path(title, document)
        if any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in files):
            raise document.fault(title.line, f"{path} clashes with an earlier starting file. Rename one.")
        files[path] = code.text
    return files


def _titled(blocks: list[Block]) -> Iterator[tuple[Block | None, Block]]:
    """Each code block, with the heading above it or else the text just before it."""
    title: Block | None = None
    for block in blocks:
        if block.kind == "code":
            yield title, block
            title = None
        elif block.kind == "heading" or title is None or title.kind != "heading":
            title = block


def hidden_checks(document: Document) -> tuple[Check, ...]:
    titled = list(_titled(_blocks(document, "checks", ("code",), "code block")))
    checks = []
    for number, (title, code) in enumerate(titled, 1):
        if number > MOST_CHECKS or len(code.text) > LONGEST_CHECK:
            limit = f"a goal may have {MOST_CHECKS} checks, of {LONGEST_CHECK:,} characters each"
            raise document.fault(code.line, f"{limit}. Split it.")
        text = code.text.replace("\xa0", " ")
        if not text.lstrip().startswith((">>>", "$ ")):
            raise document.fault(
                code.line,
                "a hidden check is a session: lines that start with '>>> ' (Python) or '$ ' (shell), each "
                "followed by what it prints. A test file cannot be one: the code that it imports could read "
                "it, and forge its result.",
            )
        python = text.lstrip().startswith(">>>")
        steps = _python_steps(code._replace(text=text), document) if python else _shell_steps(text)
        if not any(step.raises or step.output.replace("...", "").strip() for step in steps):
            raise document.fault(
                code.line, "this check expects no output, so doing nothing would pass it. Add some."
            )
        name = one_line(title.text.rstrip(".:"), 100) if title else f"Check {number}"
        checks.append(Check(name=name, language="python" if python else "shell", steps=tuple(steps)))
    return tuple(checks)


def _python_steps(code: Block, document: Document) -> list[Step]:
    import doctest

    try:
        examples = doctest.DocTestParser().get_examples(code.text, "the check")
    except ValueError as error:
        raise document.fault(
            code.line, f"{one_line(str(error).replace('the docstring for ', ''), 160)}."
        ) from None
    steps = []
    for example in examples:
        try:
            compile(example.source, "<check>", "single")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            cause = getattr(error, "msg", "it is nested too deeply")
            raise document.fault(code.line + example.lineno + 1, f"this is not Python: {cause}.") from None
        flags = sum(flag for flag, on in example.options.items() if on)
        if not flags & doctest.SKIP:
            raises = example.exc_msg and example.exc_msg.strip()
            if raises and flags & doctest.IGNORE_EXCEPTION_DETAIL:
                raises = raises.partition(":")[0]
            output = "" if raises else example.want
            steps.append(Step(source=example.source.rstrip(), output=output, raises=raises, flags=flags))
    return steps


def _shell_steps(text: str) -> list[Step]:
    steps = []
    for part in re.split(r"^\$ ", text.lstrip(), flags=re.MULTILINE)[1:]:
        first, *lines = part.rstrip().split("\n")
        command = [first]
        while lines and re.match(r">( |$)", lines[0]):
            command.append(lines.pop(0)[2:])
        ending = re.fullmatch(r"\[exit (\d{1,3})\]", lines[-1]) if lines else None
        output = "\n".join(lines[:-1] if ending else lines)
        steps.append(Step(source="\n".join(command), output=output, status=int(ending[1]) if ending else 0))
    return steps


def own_rubric(document: Document) -> tuple[Rubric, float] | None:
    """The goal's rubric scaled to 100 points, and the total of its points as written. None if it has no rubric."""
    category, items = "General", list[Item]()
    for block in _blocks(document, "rubric", ("item", "row"), "list or table of criteria"):
        text = block.text.replace("**", "").replace("\n", " ").replace("\xa0", " ").strip()
        if block.kind in ("heading", "group") or (block.kind == "paragraph" and len(text) < 40):
            category = _split_points(text.rstrip(":"))[0]
        elif block.kind in ("item", "row"):
            *before, last = text.split("\t")
            if before:
                category, text = before[0] if len(before) > 1 else category, f"({last}) {before[-1]}"
            text, points = _split_points(text)
            if not text or not points:
                raise document.fault(
                    block.line, "this criterion has no points. Write it as: - Is documented (10)"
                )
            if text.lower() != "total":
                items.append(Item(category=category, text=text, points=points))
    if len(items) > MOST_CRITERIA:
        raise document.fault(
            document.headings["rubric"], f"a rubric may have {MOST_CRITERIA} criteria. Merge some."
        )
    return (Rubric.scaled("goal", items), sum(item.points for item in items)) if items else None


def _split_points(text: str) -> tuple[str, float | None]:
    for pattern in _WEIGHTS:
        if found := pattern.search(text):
            return (text[: found.start()] + text[found.end() :]).strip(), float(found[1].replace(",", "."))
    return text, None
