"""The `.env` file of the current folder."""

import io
import os
import re
from pathlib import Path

from bakeoff.core.errors import UserError

SIZE_LIMIT = 1_000_000
_OWN_VARIABLE = re.compile(r"^[^#=]*\b(BAKEOFF|OPENAI|OLLAMA|ANTHROPIC)_\w+", re.M)


def load_dotenv(path: Path = Path(".env")) -> None:
    """Adds the file's variables to the environment, except those that are already set."""
    if not path.is_file():
        return
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    from bakeoff.core.decoding import read_text

    # Text pasted from a web page or a chat can carry invisible characters, which no key or address holds.
    text = re.sub("[\u200b\ufeff]", "", read_text(path, SIZE_LIMIT)).replace("\xa0", " ")
    text = re.sub(r"(?m)=[ \t]*[“‘](.*)[”’][ \t]*$", r"='\1'", text)
    text = re.sub(r"(?mi)^[ \t]*(?:set[ \t]+|\$env:)(?=\w+[ \t]*=)", "", text)
    valid = []
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        if not binding.error and (binding.key is None or binding.value is not None):
            valid.append(written)
        # The file may be another program's too. The line is not quoted, because it may hold a key.
        elif _OWN_VARIABLE.search(written):
            line = binding.original.line + written[: -len(written.lstrip())].count("\n")
            raise UserError(
                f"{path}, line {line} cannot be read. Write it as NAME=value, and close any quotes."
            )
    for name, value in dotenv_values(stream=io.StringIO("".join(valid))).items():
        if value and "=" not in name and "\0" not in name + value:
            os.environ.setdefault(name.upper() if _OWN_VARIABLE.match(name.upper()) else name, value)
