"""Reading a reference to a program: `cmd:python my_agent.py`."""

import os
import re
import shlex
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.secrets import is_secret, redact

PREFIX = "cmd:"
_SHELL_OPERATORS = {"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"}


def is_program(ref: str) -> bool:
    return ref.startswith(PREFIX)


def words_of(ref: str) -> list[str]:
    """The program and its arguments. Quotes work as in a shell, but no shell is started."""
    lexer = shlex.shlex(ref.removeprefix(PREFIX), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        words = list(lexer)
    except ValueError:
        raise UserError(f"{redact(ref)} has a quote that is not closed, or ends in a backslash.") from None
    if not words or "\0" in ref:
        raise UserError("Write the command after cmd:, as in --agent 'cmd:python my_agent.py'.")
    if redact(ref) != ref or any(is_secret(*pair) for pair in re.findall(r"--([\w-]*key)[= ](\S+)", ref)):
        raise UserError("The command holds a secret, which would be stored. Pass it in the environment.")
    if needs_shell := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise UserError(
            f"{ref} is started without a shell, so '{needs_shell}' cannot work. Put it in a script."
        )
    if re.match(r"\w+=", words[0]):
        raise UserError(
            f"{ref} is started without a shell. Set {words[0].partition('=')[0]} in .env instead."
        )
    return words


def rebased(ref: str, folder: Path) -> str:
    """The command, with the paths in it that start at `folder` made to start at the current folder."""

    def moved(word: str) -> str:
        is_path = re.search(r"[./\\]", word) and os.path.exists(folder / word)
        return os.path.join(folder, word) if is_path else word

    return ref if folder == Path() else PREFIX + shlex.join(map(moved, words_of(ref)))
