import math
import operator
import re
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core import registry
from bakeoff.core.errors import ToolError
from bakeoff.tools.arithmetic import evaluate
from bakeoff.tools.calculator import calculate
from bakeoff.tools.operations import FUNCTIONS, as_fraction

RESULTS = {
    "37 * 48": "1776",
    "0.1 + 0.2": "0.3",
    "22 / 7 * 7": "22",
    "10 / 4": "2.5",
    "1 / 3": "1/3 ≈ 0.3333333333",
    "2 ** 100": str(2**100),
    "-2 ** 2": "-4",
    "2 ** 3 ** 2": "512",
    "-7 % 3": "2",
    "7 // 2": "3",
    "1000 * 1.05 ** 3": "1157.625",
    "1000 * (1 + 0.05 / 12) ** 120": "≈ 1647.009498",
    "sqrt(2)": "≈ 1.414213562",
    "sqrt(2) * sqrt(8)": "4",
    "(-8) ** (1/3)": "-2",
    "round(2.5)": "3",
    "round(2.675, 2)": "2.68",
    "ceil(343 / 48) + floor(-0.5)": "7",
    "max(1, 250) - min(3, 4) + abs(-1)": "248",
    "log(1000, 10)": "3",
    "log(e)": "1 (log is the natural logarithm)",
    "sin(pi / 6)": "0.5",
    "comb(5, 2) + gcd(12, 18)": "16",
    # As models write it
    "2^10": "1024",
    "$1,250.50 × 4 =": "5002",
    "12 x 4 ÷ 3 − 1": "15",
    r"12 \times 4": "48",
    "20% of 50": "10",
    "50 * (1 + 10%)": "55",
    "2(3 + 4)": "14",
    "5! + 3²": "129",
    "√16": "4",
    "math.sqrt(16)": "4",
    "sum([1, 2, 3])": "6",
    "1\n+ 2": "3",
}
ERRORS = {
    "9**9**9": "too large",
    "9**-9**9": "too large or too small",
    "10**1000": "too large",
    "10**999 * 10**999": "too large",
    "1e999999999": "too large",
    "exp(exp(exp(10)))": "too large",
    "perm(10000, 10000)": "too large",
    "factorial(10**9)": "from 0 to 449",
    "sin(10**900)": "too large",
    "sqrt(10**200 + 1) - 10**100": "60 digits",
    "1/0": "Division by zero",
    "5 % 0": "Division by zero",
    "0 ** -1": "Division by zero",
    "1 / (sin(1)**2 + cos(1)**2 - 1)": "Division by zero",
    "sqrt(-1)": "not a real number",
    "tan(pi / 2)": "undefined",
    "ln(0)": "above zero",
    "__import__('os')": "'__import__' is not a number or a known function",
    "().__class__": "'__class__' is not",
    "pi.e": "not arithmetic",
    "lambda: 1": "'lambda' is not",
    "True + 1": "'true' is not",
    "1 << 99999999": "'<' is not allowed",
    "[1, 2] * 10**9": "commas only inside a function",
    "12 apples + 3": "'apples' is not",
    "sqr(4)": "Did you mean 'sqrt'?",
    "sqrt(1, 2)": "cannot take 2 arguments",
    "(1 + 2": "brackets do not match",
    "": "cannot be read",
    "1\x00": "not allowed",
    "1+" * 600 + "1": "longer than 1000 characters",
    "-" * 900 + "1": "too many steps",
    "(" * 400 + "1" + ")" * 400: "cannot be read",
    # A guess at these could be a wrong result that looks right.
    "50 + 10%": "unclear what the percentage is of",
    "6 / 2(3)": "unclear what is divided",
    "3,5 + 1": "Use a point for decimals",
    "max(1,000, 2)": "one number or several",
}


@pytest.mark.parametrize("expression", RESULTS)
def test_it_calculates_exactly(expression):
    assert calculate(expression) == RESULTS[expression]


@pytest.mark.parametrize("expression", ERRORS, ids=lambda expression: ascii(expression[:30]))
def test_what_it_cannot_do_comes_back_as_a_readable_error(expression):
    with pytest.raises(ToolError, match=re.escape(ERRORS[expression])):
        calculate(expression)


async def test_the_registered_tool_takes_text_or_a_number():
    async with registry.find("tool", "calculator").load()({}, None) as environment:
        (tool,) = environment.tools
        assert await tool.call({"expression": "6*7"}) == "42"
        assert await tool.call({"expression": 12000}) == "12000"
        for arguments in ({}, {"expression": None}, {"expression": True}, {"expression": ["1"]}):
            with pytest.raises(ToolError, match="as text"):
                await tool.call(arguments)


OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
OPERATORS |= {"//": operator.floordiv, "%": operator.mod}


def joined(parts):
    (left, one), sign, (right, other) = parts
    undefined = one is None or other is None or (other == 0 and sign in ("/", "//", "%"))
    return f"({left} {sign} {right})", None if undefined else Fraction(OPERATORS[sign](one, other))


@settings(max_examples=150)
@given(
    st.recursive(
        st.decimals(-1000, 1000, places=2).map(lambda value: (f"({value})", Fraction(value))),
        lambda inner: st.tuples(inner, st.sampled_from(list(OPERATORS)), inner).map(joined),
        max_leaves=8,
    )
)
def test_it_agrees_with_the_fractions_module(example):
    expression, value = example
    if value is None:
        with pytest.raises(ToolError, match="Division by zero"):
            evaluate(expression)
    else:
        assert as_fraction(evaluate(expression)) == value


@given(st.sampled_from(["sqrt", "exp", "log", "log10", "sin", "cos", "atan"]), st.integers(1, 5000))
def test_its_functions_agree_with_the_math_module(name, hundredths):
    value = float(evaluate(f"{name}({hundredths} / 100)"))
    assert value == pytest.approx(getattr(math, name)(hundredths / 100), rel=1e-12, abs=1e-12)


NESTED = st.recursive(
    st.sampled_from(["0", "1", "(-1)", "2", "0.5", "(1/3)", "pi", "e", "999", "1e300", "1e-300"]),
    lambda inner: (
        st.builds("({}{}{})".format, inner, st.sampled_from([*OPERATORS, "**"]), inner)
        | st.builds("{}({})".format, st.sampled_from(list(FUNCTIONS)), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(list(FUNCTIONS)), inner, inner)
    ),
    max_leaves=6,
)
SCRAPS = st.lists(st.sampled_from([*"0129.,()+-*/%^!e_ x²√°", "**", "pi", "max("]) | st.characters()).map(
    "".join
)


@settings(max_examples=300)
@given(NESTED | SCRAPS)
def test_any_input_gives_a_number_or_a_short_tool_error(expression):
    try:
        result = calculate(expression)
    except ToolError as error:
        assert 0 < len(str(error)) < 250
    else:
        assert re.match(r"(≈ )?-?\d", result)
