"""Making text from users, models and files safe to show, and writing numbers one way everywhere."""

import re
from collections.abc import Sequence

# Terminal control codes, lone surrogates, and the marks that reorder a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")
UNKNOWN = "–"


def literal(text: str) -> str:
    """The text with each control character replaced by a visible sign. Keeps newlines and tabs."""
    return _CONTROL.sub(_sign, text.replace("\r\n", "\n"))


def _sign(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but UTF-8 cannot, with the replacement character."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def one_line(text: str, width: int = 80) -> str:
    line = literal(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def short_name(name: str, width: int) -> str:
    """Cut in the middle, since names such as `conversation-12` often differ only at the end."""
    line, tail = one_line(name, len(name) + width), width // 3
    return line if len(line) <= width else f"{line[: width - tail - 1]}…{line[len(line) - tail :]}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Sequence[str], most: int = 4, joiner: str = "and") -> str:
    """`a, b and c`. A longer list ends in `and 5 others`."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"]
    return f" {joiner} ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    # Write 0% and 100% only when they are exact.
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def count(number: float | None) -> str:
    if number is None:
        return UNKNOWN
    if abs(number) >= 999_950:
        return f"{number / 1e6:.1f}M"
    if abs(number) >= 999.5:
        return f"{number / 1e3:.1f}k"
    return f"{number:.0f}" if abs(number) >= 100 or number == int(number) else f"{number:.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def rough_duration(seconds: float) -> str:
    """An estimated duration, rounded so that it does not look exact."""
    if seconds < 90:
        return f"{max(1, round(seconds))}s"
    return f"{round(seconds / 60)}m" if seconds < 3570 else duration(round(seconds / 300) * 300)


def memory(size: float | None) -> str:
    """Bytes, in the decimal units that Ollama shows."""
    if size is None:
        return UNKNOWN
    return f"{size / 1e6:.0f} MB" if size < 999.5e6 else f"{size / 1e9:.1f} GB"


def dollars(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    if amount == 0:
        return "$0"
    if amount < 0.00005:
        return "<$0.0001"
    return f"${amount:,.2f}" if amount >= 0.1 else f"${amount:.4f}"


def quantity(value: float | None, unit: str) -> str:
    """Format a score according to its measure's unit."""
    writers = {"share": percent, "count": count, "tokens": count, "seconds": duration, "usd": dollars}
    if unit == "bytes":
        return memory(value)
    if unit in writers:
        return writers[unit](value)
    return UNKNOWN if value is None else f"{value:.4g}"
