"""Work that meets each bundled goal, written from the goal's text."""

_TEST = "def test_it():\n    import {}\n"

SOLUTIONS = {
    "greeting": {"hello.py": "print('Hello, world!')\n"},
    "calculator": {
        "calculator.py": """\
from operator import add, mul as multiply, sub as subtract

def divide(a, b):
    if b == 0:
        raise ValueError("division by zero")
    return a / b
""",
        "test_calculator.py": _TEST.format("calculator"),
    },
    "repair": {
        "slots.py": """\
def overlap(first, second):
    return max(first[0], second[0]) < min(first[1], second[1])

def merge(slots):
    merged = []
    for start, end in sorted(slots):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged

def free(busy, opening, closing):
    minutes = (m for m in range(opening, closing) if not any(start <= m < end for start, end in busy))
    return merge([(m, m + 1) for m in minutes])
""",
        "test_slots.py": _TEST.format("slots"),
    },
    "wordcount": {
        "wordcount.py": """\
import collections, re, sys

if __name__ == "__main__":
    try:
        counts = collections.Counter(re.findall("[a-z]+", open(sys.argv[1]).read().lower()))
    except FileNotFoundError:
        sys.exit("No such file")
    for word in sorted(counts, key=lambda word: (-counts[word], word))[: int((sys.argv[3:] or [10])[0])]:
        print(word, counts[word])
""",
        "test_wordcount.py": _TEST.format("wordcount"),
        "README.md": "Run it.\n",
    },
    "ledger": {
        "ledger/__init__.py": "",
        "ledger/money.py": """\
import re

def parse(text):
    if not re.fullmatch(r"[0-9]+([.][0-9]{1,2})?", text):
        raise ValueError(text)
    whole, _, part = text.partition(".")
    return int(whole + part.ljust(2, "0"))

def show(cents):
    return f"{'-' * (cents < 0)}{abs(cents) // 100}.{abs(cents) % 100:02}"
""",
        "ledger/split.py": """\
def shares(cents, people):
    if not people:
        raise ValueError("nobody")
    each, left = divmod(cents, len(people))
    return {name: each + (place < left) for place, name in enumerate(people)}
""",
        "ledger/store.py": """\
import json, os

def load(path):
    return json.load(open(path)) if os.path.exists(path) else []

def append(path, payer, cents, people):
    expenses = [*load(path), {"payer": payer, "cents": cents, "people": people}]
    with open(path, "w") as file:
        json.dump(expenses, file)
""",
        "ledger/__main__.py": """\
import collections, sys
from ledger import money, split, store

path, command, *rest = sys.argv[1:]
if command == "add":
    try:
        store.append(path, rest[0], money.parse(rest[1]), rest[2:])
    except ValueError:
        sys.exit(2)
else:
    balances = collections.Counter()
    for expense in store.load(path):
        balances[expense["payer"]] += expense["cents"]
        balances.subtract(split.shares(expense["cents"], expense["people"]))
    for name in sorted(balances):
        print(name, money.show(balances[name]))
""",
        **{f"tests/test_{name}.py": _TEST.format(f"ledger.{name}") for name in ("money", "split", "store")},
        "README.md": "Run it.\n",
    },
}
