"""The orders that end a task and are meant only for whoever gives its final answer."""

import re

# Small models copy a sample such as "ANSWER: <number>" word for word, so this holds none.
LAST_LINE = "End your reply with a line that starts with ANSWER: and then gives {}."
FINAL_CHECK = "Before you finish, verify your work {}."


def without(order: str, text: str) -> str:
    """A task, or a case's instructions, without that order at its end."""
    start = re.escape(order.partition("{}")[0])
    return re.sub(rf"{start}[^\n]{{0,300}}\Z", "", text.strip()).rstrip()
