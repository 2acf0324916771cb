"""A comparison as report blocks."""

from collections.abc import Iterator

from bakeoff.core.names import shortened, with_short_names
from bakeoff.core.report import Block, Caveat, Line, Table
from bakeoff.core.score import score_words
from bakeoff.core.text import UNKNOWN, count, dollars, duration, listed, memory, percent, quantity
from bakeoff.engine.analysis.comparison.models import model_name, only_models_differ, ranked
from bakeoff.engine.analysis.comparison.ranking import MANY, in_order, is_ranked
from bakeoff.engine.analysis.comparison.records import Breakdown, Comparison, Mean, Pair
from bakeoff.engine.analysis.comparison.sentences import GRADED, gap, roughly, span

UNBEATEN, TIED = "*", "="


def verdict_blocks(comparison: Comparison) -> list[Block]:
    """The verdict, the summary table and the warnings."""
    effects = [Line([each.sentence]) for each in comparison.factors]
    long = _long_labels(comparison)
    verdict = Line([(shortened(comparison.verdict, long), "strong")])
    warnings = (Caveat(shortened(text, long)) for text in comparison.warnings)
    return [verdict, summary(comparison), *effects, *warnings]


def places(comparison: Comparison) -> dict[str, str]:
    """What stands before each name in a ranked table: its place, and a mark if it may be as good as the first."""
    width, tied = len(str(len(comparison.ranking))), comparison.tied_with_best
    numbered = enumerate(comparison.ranking if is_ranked(comparison) else (), 1)
    return {name: f"{place:0{width}}{TIED if name in tied else '.'}" for place, name in numbered}


def _score_heading(comparison: Comparison) -> str:
    words = "accuracy" if comparison.score == "correct" else score_words(comparison.score)
    return f"{words[:1].upper()}{words[1:]} (95%)"


def summary(comparison: Comparison) -> Table:
    """A row per contender, with its main figures."""
    binary = any(each.correct is not None for each in comparison.contenders)
    right = comparison.score == "correct"
    tally = ("Correct" if right else "Passed") if binary else "Cases"
    marked = {True, False} <= {each.unbeaten for each in comparison.contenders}
    before = places(comparison)
    rows = [
        [
            f"{before.get(each.contender, '')} {each.contender} {UNBEATEN * bool(marked and each.unbeaten)}".strip(),
            f"{each.correct:,}/{each.trials:,}" if binary else f"{each.n:,}",
            _with_interval(each, comparison.unit),
            duration(each.seconds_median),
            count(each.tokens),
            dollars(each.cost_usd),
            f"{each.errors:,}",
        ]
        for each in in_order(comparison)
    ]
    notes = ["Latency is the median of a trial; tokens and cost are the mean."]
    if thinkers := [each for each in in_order(comparison) if each.tokens_thinking]:
        amounts = [f"{count(each.tokens_thinking)} for {each.contender}" for each in thinkers]
        notes.append(f"Of those tokens, thinking took {listed(amounts)}.")
    if before and comparison.tied_with_best:
        notes.append(f"{TIED} Cannot be told from the best.")
    if marked:
        cost = "cost" if comparison.cost_basis == "cost_usd" else "tokens"
        notes.append(
            f"{UNBEATEN} Nobody did better on both {'accuracy' if right else score_words(comparison.score)} and {cost}."
        )
    if comparison.knockout and comparison.knockout.dropped:
        notes.append("Those that dropped out ran fewer cases, so their figures do not compare directly.")
    if comparison.cluster_by:
        notes.append(
            f"Cases with the same {comparison.cluster_by} are alike, so their groups count as the sample."
        )
    notes += [usage.line for usage in comparison.judges]
    score = _score_heading(comparison)
    header = ["Contender", tally, score, "Latency", "Tokens", "Cost", "Errors"]
    if len(rows) > MANY and not any(each.errors for each in comparison.contenders):
        header, rows = header[:-1], [row[:-1] for row in rows]  # so that the table fits in 80 columns
    return with_short_names(Table("", header, rows, notes), _long_labels(comparison))


def _long_labels(comparison: Comparison) -> list[str]:
    """The labels to shorten to what differs: those of many contenders, or none."""
    return [each.contender for each in comparison.contenders] if len(comparison.contenders) > MANY else []


def speed_table(comparison: Comparison) -> Table:
    """The contenders, best first, with their models' speed and memory. Without rows if no speed is known."""
    standings = comparison.contenders
    if not any(each.tokens_per_second for each in standings):
        return Table("", (), ())
    by_model = only_models_differ(comparison)
    rows = [
        [
            model_name(each) if by_model else each.contender,
            _with_interval(each, comparison.unit),
            *(count(each.tokens_per_second), count(each.prompt_tokens_per_second)),
            *(duration(each.load_seconds), memory(each.memory_bytes), percent(each.gpu_share)),
            each.quantization or UNKNOWN,
        ]
        for each in ranked(comparison)
    ]
    score = _score_heading(comparison)
    header = [
        "Model" if by_model else "Contender",
        score,
        "Writes",
        "Reads",
        "Load",
        "Memory",
        "GPU",
        "Quant",
    ]
    note = "Writes and Reads are tokens per second."
    if any(each.memory_bytes and each.load_seconds is None for each in standings):
        note += " Reads and Load are unknown for a model that was in memory already."
    return Table("Speed and memory", header, rows, [note, *filter(None, [comparison.recommendation])])


def ranking_blocks(comparison: Comparison) -> list[Block]:
    """For a comparison of models: the warnings, the ranked table, and which model to use."""
    table = speed_table(comparison)
    if not table.rows:
        return verdict_blocks(comparison)
    sentence = Line([(comparison.recommendation or comparison.verdict, "strong")])
    return [*map(Caveat, comparison.warnings), table._replace(title="", notes=table.notes[:1]), sentence]


def details(comparison: Comparison) -> list[Table]:
    """The tables that explain the summary."""
    tables = [
        build(comparison)
        for build in (_knockout, _pairs, speed_table, _gap, _causes, failure_table, _repeats, _scores)
    ]
    tables = [table for table in (*tables, *role_tables(comparison)) if table.rows]
    by_label = breakdown_tables(comparison, comparison.breakdown) if comparison.breakdown else []
    tables += [*baseline_tables(comparison), *by_label]
    return [
        *factor_tables(comparison),
        *(with_short_names(each, _long_labels(comparison)) for each in tables),
    ]


def factor_tables(comparison: Comparison) -> list[Table]:
    """What each factor of a sweep changes, and the grid. Of many values, only the best one's effects show."""
    unit, rows = comparison.unit, []
    for factor in comparison.factors:
        best = max(factor.values, key=[each.a for each in factor.effects].count)
        rows += [
            [
                factor.name,
                f"{each.a} vs {each.b}",
                each.verdict.removesuffix(" to call"),
                f"{each.n:,}",
                _difference(each.difference, each.low, each.high, unit),
            ]
            for each in factor.effects
            if len(factor.values) < 4 or best in (each.a, each.b)
        ]
    tests = sum(len(each.effects) for each in comparison.factors)
    note = "Contenders that differ only in that factor are compared, on the cases that all tried."
    note += f" The verdicts are corrected for {tests} tests; the intervals are not." * (tests > 1)
    header = ["Factor", "Values", "Verdict", "Cases", f"{_gap_name(comparison)} (95%)"]
    tables = [Table("What each factor changes", header, rows, [note], words=3)] if rows else []
    if grid := comparison.grid:
        cells = {each.values: _with_interval(each, unit) for each in grid.cells}
        down, across = dict.fromkeys(key[0] for key in cells), dict.fromkeys(key[1:] for key in cells)
        header = [grid.by[0], *(key[0] if key else "Mean (95%)" for key in across)]
        rows = [[row, *(cells.get((row, *key), UNKNOWN) for key in across)] for row in down]
        tables.append(Table(f"By {' and '.join(grid.by)}", header, rows))
    return tables


def _with_interval(mean: Mean, unit: str) -> str:
    if mean.low is None:
        return quantity(mean.accuracy, unit)
    low, high = quantity(mean.low, unit), quantity(mean.high, unit)
    between = f"{low.removesuffix('%')}–{high.removesuffix('%')}" if unit == "share" else f"{low} to {high}"
    return f"{quantity(mean.accuracy, unit)} ({between})"


def _difference(value: float | None, low: float | None, high: float | None, unit: str) -> str:
    return gap(value, unit, signed=True) + ("" if low is None else f" ({span(low, high, unit)})")


def _knockout(comparison: Comparison) -> Table:
    rows = [
        [each.contender, f"behind {each.behind}" if each.behind else "in the weaker half", f"{each.after:,}"]
        for each in reversed(comparison.knockout.dropped if comparison.knockout else ())
    ]
    return Table("Dropped out", ["Contender", "Why", "After cases"], rows, words=2)


def _verdict_cell(comparison: Comparison, pair: Pair) -> str:
    dropped = comparison.knockout.dropped if comparison.knockout else ()
    if pair.verdict == "too close to call":
        if any({each.contender, each.behind} == {pair.a, pair.b} for each in dropped):
            return "knocked out"
        if any(each.behind and each.contender in (pair.a, pair.b) for each in dropped):
            return "dropped out"
    return "could turn" if pair.could_turn else pair.verdict.removesuffix(" to call")


def _facing(pair: Pair, b: str) -> Pair:
    """The pair with this contender second. Only the fields that the table of pairs shows are turned."""
    if pair.b == b:
        return pair
    difference, low, high = (each and -each for each in (pair.difference, pair.high, pair.low))
    verdict = {"better": "worse", "worse": "better"}.get(pair.verdict, pair.verdict)
    return pair.model_copy(
        update={"a": pair.b, "b": b, "difference": difference, "low": low, "high": high, "verdict": verdict}
    )


def _pairs(comparison: Comparison) -> Table:
    """With many contenders, each is shown against one only: the one that was asked for, or the best."""
    pairs, many, reference = comparison.pairs, len(comparison.contenders), None
    only_best = many > MANY and len(pairs) > many
    if many > MANY and len(pairs) > 1:
        reference = comparison.against or comparison.ranking[0]
        facing = (_facing(pair, reference) for pair in pairs if reference in (pair.a, pair.b))
        pairs = tuple(sorted(facing, key=lambda pair: comparison.ranking.index(pair.a)))
    rows = [
        [
            pair.a if reference else f"{pair.a} vs {pair.b}",
            _verdict_cell(comparison, pair),
            f"{pair.n:,}",
            _difference(pair.difference, pair.low, pair.high, comparison.unit),
            UNKNOWN if pair.p is None else "<0.001" if pair.p < 0.001 else f"{pair.p:.3f}",
            UNKNOWN if pair.cases_needed is None else f"+{roughly(pair.cases_needed):,}",
        ]
        for pair in pairs
    ]
    note = "Each pair is judged on the cases that both finished"
    if comparison.knockout and comparison.knockout.held_out and comparison.knockout.winner:
        note = "Only the cases that took no part in the choice count here"
    elif comparison.sequential:
        note += ", by a test that stays valid when checked after every case"
    tests = len(comparison.pairs)
    note += f". The verdicts are corrected for testing {tests} pairs; p is not." if tests > 1 else "."
    notes = [note, *["Only the pairs with the best are shown. compare --json has them all."] * only_best]
    if comparison.knockout and not comparison.knockout.held_out:
        notes.append("A knockout drops a contender on less evidence than a verdict among all pairs needs.")
    if any(pair.cases_needed for pair in comparison.pairs):
        notes.append(
            "To settle: the further cases that give an even chance of a verdict, if the gap is real."
        )
    if comparison.graded:
        notes.append(GRADED)
    header = ["Pair", "Verdict", "Cases", f"{_gap_name(comparison)} (95%)", "p", "To settle"]
    if reference:
        return Table(f"Each against {reference}", ["Contender", *header[1:]], rows, notes, words=2)
    return Table("Pairs", header, rows, notes, words=2)


def _gap_name(comparison: Comparison) -> str:
    return "Points" if comparison.unit == "share" else "Difference"


def _causes(comparison: Comparison) -> Table:
    """Wrong trials by cause. Empty for two contenders, whose counts are in the gap by cause."""
    diagnosed = [each for each in comparison.contenders if each.causes]
    if len(comparison.contenders) == 2 and comparison.pairs[0].causes:
        diagnosed = []
    names = dict.fromkeys(cause for each in diagnosed for cause in each.causes)
    rows = [[name, *(f"{each.causes.get(name, 0):,}" for each in diagnosed)] for name in names]
    return _narrower(Table("Wrong trials by cause", ["Cause", *(each.contender for each in diagnosed)], rows))


def failure_table(comparison: Comparison, most: int = 20) -> Table:
    names = [each.contender for each in comparison.contenders]
    rows = [
        [each.title, *(f"×{len(each.trials[name]):,}" if name in each.trials else "" for name in names)]
        for each in comparison.failures[:most]
    ]
    rest = f" {len(comparison.failures) - most:,} rarer ones are left out." * (
        len(comparison.failures) > most
    )
    note = f"A trial may count in several rows.{rest} To list a row's trials: bakeoff show RUN --cause TEXT"
    return _narrower(Table("What went wrong", ["Failure", *names], rows, [note]))


def _gap(comparison: Comparison) -> Table:
    if comparison.closest is None:
        return Table("", (), ())
    pair = comparison.pair(*comparison.closest)
    turn = -1 if (pair.difference or 0) < 0 else 1
    front, behind = (pair.a, pair.b)[::turn]
    rows = [
        [
            each.cause,
            *(f"{len(each.a_trials):,}", f"{len(each.b_trials):,}")[::turn],
            gap(turn * each.difference, "share", signed=True),
        ]
        for each in pair.causes
    ]
    note = f"Wrong trials on their shared cases, and how many points each cause adds to {front}'s lead."
    return Table("The gap by cause", ["Cause", front, behind, "Points"], rows, [note])


def _repeats(comparison: Comparison) -> Table:
    rows = [
        [each.contender, str(k), percent(each.pass_at_k[k]), percent(each.pass_all_k[k])]
        for each in comparison.contenders
        if (k := max(each.pass_at_k, default=0))
    ]
    note = "pass@k: any of k attempts is right. pass^k: all k are."
    return Table("Repeats", ["Contender", "k", "pass@k", "pass^k"], rows, [note])


def _scores(comparison: Comparison) -> Table:
    rows = [
        [
            score_words(measure.name),
            *(quantity(each.scores[measure.name], measure.unit) for each in comparison.contenders),
        ]
        for measure in comparison.measures
        if measure.name != comparison.score
        if any(each.scores[measure.name] is not None for each in comparison.contenders)
    ]
    header = ["Score", *(each.contender for each in comparison.contenders)]
    return _narrower(Table("Other scores", header, rows))


def _narrower(table: Table) -> Table:
    """Transposes a table with a column per contender, if that makes it narrower."""
    if not table.rows or len(table.header) - 1 <= max(4, len(table.rows)):
        return table
    header, *rows = zip(["Contender", *table.header[1:]], *table.rows, strict=True)
    return table._replace(header=header, rows=rows)


def baseline_tables(comparison: Comparison) -> list[Table]:
    return [Table("The fair baseline", (), (), [comparison.baseline.sentence])] if comparison.baseline else []


def role_tables(comparison: Comparison, *, bars: bool = False) -> Iterator[Table]:
    """A table per contender. With `bars`, each role's share of the tokens is also drawn."""
    for each in comparison.contenders:
        rows = [
            [
                role.role,
                *(count(role.calls), count(role.tokens), percent(role.token_share)),
                *(duration(role.seconds), dollars(role.cost_usd), f"{role.fixed:,}", f"{role.broke:,}"),
            ]
            for role in each.roles
        ]
        header = ["Role", "Calls", "Tokens", "Share", "Time", "Cost", "Fixed", "Broke"]
        notes = [role.sentence for role in each.roles if role.fixed or role.broke]
        if bars:
            header.append("Share of tokens")
            for row, role in zip(rows, each.roles, strict=True):
                row.append(("━" * round((role.token_share or 0) * 15)).ljust(15, "·"))
        yield Table(f"Roles of {each.contender}, per trial", header, rows, notes)


def breakdown_tables(comparison: Comparison, breakdown: Breakdown) -> list[Table]:
    unit, names = comparison.unit, list(breakdown.groups[0].contenders) if breakdown.groups else []
    if len(breakdown.by) == 1:
        rows = [
            [
                f"{group.values[0]} ({group.cases:,})",
                *(_with_interval(group.contenders[name], unit) for name in names),
            ]
            for group in breakdown.groups
        ]
        tables = [_narrower(Table(f"By {breakdown.by[0]}", [f"{breakdown.by[0]} (cases)", *names], rows))]
    else:
        tables = [_grid(breakdown, name, unit) for name in names]
    for label in breakdown.by:
        rows = [
            [
                each.contender,
                f"{each.a} vs {each.b}",
                f"{each.n_a:,} paired" if each.paired else f"{each.n_a:,} and {each.n_b:,}",
                _difference(each.difference, each.low, each.high, unit),
            ]
            for each in breakdown.contrasts
            if each.label == label
        ]
        if rows:
            header = ["Contender", label, "Cases", f"{_gap_name(comparison)} (95%)"]
            note = "The intervals are not corrected for their number: expect one in twenty to miss."
            tables.append(Table(f"What {label} changes", header, rows, [note], words=2))
    return tables


def _grid(breakdown: Breakdown, contender: str, unit: str) -> Table:
    down, across = breakdown.by
    cells = {
        group.values: f"{quantity(mean.accuracy, unit)} ({mean.n:,})"
        for group in breakdown.groups
        if (mean := group.contenders[contender]).n
    }
    rows = [
        [row, *(cells.get((row, column), UNKNOWN) for column in breakdown.values[across])]
        for row in breakdown.values[down]
    ]
    return Table(f"{contender} by {down} and {across} (cases)", [down, *breakdown.values[across]], rows)
