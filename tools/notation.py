"""Turning what a model types into Python's notation. What could mean two things is refused."""

import re

from bakeoff.core.errors import ToolError

_SIGNS = str.maketrans(
    {"×": "*", "·": "*", "⋅": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "π": " pi ", "[": "(", "]": ")"}
    | dict.fromkeys("$€£¥₹`", "")
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)"
_GROUPED = re.compile(r"(?<![\w.,])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)")
_SEVERAL_ARGUMENTS = re.compile(r"\b(?:min|max|sum|round|pow|mod|gcd|lcm|log|root|comb|perm) ?$")
_PERCENT = rf"({_NUMBER}) ?%"
_REWRITES = [
    (r"^(['\"])(.*)\1$", r"\2"),
    (r" ?= ?\??$", ""),
    (r"\b(?:math|np|numpy|sympy)\.(?=[a-z])", ""),
    (r"\\(?:times|cdot)", "*"),
    (r"\\div", "/"),
    (r"\b(min|max|sum)\(\(([^()]*,[^()]*)\)\)", r"\1(\2)"),
    (r"(?<=[\d)%])(?<!\b0) ?[xX] ?(?=[\d(.])|(?<=0) [xX] (?=[\d(.])", "*"),
    (r"(?<=[\d)]) mod (?=[\d(])", " % "),
    (rf"√ ?({_NUMBER})", r" sqrt(\1)"),
    (r"√", " sqrt"),
    (rf"({_NUMBER})!(?![!=])", r"factorial(\1)"),
    (rf"({_NUMBER})°", r"radians(\1)"),
    (rf"{_PERCENT} of ", r"(\1/100)*"),
    (rf"{_PERCENT}(?= ?(?:[*/),]|$))", r"(\1/100)"),
]
_ADDED_PERCENT = re.compile(rf"(?<!^1)(?<!\(1)(?<=[\d)]) ?[-+] ?{_PERCENT} ?(?:\)|$)")
_SIGN_AFTER_PERCENT = re.compile(r"\d%(?: [-+(]|[-+])")
_IMPLIED = re.compile(rf"({_NUMBER}|\)) ?(?=\(|pi\b|sqrt\b)")


def to_python(expression: str) -> str:
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"**({raised[0].translate(_RAISED)})", expression)
    text = " ".join(text.translate(_SIGNS).split())
    text = _GROUPED.sub(_ungrouped, text)
    if _ADDED_PERCENT.search(text.rstrip("=? ")) or _SIGN_AFTER_PERCENT.search(text):
        raise ToolError("It is unclear what the percentage is of. Multiply instead, as in 50 * (1 + 10/100).")
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return _IMPLIED.sub(_multiplied, text).strip()


def _ungrouped(match: re.Match[str]) -> str:
    before = match.string[: match.start()]
    if not _SEVERAL_ARGUMENTS.search(before[: _opening(before)].lower().rstrip("(")):
        return match[0].replace(",", "")
    if ", " in match.string or ",0" in match[0]:
        raise ToolError(f"{match[0]} could be one number or several. Leave out thousands separators.")
    return match[0]


def _multiplied(match: re.Match[str]) -> str:
    """`2(3)` is a product, but people disagree on whether `6/2(3)` is 9 or 1."""
    before = match.string[: match.start()]
    if match[1] == ")":
        before = before[: _opening(before)].rstrip("abcdefghijklmnopqrstuvwxyz")
    if before.rstrip().endswith(("/", "%")):
        raise ToolError("It is unclear what is divided by what. Write every * and add brackets.")
    return f"{match[1]}*"


def _opening(text: str) -> int:
    """Where the innermost bracket that is still open at the end of the text begins; 0 if none is."""
    opened = []
    for position, character in enumerate(text):
        if character == "(":
            opened.append(position)
        elif character == ")" and opened:
            opened.pop()
    return opened[-1] if opened else 0
