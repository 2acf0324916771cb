"""A scorer is a function. Its arguments are filled in by name.

bakeoff score last --scorer examples/scorer.py:concise
"""


def concise(answer, max_words=60):
    """The reply is short enough to read at a glance."""
    words = len(answer.split())
    return words <= max_words, f"{words} words"
