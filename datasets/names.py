"""The usual names of a dataset's columns, and what each column is for."""

import re
import unicodedata
from typing import Literal

Role = Literal["prompt", "context", "answer", "id", "choices", "calls", "turns", "checks"]

# Within a role, a name of an earlier group wins. Two names of one group are ambiguous.
_NAMES: dict[Role, tuple[str, ...]] = {
    "prompt": (
        "question prompt input problem query questions prompts inputs problems queries userinput "
        "questiontext questionstem problemstatement frage pregunta",
        "task goal sentence messages q",
        "text",
    ),
    "context": ("systemprompt system instruction instructions context body passage story background",),
    "answer": (
        "answer expected target reference answers targets references groundtruth expectedanswer "
        "expectedoutput expectedresponse expectedresult correctanswer finalanswer referenceanswer "
        "goldanswer goldenanswer gold ideal answerkey answernumber antwort respuesta reponse",
        "solution answerindex answeridx correctoption",
        "output outputs response completion result",
        "label correct",
    ),
    "id": ("id caseid evalid", "uid uuid uniqueid qid questionid problemid taskid testid"),
    "choices": ("choices options answerchoices endings",),
    "calls": (
        "referencetrajectory expectedtrajectory expectedtooluse expectedtoolcalls referencetoolcalls",
        "expectedtools",
    ),
    "checks": ("checks check assert asserts assertions",),
    "turns": ("turns conversation",),
}
_ROLES = {
    name: (role, rank)
    for role, groups in _NAMES.items()
    for rank, group in enumerate(groups)
    for name in group.split()
}
_OUTPUTS = ("output", "outputs", "expectedoutput", "expected", "referenceoutputs")
_WRAPPERS = ("input", "inputs", "vars", "row", "data", "question", *_OUTPUTS)
_CONTENTS = ("text", "stem", "value")
_NESTED = 10
"""Added to the rank of a name inside an object, such as `inputs.question`."""


def plain(name: str) -> str:
    """Normalises a column name, so that `Ground Truth`, `ground_truth` and `groundTruth` are equal."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def role_of(column: str) -> tuple[Role, int] | None:
    """What a column of this name is for, and its rank: the lowest wins."""
    if len(column) > 80 or column.endswith("?"):
        return None
    if found := _ROLES.get(plain(column)):
        return found
    outer, _, inner = (plain(part) for part in column.rpartition("."))
    if inner in _CONTENTS:
        found = _ROLES.get(outer)
    if found is None and outer in _WRAPPERS:
        found = _ROLES.get(inner)
        # Nothing among the outputs may reach the agent.
        if found and outer in _OUTPUTS and found[0] in ("prompt", "context"):
            found = ("answer", len(_NAMES["answer"])) if inner == "messages" else None
    return found and (found[0], found[1] + _NESTED)


def is_for(column: str, *roles: Role) -> bool:
    found = role_of(column)
    return found is not None and found[0] in roles
