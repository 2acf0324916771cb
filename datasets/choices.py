"""Multiple choice: the options of each row, and the letter of the right one."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from string import ascii_uppercase as LETTERS
from typing import Any, NamedTuple

from bakeoff.core.errors import UserError
from bakeoff.core.record import fingerprint
from bakeoff.core.text import one_line
from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.fields import with_role
from bakeoff.datasets.files.table import Row, Table, cell_text
from bakeoff.datasets.names import plain

_ONE_OPTION = re.compile(r"(?:(?:option|choice|answer)s?(?=.)|op(?=[a-z])|(?=[a-z]))([a-z]|[0-9]{1,2})")
_WRONG = re.compile(r"(?:(?:incorrect|wrong)(?:answer|option|choice)|distractor)s?[0-9a-e]?(?:optional)?")
_MARKER = r"[(（\[]?([A-Z])[).:）．：、\]]"


class Options(NamedTuple):
    texts: tuple[str, ...]
    keys: tuple[str, ...] = ()
    """The file's own label for each option, if it has any."""


def choice_columns(table: Table, free: Sequence[str]) -> list[str]:
    """Finds the options: one column with a list (and perhaps one with its labels), or a column for each."""
    if listed := with_role(table, "choices", free)[:1]:
        label = listed[0].rpartition(".")[0] + ".label"
        return [*listed, label] if label in free else listed
    keys = {match[1]: column for column in free if (match := _ONE_OPTION.fullmatch(plain(column)))}
    for order in (LETTERS.lower(), [*map(str, range(26))], [*map(str, range(1, 27))]):
        run = next((place for place, key in enumerate(order) if key not in keys), len(order))
        if run > 1:
            return [keys[key] for key in order[:run]]
    return []


def are_options(table: Table, columns: Sequence[str], answers: Sequence[str]) -> bool:
    """Whether the answers point to these columns. Columns `a` and `b` could also be the operands of a sum."""
    if not re.fullmatch(r"[a-z]|answers?.", plain(columns[0])):
        return True
    offered = zip(*map(table.texts, columns), strict=True)
    pointing = sum(
        bool(re.match(r"(?i:option )?\(?[A-Za-z](?:[).:]|$)", answer))
        or (len(columns) > 2 and (answer in texts or answer in map(str, range(len(columns) + 1))))
        for answer, texts in zip(answers, offered, strict=True)
    )
    return pointing * 2 >= len(answers)


def options_of(table: Table, columns: Sequence[str]) -> list[Options]:
    """Each row's options. A row without any is an ordinary case."""
    if len(columns) == 1 or columns[-1].endswith(".label"):
        found = [_from_list([unpacked(row.cells.get(name)) for name in columns]) for row in table.rows]
    else:
        names = [match[1] if (match := _ONE_OPTION.fullmatch(plain(name))) else "" for name in columns]
        found = [
            _from_columns([cell_text(row.cells.get(name)) for name in columns], names) for row in table.rows
        ]
    for row, options in zip(table.rows, found, strict=True):
        if options.texts and (not all(options.texts) or not 1 < len(options.texts) <= len(LETTERS)):
            raise table.fault(
                row,
                f"'{one_line(' | '.join(options.texts), 60)}' is not 2 to 26 options without gaps. "
                "Write a JSON list, or put | between them.",
            )
    return [_without_markers(options) for options in found]


def wrong_columns(free: Sequence[str]) -> list[str]:
    return [column for column in free if _WRONG.fullmatch(plain(column))]


def shuffled_options(
    table: Table, answer: str, wrong: Sequence[str], prompts: Sequence[str]
) -> list[Options]:
    """Mixes each right answer with its wrong ones, in the same order in every run, and puts its letter in its cell."""
    found = []
    for row, prompt in zip(table.rows, prompts, strict=True):
        right, cells = cell_text(row.cells.get(answer)), [row.cells.get(column) for column in wrong]
        is_list = len(wrong) == 1 and plain(wrong[0]).endswith("s")
        others = set(_from_list([unpacked(cells[0])]).texts if is_list else map(cell_text, cells)) - {""}
        if right in others:
            raise table.fault(
                row, f"'{one_line(right, 40)}' is both the right answer and a wrong one. Change one."
            )
        if len(others) >= len(LETTERS):
            raise table.fault(row, f"there are more than {len(LETTERS)} options. Remove some.")
        texts = sorted({right, *others}, key=partial(fingerprint, prompt)) if right and others else []
        if texts:
            row.cells[answer] = LETTERS[texts.index(right)]
        found.append(Options(tuple(texts), tuple(LETTERS[: len(texts)])))
    return found


def _from_list(cells: list[Any]) -> Options:
    value, keys = cells[0], cells[-1] if len(cells) > 1 and isinstance(cells[-1], list) else []
    if isinstance(value, dict):
        keys, value = list(value), list(value.values())
    elif not isinstance(value, list):
        text = cell_text(value)
        mark = next((mark for mark in "\n|;" if mark in text), "\n")
        value = _split_at_letters(text) or (text.split(mark) if text else [])
    elif all(isinstance(item, dict) and "text" in item for item in value):
        keys, value = [item.get("label") for item in value], [item["text"] for item in value]
    return Options(tuple(map(cell_text, value)), tuple(map(cell_text, keys[: len(value)])))


def _split_at_letters(text: str) -> list[str]:
    """The options of `A) 40 B) 42`, or none if the text is not lettered so."""
    first = re.match(r"(\(?)([Aa])( ?[).:])", text)
    if not first:
        return []
    options, rest = [], text[first.end() :]
    for letter in (LETTERS if first[2] == "A" else LETTERS.lower())[1:]:
        option, *more = re.split(rf"[\s,;|]{re.escape(first[1] + letter + first[3])}", rest, maxsplit=1)
        options.append(option.strip().rstrip(",;| "))
        if not more:
            break
        rest = more[0]
    return options if len(options) > 1 else []


def _from_columns(texts: list[str], keys: list[str]) -> Options:
    while texts and not texts[-1]:
        texts.pop()
    return Options(tuple(texts), tuple(keys[: len(texts)]))


def _without_markers(options: Options) -> Options:
    marked = [re.fullmatch(rf"{_MARKER}\s*(.+)", text, re.DOTALL | re.IGNORECASE) for text in options.texts]
    if all(match and match[1].upper() == letter for match, letter in zip(marked, LETTERS, strict=False)):
        return options._replace(texts=tuple(match[2] for match in marked if match))
    return options


def listed_in(prompt: str) -> tuple[str, ...]:
    """The options that a prompt already lists, as A, B, and so on."""
    for pattern in (rf"^[ \t]*{_MARKER} *(.+)", rf"(?<!\S){_MARKER} +(.+?)(?=,? +{_MARKER} |$)"):
        found = [match.group(1, 2) for match in re.finditer(pattern, prompt, re.MULTILINE)]
        letters = "".join(letter for letter, _ in found)
        start = letters.rfind("AB")
        if start >= 0:
            pairs = zip(found[start:], LETTERS, strict=False)
            return tuple(text.strip() for (letter, text), wanted in pairs if letter == wanted)
    return ()


def with_options(prompt: str, texts: Sequence[str]) -> str:
    if not texts or listed_in(prompt) == tuple(texts):
        return prompt
    return prompt + "\n\n" + "\n".join(f"{LETTERS[place]}. {text}" for place, text in enumerate(texts))


def place_named(answer: str, options: Options) -> int | None:
    """The place of the option that `C` or `C. its text` names."""
    match = re.fullmatch(r"(?:option )?\(?([a-z])[).:]?(?:(?<=[).:]) *(.+))?", answer, re.I | re.DOTALL)
    place = LETTERS.find(match[1].upper()) if match else -1
    named = options.texts[place] if 0 <= place < len(options.texts) else None
    return place if match and named and match[2] in (None, named) else None


def _index_of(answer: str, texts: Sequence[str]) -> int | None:
    same = [place for place, text in enumerate(texts) if text == answer]
    same = same or [place for place, text in enumerate(texts) if text.casefold() == answer.casefold()]
    return same[0] if len(same) == 1 else None


def _counted_from(first: int) -> Callable[[str, Options], int | None]:
    return lambda answer, options: _index_of(answer, [str(first + n) for n in range(len(options.texts))])


def letters_of(table: Table, cases: Sequence[tuple[Row, str, Options]]) -> list[str]:
    """Each answer as a letter. All are read the same way, since `2` may be an option's text or its position."""
    readings: dict[str, Callable[[str, Options], int | None]] = {
        "letters": place_named,
        "the options' own labels": lambda answer, options: _index_of(answer, options.keys),
        "the text of an option": lambda answer, options: _index_of(answer, options.texts),
    }
    if not any(options.keys for _, _, options in cases) or table.headerless:
        readings |= {"places counted from 0": _counted_from(0), "places counted from 1": _counted_from(1)}
    read = {way: [how(answer, options) for _, answer, options in cases] for way, how in readings.items()}
    fitting = {way: places for way, places in read.items() if None not in places}
    if not fitting:
        # A list typed by hand has letters in some rows and texts in others. Positions are not considered here.
        fitting = {
            "letters or texts": [_only_value(places[:3]) for places in zip(*read.values(), strict=True)]
        }
    letters = []
    for index, places in enumerate(zip(*fitting.values(), strict=True)):
        place = _only_value(places)
        if place is None and len(fitting) > 1:
            cause = f"could be read in several ways: the answers fit as {' and as '.join(fitting)}"
            raise _unclear_answer(table, cases[index], cause)
        if place is None:
            # Report the first row that does not fit the best reading.
            misfit = min(read.values(), key=lambda places: places.count(None)).index(None)
            raise _unclear_answer(table, cases[misfit], "does not name exactly one of the options")
        letters.append(LETTERS[place])
    table.remarks.append(f"Multiple choice, with answers given as {next(iter(fitting))}.")
    return letters


def _only_value(places: Sequence[int | None]) -> int | None:
    found = set(places) - {None}
    return found.pop() if len(found) == 1 else None


def _unclear_answer(table: Table, case: tuple[Row, str, Options], cause: str) -> UserError:
    row, answer, _ = case
    return table.fault(row, f"the answer '{one_line(answer, 40)}' {cause}. Give the option's letter.")
