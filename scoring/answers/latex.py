"""Rewriting a formula, in LaTeX or plain text, in Python's notation. It is only ever parsed, not run."""

import re
import unicodedata
from collections.abc import Callable

FUNCTIONS = (
    *("sqrt", "arcsin", "arccos", "arctan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("sin", "cos", "tan", "cot", "sec", "csc", "exp", "log", "ln", "abs", "factorial", "binom"),
    "numeral",
)
_NAMES = ("alpha", "beta", "gamma", "delta", "theta", "lambda", "sigma", "omega", "phi", "mu", "pi", "oo")
_KNOWN = "|".join(FUNCTIONS + _NAMES)
# Four letters or more are a word. As a product, "east" would equal "seat".
_TOKEN = re.compile(
    rf"(?:\d+\.?\d*|\.\d+)(?:e-?\d+(?!\w))?|(?<![A-Za-z])(?![A-Za-z]?(?:{_KNOWN}))[A-Za-z]{{4,}}"
    rf"|{_KNOWN}|[A-Za-z](?:_\w)?|\*\*|\S"
)
_UNIT = (
    r"(?:square |cubic )?(?:degrees?|radians?|units?|[cmk]m|kg|ft|feet|inch(?:es)?|met(?:er|re)s?|dollars?)"
)
_MATRIX = re.compile(r"\\begin\{[pb]matrix\}(.*?)(?:\\\\\s*)?\\end\{[pb]matrix\}", re.DOTALL)
_ARGUMENT = r"\s*(?:\{([^{}]*)\}|(\w|\\[a-z]+))"


def _repeating(decimal: re.Match[str]) -> str:
    whole, fixed, repeated = decimal.groups()
    return f"({whole or 0}.{fixed}0+{int(repeated)}/{'9' * len(repeated)}{'0' * len(fixed)})"


def _in_base(number: re.Match[str]) -> str:
    """A number in another base equals only itself, so it becomes a call that is never evaluated."""
    digits, base = (int(unicodedata.normalize("NFKC", part)) for part in number.groups() if part)
    return f" numeral({digits},{base})"


_REWRITES: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r"\\mathbb\{R\}", "ℝ"),
    (r"^\s*([a-z]) (?:is|equals) (?=[-\d])", r"\1="),
    (r"^[\s$]*(?:(?:d[a-z]?/d[a-z]|\\frac\{d[a-z]?\}\{d[a-z]\})[^=+]*|[a-z]'+(?:\([a-z]\))?\s*)=", ""),
    (r"m?(?:\\angle|∠)\s*[A-Z]{1,3}\s*=", ""),
    (r",\\! ?|\{,\}", ""),
    (r"\\(?:left|right|displaystyle|q?quad)\b|\\[,;:! ()\[\]]|\\?\$|`|\^\{?\\circ\}?|°|\\?%", " "),
    (r"\s\((?!or |maybe |sin|cos|tan|log|sqrt)[a-z]{3,}(?: [a-z]+)+\)\s*$", ""),
    (r"^(\s*[A-Za-z]?\s*)(?:\\approx|≈)", r"\1="),
    (r"(?:\\approx|≈)[-\d.\s]*(?=[a-z ]*$)|^\s*(?:=|[a-z]\s*(?:\\in\b|∈))", " "),
    (
        r"(?:(?<=[\d})π])|(?<=pi))\s*\\(?:text|mbox)\{(?![^}]*(?:\b(?:or|and|thousand)\b|illion))[a-z ]+\}"
        r"(?:\^\{?\d\}?)?\s*$",
        "",
    ),
    (r"\\(?:text\w*|math\w+|operatorname)\{([^{}]*)\}", r" \1 "),
    (rf"\s{_UNIT}(?:\^\d|[²³])?\s*$", ""),
    (r"^\s*-?\d{1,3}(?:,\d{3})+\s*$", lambda number: number[0].replace(",", "")),
    (r"(?<=\{)\d{1,3}(?:,\d{3})+(?=\}[{\s]|\}$)", lambda number: number[0].replace(",", "")),
    (r"\\leq?(?![a-z])|≤", "<="),
    (r"\\geq?(?![a-z])|≥", ">="),
    (r"\\cup|∪|;", ","),
    (r",?\s+(?:or|and)\s+", ","),
    (r"\\(?:cdot|times)|[×·⋅]", "*"),
    (r"\\div|÷", "/"),
    (r"\\infty|∞|\binf(?:inity)?\b", " oo "),
    (r"\\pm", "±"),
    (r"\\\{(.*)\\\}|^\s*\{([^{}]*,[^{}]*)\}\s*$", r"\1\2"),
    (r"\\neq?(?![a-z])|(?<=[ a-z])!=", "≠"),
    (r"\\(?:emptyset|varnothing)|∅", " emptyset "),
    (r"^\s*(?:ℝ|all real numbers)\s*$", "(-oo,oo)"),
    (r"\\lt\b", "<"),
    (r"\\gt\b", ">"),
    (r"(?<=[)\]])\s*[Uu]\s*(?=[(\[])", ","),
    (r"\\[lr]?vert\b", "|"),
    (r"\\langle", "("),
    (r"\\rangle", ")"),
    (r"(\d*)\.(\d*)\\overline\{(\d+)\}", _repeating),
    (r"(?<![\w.])(\d+)_\{?(\d+)\}?|(\d+)([₀-₉]+)|(\d+) \(?base (\d+)\)?", _in_base),
    (r"\|([^|]+)\|", r" abs(\1)"),
    (r"(\d+|[a-z])!", r" factorial(\1)"),
    (r"(?<![\w^.])(\d+)\s*\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"(\1+\2/\3)"),
    (r"(?<![\w^.])(\d+) (\d+)/(\d+)", r"(\1+\2/\3)"),
    (r"(sin|cos|tan|cot|sec|csc)\^\{?(\d)\}?\s*(?:\(([^()]*)\)|(\\[a-z]+|\d*[a-z]))", r"\1(\3\4)^\2"),
    (r"\\?log_\{?(\d+)\}?\s*(?:\(([^()]*)\)|\{([^{}]*)\}|(\w+))", r" (log(\2\3\4)/log(\1))"),
    (r"_\{(\w)\}", r"_\1"),
]
_BRACED = [
    (rf"\\[dt]?frac{_ARGUMENT}{_ARGUMENT}", r"((\1\2)/(\3\4))"),
    (rf"\\[dt]?binom{_ARGUMENT}{_ARGUMENT}", r" binom(\1\2,\3\4)"),
    (rf"\\sqrt\[([^\]]*)\]{_ARGUMENT}", r"((\2\3)^(1/(\1)))"),
    (r"\\sqrt\s*\{([^{}]*)\}", r" sqrt(\1)"),
    (r"\^\s*\{([^{}]*)\}", r"^(\1)"),
]
_SIGNS = str.maketrans(
    {
        "{": "(",
        "}": ")",
        "\\": " ",
        "^": "**",
        "−": "-",
        "π": " pi ",
        "θ": " theta ",
        "√": " sqrt ",
        "²": "**2",
        "³": "**3",
    }
)


def to_python(formula: str) -> str:
    """The formula in Python's notation. A matrix becomes `{a&b;c&d}`, and `a ± b` becomes a list of two."""
    text = formula.strip().removesuffix(".")
    text = re.sub(
        r"\\left[(\[]\s*\\begin\{array\}\{\w+\}(.*)\\end\{array\}\s*\\right[)\]]",
        r"\\begin{pmatrix}\1\\end{pmatrix}",
        text,
    )
    if matrix := _MATRIX.fullmatch(text.strip("$ ")):
        rows = ("&".join(map(to_python, row.split("&"))) for row in matrix[1].split("\\\\"))
        return "{" + ";".join(rows) + "}"
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    # Innermost braces first, until none is left to rewrite.
    before = None
    while before != text:
        before = text
        for pattern, replacement in _BRACED:
            text = re.sub(pattern, replacement, text)
    text = _with_products(_TOKEN.findall(text.translate(_SIGNS))).replace("lambda", "lamda")
    return f"{text.replace('±', '+')},{text.replace('±', '-')}" if "±" in text else text


def _with_products(tokens: list[str]) -> str:
    """Adds the * of `2x` and the brackets of `sin 2x`."""
    text, previous, open_call = "", "", False
    for token in tokens:
        operand = token[0].isalnum() or token[0] == "."
        if open_call and (not operand or token in FUNCTIONS or text.endswith(f"sqrt({previous}")):
            text, open_call = text + ")", False
        if previous in FUNCTIONS:
            if token != "(":
                text, open_call = text + "(", True
        elif previous[:1].isdigit() and token[0].isdigit():
            text += " "
        elif (previous[-1:].isalnum() or previous == ")") and (operand or token == "("):
            text += "*"
        text, previous = text + (token.lower() if len(token) > 3 else token), token
    return text + ")" * open_call
