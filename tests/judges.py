"""Judges for tests: one that a scorer is handed directly, and replies for the scripted server."""

import json
import re

from bakeoff.core.judge import NoVerdict
from bakeoff.scoring.judge.prompt import prompt_for
from bakeoff.scoring.judge.reading import read_verdict

JUDGE = "ollama:plain:1b"


class ScriptedJudge:
    """`reply` is given each `Question`, and returns the verdict's fields, the reply's text, or None to fail."""

    name = "scripted:judge"

    def __init__(self, reply, vectors=None):
        self._reply = reply if callable(reply) else lambda _: reply
        self._vectors = vectors
        self.questions = []

    async def ask(self, instructions, material, form):
        request, _ = prompt_for(instructions, material, form, room=1_000_000)
        question = Question(request.messages[0].text, request.messages[1].text, request.json_schema)
        self.questions.append(question)
        if (reply := self._reply(question)) is None:
            raise NoVerdict("Scripted failure.")
        return read_verdict(reply if isinstance(reply, str) else json.dumps(reply), form)

    async def embed(self, texts, model):
        return [self._vectors[text] for text in texts]


class Question:
    def __init__(self, instructions, text, schema):
        self.instructions, self.text, self.schema = instructions, text, schema
        quoted = re.findall(r"^BEGIN ([^\n]*) (\w{8})\n(.*?)\nEND \1 \2$", text, re.S | re.M)
        self.material = {title: body for title, _, body in quoted}

    @classmethod
    def of(cls, request):
        """From a request to the scripted server."""
        return cls(request.system, request.last, request.schema)


def is_judged(request):
    return "BEGIN " in request.last


def rated(rating, reasoning="Because."):
    return json.dumps({"reasoning": reasoning, "rating": rating})
