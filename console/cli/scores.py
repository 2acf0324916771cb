"""What `score` prints."""

from bakeoff.console.cli.output import print_json, print_table, remark, say
from bakeoff.core.text import one_line, plural, quantity
from bakeoff.engine.rescoring import Rescored


def print_scores(result: Rescored, *, json: bool) -> None:
    if json:
        print_json(result.model_dump(mode="json"))
        return
    say(f"Scored {plural(result.trials, 'trial')} of run {result.run}.")
    rows = [
        [each.measure.name, each.contender, quantity(each.mean, each.measure.unit)]
        + [str(number) for number in (each.scored, each.not_applicable, each.unscored)]
        for each in result.scores
        if each.measure.unit != "category"
    ]
    if rows:
        print_table(["score", "contender~", "mean>", "scored>", "n/a>", "unscored>"], rows)
        say(f"A verdict on one of them: bakeoff compare {result.run} --score {rows[0][0]}")
    for name, problem in {each.measure.name: each.problem for each in result.scores if each.problem}.items():
        remark(f"{name} is unscored for some trials. {one_line(problem, 300)}")
