"""Infers from a goal's prose which files and tests it asks for.

Expecting a file by mistake would fail good work, so a file is expected only if the wording leaves no doubt.
"""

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
_NAME = "§"
"""Replaces a file's name in a sentence, so that the patterns do not match words inside the name."""
_THE = r"(?:(?:an?|the|its|each|every|any) )?"
_CODE = "module|library|package|script|program|function|class|tool|app|application|code"
_PREAMBLE = re.compile(
    r"^(?:please )?(?:(?:i|we)(?: want| need| would like|['’]d like) you to|(?:your|the) (?:task|job|goal) is to|"
    r"you(?: will|['’]ll)? (?:need|have|are) to|you (?:must|should|will)|(?:make|be) sure (?:to|(?:that )?you)|"
    r"remember to) ",
    _I,
)
# What follows these says what the program does, not what the agent is to make.
_CLAUSE = re.compile(
    r"\b(?:that|which|who|whose|where|when|whether|to (?!(?:an?|the)\b)[a-z]+|"
    r"(?:should|must|will|shall) (?!(?:be|live|go|have|come|include)\b)[a-z]+)\b|"
    rf"^(?:it|the (?:{_CODE})) (?!(?:is|lives|goes|has|needs|comes)\b)[a-z]+s\b",
    _I,
)
_OBJECT = re.compile(
    r"\b(?:for|of|about|against|on|(?!including|(?:as|is|its|plus|files|modules|scripts|pages|tests|class)\b)"
    rf"[a-z]+(?:ing|s)) {_THE}(?:file )?[`*\"']*{_NAME}",
    _I,
)
_ORDER = re.compile(
    r"\W*(?:(?:please|also|then) )?(?:(?:create|write|add|make|build|provide|include)\b(?: [\w-]+){0,5}\W*)?"
    rf"(?:{_NAME}(?:\W|\b(?:and|with|plus|an?)\b)*)?",
    _I,
)
_SAVE = re.compile(
    r"(?:^|\b(?:and|then) )(?:save|put|store) (?:it|this|your \w+) (?:as|in|into|to) "
    r"(?:(?:an?|the) file )?(?:called |named )?\W*$",
    _I,
)
_BEHAVIOUR = re.compile(r"\b(?:should|must|will|shall|to (?!(?:an?|the)\b)[a-z]+ .*\b(?:and|then))\b", _I)
_KIND = r"(?:unit|pytest|unittest|automated)"
_TEST_WORDS = r"(?: [\w-]+){0,3} (?:tests|test suite)\b"
# A clause about the program, where the sentence plainly goes back to what is to be made.
_ASIDE = re.compile(
    rf",? (?:which|that|to)\b[^,]{{1,300}}?(?=, (?:with|plus|including){_TEST_WORDS}"
    rf"|,? and (?:write|add|include|provide){_TEST_WORDS}|, and (?:its |some )?{_KIND} tests\b"
    rf"| with {_KIND} tests\b|, (?:and|with|plus) (?:(?:its )?tests in )?`?(?:tests/)?test_\w+\.py"
    r"|, and `?[\w/]+\.\w+`?, which\b|, in `?[\w/]+\.\w+`?\.?$)",
    _I,
)
_TESTS = re.compile(
    rf"\b(?:with|write|add|include|including|provide|plus|(?:must|should) have|needs){_TEST_WORDS}"
    rf"|(?:(?:{_NAME}|\b(?:{_CODE}))\W* and|\band(?= (?:\w+ )?{_KIND} )){_TEST_WORDS}"
    r"|\btest (?:[\w`()§-]+ ){1,4}(?:with|using) `?(?:pytest|unittest)\b|\buse `?pytest`? (?:to test|for)\b"
    rf"|(?:^\W*|\b{_KIND} )tests are (?:also )?(?:required|expected|needed|mandatory)\b",
    _I,
)
_PROGRAM = re.compile(
    r"\b(?:build|write|create|make|implement)(?: (?!(?:py|unit)?tests?\b|for\b)[\w-]+){1,6} "
    rf"(?:with|and|plus){_TEST_WORDS}(?! (?:for|of)\b)|"
    rf"\b(?:build|create|implement)(?: (?!(?:py|unit)?tests?\b|for\b)[\w-]+){{0,5}} (?:{_CODE})\b",
    _I,
)


def _sentences(blocks: Sequence[Block]) -> Iterator[str]:
    """The goal's sentences. A list item gets its list's introduction in front if that casts doubt on it."""
    lead = ""
    for block in blocks:
        sentences = re.split(r"(?<!e\.g)(?<!i\.e)[.!?;] ", " ".join(block.text.split()))
        sentences = [_ASIDE.sub(_kept, _PREAMBLE.sub("", each)) for each in sentences]
        if block.kind in ("heading", "paragraph", "group"):
            lead = sentences[-1][-300:] if block.kind == "heading" or sentences[-1].endswith(":") else ""
            yield from sentences
        elif block.kind != "code":
            doubtful = _HEDGE.search(lead) or _INPUT.search(lead) or re.search(r"\b(?:that|which) .*:$", lead)
            yield from (f"{lead} {each}" if doubtful else each for each in sentences)


def _kept(aside: re.Match[str]) -> str:
    """Drop an aside, unless it names files: the text after it may continue their list."""
    return aside[0] if _FILE.search(aside[0]) else ""


def named_files(blocks: Sequence[Block]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files that the goal asks for, and those that it only mentions."""
    asked: dict[str, bool] = {}
    for sentence in _sentences(blocks):
        for found in _FILE.finditer(sentence):
            if _PRODUCT.fullmatch(found[1]):
                continue
            before = _FILE.sub(_NAME, sentence[max(0, found.start() - 300) : found.start()])
            sure = _is_asked(before, sentence[found.end() :][:20], written=bool(found[2]))
            asked[found[1]] = asked.get(found[1], False) or sure
    return tuple(name for name in asked if asked[name]), tuple(name for name in asked if not asked[name])


def _is_asked(before: str, after: str, *, written: bool) -> bool:
    """Whether the text around a file's name asks for it. `written` means that it is code or prose, not data."""
    # Within a command, a file is as likely to be the program's input.
    if before.count("`") % 2 == 1 and not re.search(r"`(?:python3? |node |(?:ba)?sh )?$", before):
        return False
    if _HEDGE.search(before) or re.match(r"\W*(?:or|if|is optional|optional|as (?:\w+ )?input)\b", after):
        return False
    if _SAVE.search(before) and not _BEHAVIOUR.search(before):
        return True
    if _INPUT.search(before) or _CLAUSE.search(before) or _OBJECT.search(before + _NAME):
        return False
    return written or bool(_ORDER.fullmatch(before))


def wants_tests(blocks: Sequence[Block]) -> bool:
    sentences = (_FILE.sub(_NAME, sentence) for sentence in _sentences(blocks))
    return any(
        (found := _TESTS.search(sentence))
        and not _HEDGE.search(sentence[: found.end()])
        and not _CLAUSE.search(sentence[: found.end()].removesuffix("to test"))
        and not re.match(r"\W*(?:if|optional)", sentence[found.end() :])
        for sentence in sentences
    )


def wants_program(blocks: Sequence[Block]) -> bool:
    """Whether there is something to make besides tests."""
    return any(
        (found := _PROGRAM.search(sentence)) and not _HEDGE.search(sentence[: found.end()])
        for sentence in _sentences(blocks)
    )


def keywords(blocks: Sequence[Block]) -> tuple[str, ...]:
    """The identifiers that the goal puts in backticks."""
    spans = (span for block in blocks if block.kind != "code" for span in block.text.split("`")[1::2])
    names = (found[1] for span in spans if (found := re.fullmatch(r"([A-Za-z_]\w{1,60})(?:\(.*\))?", span)))
    return tuple(dict.fromkeys(names))[:30]
