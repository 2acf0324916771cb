"""A goal's Markdown, cut into the text for the agent and the sections that bakeoff reads."""

import difflib
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt

from bakeoff.core.errors import UserError
from bakeoff.datasets.files.yaml_text import read_yaml

Section = Literal["goal", "files", "starting", "checks", "rubric"]

_HEADINGS: dict[Section, str] = {
    "files": r"(?:expected|required) files?",
    "starting": r"start(?:ing|er) files?",
    "checks": r"hidden (?:checks?|tests?)",
    "rubric": r"(?:(?:grading|scoring|evaluation) )?rubric",
}
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w-]+:)(.*?\n)---[ \t]*(?:\n|$)", re.DOTALL)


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
    for block, depth in _blocks(text, document):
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
    shown = (
        lines[start:end] for (start, kind), end in zip(starts, ends, strict=True) if kind in ("goal", "files")
    )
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
    """The line of what was meant to hide the checks, but is mistyped, in bold or inside a code block."""
    for number, line in enumerate(block.text.lower().split("\n"), block.line + (block.kind == "code")):
        words = line.strip("#*: ")
        if 9 < len(words) < 16 and difflib.get_close_matches(
            words, ["hidden checks", "hidden tests"], cutoff=0.88
        ):
            return number
    return None


def _blocks(text: str, document: Document) -> list[tuple[Block, int]]:
    """Each with its level, if it is a heading."""
    tokens = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline").parse(text)
    blocks: list[tuple[Block, int]] = []
    for place, token in enumerate(tokens):
        line, before = token.map[0] + 1 if token.map else 0, tokens[place - 1]
        if token.type in ("fence", "code_block"):
            if (
                token.type == "fence"
                and token.map
                and token.map[1] - line == len(re.findall(".*\n|.+", token.content))
            ):
                # Left open, it would swallow the sections below, and show their checks to the agent.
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
