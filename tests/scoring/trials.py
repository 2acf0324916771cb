"""Writing a trial event by event."""

from bakeoff.core import registry
from bakeoff.core.case import Case
from bakeoff.core.events import ROOT, Answered, ModelReplied, ToolCalled, ToolReturned
from bakeoff.core.model import Reply, ToolCall
from bakeoff.core.trial import Trial


class Script:
    def __init__(self):
        self.events = []

    def add(self, kind, **fields):
        self.events.append(kind(seq=len(self.events) + 1, **fields))
        return self

    def says(self, text, actor=ROOT, **reply):
        return self.add(ModelReplied, actor=actor, reply=Reply(text=text, **reply))

    def calls(self, name, result="", failed=False, actor=ROOT, **arguments):
        self.add(ToolCalled, actor=actor, call=ToolCall(id="call", name=name, arguments=arguments))
        return self.add(ToolReturned, actor=actor, call=len(self.events), text=result, failed=failed)

    def calculates(self, expression, result, failed=False):
        return self.calls("calculator", result, failed, expression=expression)

    def drafts(self, text, actor):
        return self.says(text, actor).add(Answered, actor=actor, text=text, final=False)

    def answers(self, text, turn=0):
        return self.says(text).add(Answered, text=text, turn=turn)

    def ends(self, status="ok", **fields):
        finals = [event.text for event in self.events if event.kind == "answered" and event.final]
        known = {
            "answer": finals[-1] if finals and status == "ok" else None,
            "tool_calls": sum(event.kind == "tool_called" for event in self.events),
        }
        return Trial(case="1", contender="a", status=status, events=self.events, **known | fields)


def answered(reply):
    return Script().answers(reply).ends()


def case_of(expected=None, prompt="How many?", **fields):
    return Case(id="1", prompt=prompt, expected=expected, **fields)


async def scores(scorer, case, trial, **settings):
    """By name, from the scorer as the registry gives it. It must return exactly the scores it declares."""
    made = registry.find("scorer", scorer).load()(**settings)
    given = await made.score(case, trial)
    assert [score.name for score in given] == [measure.name for measure in made.measures]
    return {score.name: score for score in given}
