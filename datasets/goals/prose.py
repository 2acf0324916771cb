"""What a goal's prose asks for. A file that is wrongly expected fails good work, so doubtful ones are not."""

import re
from collections.abc import Iterator, Sequence

from bakeoff.datasets.goals.document import Block

_I = re.IGNORECASE
_WRITTEN = "py|js|mjs|ts|tsx|jsx|html|css|sh|c|h|cpp|rs|go|java|rb|sql|md|rst"
_DATA = "json|jsonl|toml|ya?ml|ini|cfg|txt|csv|tsv|xml|svg"
_FILE = re.compile(
    rf"(?<![\w./~:@*<>{{}}$\\-])(?:\./)?((?:\w[\w.-]{{0,60}}/){{0,9}}\w[\w.-]{{0,60}}\.(?:({_WRITTEN})|{_DATA})"
    r"|Makefile|Dockerfile)(?![\w/(-]|\.\w)"
)
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|vue|next|three|chart|d3|react|express)\.js")
_HEDGE = re.compile(
    r"\b(?:e\.g|such as|example|instance|like|optional\w*|may|might|could|can|if|unless|or|not|no|never|"
    r"without|instead|rename\w*|delete\w*|remove\w*|move\w*|replace\w*|split|merge)\b|n['’]t\b",
    _I,
)
_INPUT = re.compile(
    r"\b(?:reads?|loads?|from|given|takes?|converts?|parses?|generates|writes|creates|produces|saves|outputs)\b",
    _I,
)
_ORDER = re.compile(
    r"\W*(?:(?:please|also|then) )?(?:(?:create|write|add|make|provide|include)\b(?: [\w-]+){0,5}\W*)?", _I
)
_TESTS = re.compile(
    r"\b(?:with|and|write|add|include|including|provide|plus)\b(?: [\w-]+){0,3} (?:tests|test suite)\b", _I
)


def _sentences(blocks: Sequence[Block]) -> Iterator[str]:
    """An item comes with the line that introduces its list, which may say that it is only an example."""
    lead = ""
    for block in blocks:
        sentences = re.split(r"(?<!e\.g)(?<!i\.e)[.!?;] ", " ".join(block.text.split()))
        if block.kind in ("heading", "paragraph", "group"):
            lead = sentences[-1][-300:] if block.kind == "heading" or sentences[-1].endswith(":") else ""
            yield from sentences
        elif block.kind != "code":
            yield from (
                f"{lead} {each}" if _HEDGE.search(lead) or _INPUT.search(lead) else each for each in sentences
            )


def named_files(blocks: Sequence[Block]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files that it asks for, and those that it only mentions."""
    asked: dict[str, bool] = {}
    for sentence in _sentences(blocks):
        for found in _FILE.finditer(sentence):
            if _PRODUCT.fullmatch(found[1]):
                continue
            before, after = (
                sentence[max(0, found.start() - 300) : found.start()],
                sentence[found.end() :][:14],
            )
            # Within a command, it is as likely to be the program's input.
            argument = before.count("`") % 2 == 1 and not re.search(
                r"`(?:python3? |node |(?:ba)?sh )?$", before
            )
            doubtful = (
                argument
                or _HEDGE.search(before)
                or _INPUT.search(before)
                or re.match(r"\W*(?:or|if|is optional|optional)\b", after)
            )
            sure = not doubtful and bool(found[2] or _ORDER.fullmatch(before))
            asked[found[1]] = asked.get(found[1], False) or sure
    return tuple(name for name in asked if asked[name]), tuple(name for name in asked if not asked[name])


def wants_tests(blocks: Sequence[Block]) -> bool:
    return any(
        (found := _TESTS.search(sentence))
        and not _HEDGE.search(sentence[: found.end()])
        and " that " not in found[0]
        for sentence in _sentences(blocks)
    )


def keywords(blocks: Sequence[Block]) -> tuple[str, ...]:
    """The names that it puts in backticks."""
    spans = (span for block in blocks if block.kind != "code" for span in block.text.split("`")[1::2])
    names = (found[1] for span in spans if (found := re.fullmatch(r"([A-Za-z_]\w{1,60})(?:\(.*\))?", span)))
    return tuple(dict.fromkeys(names))[:30]
