"""Asking a verifier or a critic for its verdict, and reading it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.agents.conversation import shortened
from bakeoff.core.agent import Attempt, Work

Words = tuple[str, str]
"""What a reviewer is told to say: to let the work stand, and to send it back."""
ACCEPT_OR_REDO: Words = ("ACCEPT", "REDO")

_GOOD = r"accept(?:ed|able)?|approved?|correct|right|pass(?:ed|es)?|valid|enough|sufficient"
_BAD = (
    r"re-?do|reject(?:ed)?|revise|unacceptable|incorrect|wrong|fail(?:ed|s)?|invalid|insufficient|incomplete"
)
_NOT = r"(?:(?:do|does|can) ?not|don't|can't|not)(?: yet| be)? "
_LABEL = r"\bverdict(?: is)?[^\w?]{1,12}"
# Words after a verdict that take it back: "ACCEPT if you fix the sum", "ACCEPT or REDO", "correct the sum".
_UNDECIDED = r"(?![\w-]| ?[?/|]|,? (?:or|if|only|once|after|when|unless|provided)\b)"
_EVIDENCE_CHARACTERS = 12_000


class Review(NamedTuple):
    accepted: bool | None
    """None if the reviewer gave no verdict, even when it was asked again."""
    text: str


def read_verdict(text: str, words: Words = ACCEPT_OR_REDO) -> bool | None:
    """Whether a review lets the work stand. None if it gives no verdict, or verdicts that disagree.

    A verdict follows the word "verdict". Failing that, it is one of `words` as a sentence of its own.
    """
    plain = re.sub(r"[*_`\"]", "", text.replace("’", "'")).casefold()
    good, bad = (re.escape(word.casefold()) for word in words)
    labelled = rf"{_LABEL}({_NOT})?(?:({good}|(?:{_GOOD})(?! (?:the|your) ))|{bad}|{_BAD}){_UNDECIDED}"
    alone = rf"(?:^|[.!?:])[^\w\n]{{0,9}}({_NOT})?(?:({good})|{bad}|reject)(?:ed)?(?= *(?:[.!]|$))"
    found = re.findall(labelled, plain) or re.findall(alone, plain, re.MULTILINE)
    # "Not accepted" sends the work back, but "not wrong" does not say that it is right.
    verdicts = {
        None if negated and not is_good else bool(is_good) and not negated for negated, is_good in found
    }
    return verdicts.pop() if len(verdicts) == 1 else None


def evidence(attempt: Attempt, results: Sequence[str]) -> str:
    """The calls so far and their results, for a reviewer or a second try. They fill a third of the context at most."""
    shown = shortened("\n".join(results), attempt.context or _EVIDENCE_CHARACTERS)
    return shown and f"The tool calls so far, which have taken effect:\n{shown}\n\n"


async def review(
    attempt: Attempt, name: str, task: str, work: Work, *, words: Words = ACCEPT_OR_REDO, reserve: int = 0
) -> Review:
    """Have the sub-agent `name` review something. If its verdict cannot be read, it is asked once more.

    `reserve` is how many model calls the caller still needs. Asking again never uses those up.
    """
    text = await attempt.delegate(name, task, work)
    accepted = read_verdict(text, words)
    if accepted is None and attempt.steps_left > reserve:
        again = (
            f"{task}\n\nYou replied:\n{text}\n\nThat gives no clear verdict. "
            f"Reply with one line only: VERDICT: {words[0]} or VERDICT: {words[1]}."
        )
        accepted = read_verdict(await attempt.delegate(name, again, work), words)
    if accepted is None:
        attempt.note(f"The {name} gave no verdict that could be read.")
    return Review(accepted, text)
