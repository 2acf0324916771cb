from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.core.answers.numbers import agree, numbers_in, parse_number


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("from 3-5 to -2", [3, 5, -2]),
        ("10 - 4 = 6", [10, 4, 6]),
        ("1, 2,500 and 3.", [1, 2500, 3]),
        ("H2O in m^2, x_1", []),
        ("2 million 500 thousand", [2_500_000]),
        ("٤٢ and ４２", [42, 42]),
        ("1/0, 9^999999999, 1e999999999 and " + "7" * 1001, []),
    ],
)
def test_the_numbers_in_a_text(text, values):
    assert [number.value for number in numbers_in(text)] == values


@pytest.mark.parametrize("text", ["", "x", "1 2", "18 eggs", "1 + 2", "(1,2)", "2x", "nan", "inf", "1.2.3"])
def test_a_text_that_is_more_or_less_than_one_number_is_not_parsed(text):
    assert parse_number(text) is None


@pytest.mark.parametrize(
    ("answer", "reference", "same"),
    [
        ("18.000000000000004", "18", True),
        ("18.004", "18", False),
        ("0.3", "0.30000000000000004", True),
        ("3.14", "3.14159", True),
        ("3.14159", "3.14", True),
        ("3.1", "3.14159", False),
        ("3.141", "3.14159", False),
        ("2.68", "2.675", True),
        ("0.0012", "0.00123", True),
        ("0.00", "0.00123", False),
        ("-0.67", "-2/3", True),
        ("33.3%", "1/3", True),
        ("33.3%", "33.33", False),
    ],
)
def test_numbers_agree_at_the_fewer_decimals_but_at_least_two(answer, reference, same):
    assert agree(parse_number(answer), parse_number(reference)) is same


@given(st.integers(-(10**20), 10**20), st.sampled_from(["{}", "{:,}", "${:,}.00", "**{}**", "{:_}"]))
def test_a_whole_number_is_read_back_and_differs_from_its_neighbour(value, style):
    number = parse_number(style.format(value))
    assert (number.value, number.plain) == (value, str(value))
    assert not agree(number, parse_number(str(value + 1)))


@given(st.decimals(-(10**9), 10**9, places=4), st.sampled_from(["{:f}", "{:,f}", "{:e}"]))
def test_a_decimal_is_read_exactly(value, style):
    assert parse_number(style.format(value)).value == Fraction(value)
