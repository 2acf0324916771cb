"""Reading a goal's expected files, starting files, hidden checks and rubric."""

import re
from collections.abc import Iterator

from bakeoff.core.rubric import MOST_CRITERIA, Item, Rubric
from bakeoff.core.text import one_line
from bakeoff.datasets.goals.document import Block, Document, Section
from bakeoff.tools.workspace.records import Check, Step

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
    """With what its points added up to as they were written."""
    category, items = "General", list[Item]()
    for block in _blocks(document, "rubric", ("item", "row"), "list or table of criteria"):
        text = block.text.replace("**", "").replace("\n", " ").replace("\xa0", " ").strip()
        if block.kind in ("heading", "group") or (block.kind == "paragraph" and len(text) < 40):
            category = _weighed(text.rstrip(":"))[0]
        elif block.kind in ("item", "row"):
            *before, last = text.split("\t")
            if before:
                category, text = before[0] if len(before) > 1 else category, f"({last}) {before[-1]}"
            text, points = _weighed(text)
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


def _weighed(text: str) -> tuple[str, float | None]:
    for pattern in _WEIGHTS:
        if found := pattern.search(text):
            return (text[: found.start()] + text[found.end() :]).strip(), float(found[1].replace(",", "."))
    return text, None
