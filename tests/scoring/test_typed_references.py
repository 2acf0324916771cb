"""References of every type, loaded from a table and scored against model-written replies."""

import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.answers.kinds import items_of, kind_of
from bakeoff.core.experiment import Selection
from bakeoff.datasets.load import load
from tests.datasets.files import loaded
from tests.scoring.trials import answered, scores

RIGHT, WRONG, UNSCORED = 1, 0, None
SORT = "Sort these in ascending order: 5, 1, 3"
OPTIONS = "Which?\nA. red\nB. green\nC. blue\nD. black"
HARMONY = (
    "<|channel|>analysis<|message|>Perhaps the answer is 40. No.<|end|>"
    "<|start|>assistant<|channel|>final<|message|>42<|return|>"
)

# Each row: the reference, then the answers that are right, wrong and unscored, and perhaps the prompt.
ANSWERS = [
    ("x<3", ["x < 3", "3 > x", r"(-\infty, 3)"], ["x>3", r"x \le 3"], []),
    ("x < 3", ["x<3"], ["x > 3"], []),
    ("p - q", ["-q + p"], ["p + q", "q - p"], ["p -"]),
    (r"\cot x", [r"\frac{\cos x}{\sin x}"], [r"-\cot x"], []),
    (r"x \in [-2,7]", ["[-2, 7]", r"-2 \le x \le 7"], [r"x \in (-2,7)", "-2 < x < 7"], []),
    (r"(-\infty,1) \cup (3,\infty)", ["x < 1 or x > 3"], ["1 < x < 3"], []),
    (r"\{1,3,5\}", ["{5,3,1}", "1, 3, 5"], ["{1,3}"], []),
    (r"100\text{ square units}", ["100"], ["10"], []),
    ("$204_5$", ["204_5", "204₅"], ["2045", "204_6"], []),
    ("(2,3)", ["(2, 3)"], ["(3,2)", "2.3"], []),
    ("$-5,0$", ["0, -5", "x = -5 or x = 0"], ["-5"], []),
    ("1,2,3", [r"\boxed{1}, \boxed{2}, \boxed{3}"], [r"\boxed{1}, \boxed{2}"], []),
    ("32349", [r"\boxed{32,\! 349}"], [], []),
    ("1.62", ["(1+sqrt(5))/2", "1.618"], ["(1+sqrt(6))/2"], []),
    ("] ]", ["] ].", "]]"], ["] )", "]"], []),
    (r"\frac{2023}{2024}", ["0.9995"], ["1", "1.00"], []),
    ("2.004", ["2.004"], ["2"], []),
    ("0.5", ["1/2"], ["50/101", "0.504"], []),
    (
        "5 hours",
        ["5", "5 h", "300 minutes", "5 hours in all", "five hours"],
        ["5 working days", "5 days", "5 km", "5 min"],
        [],
    ),
    (
        "12 km",
        ["12000 m", "12 kilometres", r"$12\text{ km}$", "$12$ km"],
        ["12 miles", "12 m"],
        ["7.46 miles"],
    ),
    ("$20", ["20", "20 dollars", "2000 cents", "$20 a day"], ["EUR 20", "€20", "20 euros", "20 cents"], []),
    ("60 km/h", ["60 kilometers per hour", "1 km/min"], ["60 mph", "60 m/s"], []),
    ("36 cm²", ["36 square centimeters", "36 cm^2"], ["36 m²", "36 cm"], []),
    ("100 °C", ["212 °F", "100 degrees"], ["100 °F"], []),
    ("3.5 GB", ["3500 MB"], ["3.5 MB"], []),
    ("2 hours 30 minutes", ["150 minutes", "2.5 hours"], ["2 hours"], []),
    ("42 (mugs)", ["42", "42 mugs", "42 cups"], ["41 mugs"], []),
    ("3 red balls", ["3", "3 balls"], ["4 red balls"], ["3 blue balls"]),
    ("02134", ["02134", "The code is 02134."], ["2134", "02134 or 02135"], []),
    ("025", ["25"], ["250"], [], "Find the remainder."),
    ("AB-1234", ["ab-1234", "AB 1234"], ["AB-1243", "not AB-1234"], ["AB1234"]),
    ("2:3", ["2 : 3", "2 to 3"], ["3:2"], [], "What is the ratio?"),
    ("1, 3, 5", ["1,3,5", "[1, 3, 5]", "1 3 5", "1, 3 and 5"], ["5, 3, 1", "1, 3"], [], SORT),
    ("ant bee cat", ["ant, bee, cat", "ant bee cat"], ["bee ant cat"], [], "Sort: cat ant bee"),
    (
        "red, green, blue",
        ["Blue, red and green", "\n- blue\n- red\n- green"],
        ["red, green", "red, green, pink"],
        [],
    ),
    ("2 (ft); 4 (ft)", ["2 and 4", "4 ft, 2 ft"], ["2 ft, 5 ft", "2 m, 4 m"], []),
    (
        "2024-03-05",
        ["March 5, 2024", "5th of March 2024", "2024年3月5日"],
        ["May 3, 2024", "3/6/2024"],
        ["3/5/2024", "March 5"],
    ),
    ("3/5/2024", ["03/05/2024"], ["3/5/2023"], ["March 5, 2024", "5/3/2024"]),
    ("03/05/2024", ["March 5, 2024"], ["05/03/2024"], [], "What is the date in MM/DD/YYYY?"),
    ("4 July", ["July 4th", "July 4, 1776"], ["July 14", "July 4 or July 5"], []),
    ("9:30", ["09:30", "9:30 AM", "9:30:00"], ["9:03", "9:30 or 10:30"], ["9:30 PM"]),
    ("14:00", ["14h00", "2 pm", "2:00 P.M."], ["2 am"], ["2:00"]),
    ("Y", ["yes", "True"], ["no", "yes or no"], []),
    ("TRUE", ["Yes", "Yes, it is.", "That is true."], ["No", "not true", "I don't know"], ["It holds"]),
    (["NYC", "New York"], ["NYC", "new york"], ["Boston"], []),
    (["red", "blue"], ["blue, red"], ["red"], [], "List the colours."),
    ("Ammel", ["River Ammel", "the Ammel river"], ["Elbe"], ["Amel", "Upper Ammel"]),
    ("Nethercoombe", ["In Nethercoombe"], [], []),
    ("beekeeper", ["He was a beekeeper", "bee keeper"], ["He was not a beekeeper"], []),
    ("1995", ["March 18, 1995"], ["March 18, 1996", "1995 or 1996"], []),
    (
        "Lima",
        ["Lima, not Cusco", "The capital of Peru is Lima."],
        ["Lima or Cusco", "not Lima"],
        ["Lima and Cusco"],
        "What is the capital of Peru?",
    ),
    ("Paris", [], [], ["Parisian"]),
    ("vitamin A", [], ["vitamin C"], ["vitamin"]),
    (
        "Anna Roe",
        ["The song was first recorded long ago by Anna Roe."],
        ["It was Tom Roe"],
        ["It went from Anna Roe to Tom Lee."],
        "Who wrote the song?",
    ),
    ("> > >", [">>>"], ["> >"], []),
    (r"\begin{pmatrix} 1/5 \\ -2 \end{pmatrix}", [r"\begin{bmatrix}0.2\\-2\end{bmatrix}"], ["3"], []),
    (r"11,\! 111,\! 100", ["11111100"], ["11"], []),
    ("nonlinear", ["(B) nonlinear"], ["(A) linear"], []),
    ("Kansas", [], [], ["Kansas City"]),
    ("increase", [], ["decrease"], []),
    ("World War II", [], ["World War I"], ["World War 2"]),
    ("3rd", ["third", "3"], ["2nd"], []),
    ("a.b@c.org", ["A.B@c.org"], ["ab@c.org", "a-b@c.org"], []),
    ("x != 3", ["x ≠ 3", r"3 \neq x"], ["x = 3", "x != 4"], []),
    ("60 mph", ["60"], ["60 km/h"], ["60 miles"]),
    ("York", [], [], ["New York"]),
    ("Albert Einstein", [], ["Albert Camus"], ["Einstein"]),
    ("not spam", [], ["spam"], []),
    # A measure in several parts.
    ("90 minutes", ["1h 30m", "1h30", "1 hr 30 min", "an hour and a half"], ["1 hour 90 minutes"], []),
    (
        "2 hours",
        ["2 hours or 120 minutes"],
        ["2h15", "2 hours and a half", "2 days 2 hours", "2 hours or 3 days"],
        [],
    ),
    ("5 ft 6 in", ["66 inches", "5'6\"", "5.5 ft"], ["5 ft", "5 ft 7 in"], []),
    ("6 ft", ["6'"], ["6'2\""], []),
    ("40 months", ["3 years and 4 months"], ["3 years"], []),
    ("£3.50", ["350p", "3 pounds 50 pence"], ["3 pounds"], []),
    # A bound is an answer only where one is asked for.
    ("12", ["about 12"], ["at least 12", "over 12", "<12", "12 or more", "12+"], [], "How many are left?"),
    ("5", ["At least 5 buses"], ["at most 5"], [], "How many buses are needed?"),
    ("1945", ["In 1945"], ["before 1945", "1945 BC"], [], "In which year did it end?"),
    # Units, currencies and scales.
    ("5 kWh", ["5 kilowatt-hours", "18 MJ"], ["5 kW"], []),
    ("20 N·m", ["20 Nm", "20 newton-meters"], ["20 N"], []),
    ("9.8 m/s^2", ["9.8 m s^-2"], ["9.8 m/s"], []),
    ("-5°C", ["-5 C", "5 degrees below zero"], ["5 C"], []),
    ("500 mg", ["0.5 g"], ["500 mcg"], ["500 mg/kg", "500 IU"]),
    ("USD 20", ["$20", "US$20"], ["20 CAD", "CA$20", "20 pesos", "R$20", "₩20"], []),
    ("450 SEK", ["450 kr", "SEK 450", "450"], ["450 NOK", "$450"], []),
    ("$15/hour", ["15 dollars an hour", "$15/hr"], ["$15 per day"], []),
    ("$2.5M", ["2.5M", "USD 2.5 mn", "$2.5MM"], ["$2.5B"], []),
    ("3.2B", ["3.2 billion"], ["3.2"], []),
    ("150", ["2 hours 30 minutes", "2.5 hours"], ["2 hours"], [], "How many minutes does it take?"),
    ("21", ["21 days"], ["3 weeks"], [], "How many days are in 3 weeks?"),
    ("5000 m", ["5,000 metres"], ["5 km"], [], "Convert 5 km to metres."),
    ("2000 m", ["2 km"], [], [], "He walks 2 km out, and rides back. How far does he ride?"),
    ("0.75", [".75"], ["3/4"], [], "Write 3/4 as a decimal."),
    ("40", ["up to 40"], [], [], "How many fit in the room?"),
    ("BA 249", ["BA249"], ["BA 294"], []),
    ("0", ["None"], ["I don't know"], [], "How many are left?"),
    ("5 km", [], ["5 nautical miles", "5 light years"], ["5 blocks"]),
    ("2.4GHz", ["2400 MHz"], ["2.4 MHz"], []),
    ("100 Mbps", ["100 megabits per second"], ["100 MB/s"], []),
    ("0.25 mol/L", ["250 mM"], ["0.25 mol"], []),
    # Shares and directions.
    ("12.5%", ["12.5 percentage points"], ["$12.5", "12.5 kg", "12.5 basis points"], []),
    ("0.5", ["50%", "1 in 2"], ["0.5%"], [], "What is the probability?"),
    ("1", ["100%"], ["1%", "1 in 6"], [], "What is the probability?"),
    ("-15%", ["a 15% decrease", "down 15%"], ["15% increase", "15%"], []),
    ("20% increase", ["up 20%", "+20%"], ["down 20%", "20% decrease", "-20%"], []),
    # Dates and times.
    ("5 March 2024", ["20240305", "March fifth, 2024"], ["4 or 5 March 2024", "March 5, 2024 or later"], []),
    ("2024-03", ["March 2024", "03/2024"], ["2024-04", "February or March 2024"], []),
    ("9 PM", ["nine pm", "9 at night", "2100 hours", "Day 2 - 9 PM"], ["8 or 9 PM", "8-9 PM"], []),
    ("3 PM EST", ["15:00 EST", "3pm ET", "3 PM"], ["3 PM PST"], ["noon PST"]),
    ("1:23:45", ["1h 23m 45s"], ["1h 23m 46s"], []),
    ("9am-5pm", ["9 AM to 5 PM", "09:00–17:00"], ["9am-6pm", "9am or 5pm"], ["9am"]),
    ("July 20, 1969", ["7/20/69", "July 20,1969"], ["7/20/68", "2069-07-20"], []),
    # Yes and no.
    ("Yes", ["Absolutely"], ["I can't say yes", "No idea", "Definitely not"], []),
    ("No", ["No it is not", "Definitely not"], ["No idea", "7", "0.5"], []),
    # Lists.
    ("Ann, Bob, Cy", ["Cy | Bob | Ann", "1. Cy 2. Ann 3. Bob", "Cy/Ann/Bob"], [], [], "Who placed an order?"),
    ("boil, steep, pour", [], ["pour, steep, boil"], [], "What are the steps?"),
    ("lint, build, deploy", ["deploy, lint, build"], [], [], "Which stages failed?"),
    ("France, Portugal", ["Portugal and France"], ["France"], [], "Which countries border Spain?"),
    ("3, 4", ["3 and 4"], ["4, 3"], [], "What are the width and height?"),
    ("0,5", ["x = 0 or x = 5"], ["0.5"], [], "Solve x^2 = 5x."),
    ("0,5", ["0.5"], ["5, 0"], [], "Solve 2x = 1."),
    # Codes.
    (
        "ann@example.com",
        ["It is <ann@example.com>."],
        ["joann@example.com", "ann@example.com or a@b.org"],
        [],
    ),
    ("https://example.com/docs", ["See https://example.com/docs/"], ["https://example.com/doc"], []),
    ("(555) 123-4567", ["Call 5551234567"], ["555-123-4568"], ["+1 555 123 4567"]),
    ("SW1A 1AA", ["It is SW1A 1AA.", "SW1A1AA"], ["SW1A 1AB"], []),
    ("3.10", ["Python 3.10"], ["3.1"], [], "Which version added it?"),
    ("H2O", [r"\text{H}_2\text{O}"], ["H2O2"], []),
    ("3:4", [], ["4:3"], ["6:8"], "What is the ratio?"),
    ("1920x1080", ["1920 by 1080 pixels"], ["1080×1920"], []),
    # Options.
    ("C. blue", ["C", "blue", "option c", "Not A, but C"], ["A", "C (or possibly D)"], ["C. red"], OPTIONS),
    ("B. x^2", ["B", "x^2"], ["A"], [], "Which?\nA. 2x\nB. x^2"),
    ("B", ["0.5"], ["2"], [], "Which?\nA. 2\nB. 1/2"),
    ("AC", ["C and A", "AC", "A. red, C. blue"], ["A", "ABC"], [], OPTIONS),
    # Formulas.
    ("x^2 + 2x + 1", ["(x+1)^2 = x^2+2x+1"], ["(x+1)^2"], [], "Expand (x+1)^2."),
    ("(x-1)(x+1)", ["(x+1)(x-1)"], ["x^2 - 1"], [], "Factor $x^2-1$."),
    ("3/4", ["0.75"], ["6/8"], [], "Simplify 6/8."),
    ("x = 2, y = 3", ["(2, 3)"], ["(3, 2)"], []),
    ("x^2 + C", ["x^2 + c"], ["2x^2 + c"], []),
    ("2, 2, 3", ["3, 2, 2"], ["2, 3, 3"], []),
    ("cos(x)", [r"dy/dx = \cos x", "f'(x) = cos(x)"], ["dy/dx = -cos(x)"], []),
    # What may be the reference, rounded or written another way, is not called wrong.
    ("37.8 °C", [], ["37.9 °C", "38 °C"], ["37.78 °C"]),
    ("30.65", [], ["30.6", "31"], ["30.7"]),
    ("$30.65", [], ["$30.70"], []),
    ("22.9", [], ["22.86"], [], "Round the result to one decimal place."),
    ("29%", [], ["29.6%"], ["29.17%"]),
    ("29", [], ["29.17"], []),
    ("6.02e23", [], ["6.2e23"], ["6.022e23"]),
    ("1 month", [], ["20 days"], ["30 days", "4 weeks"]),
    ("120/80", ["120/80 mmHg"], ["140/90"], ["150/100", "1.5", "120 over 80"]),
    ("4", [], ["3/5"], ["4/5"], "Rate it from 1 to 5."),
    ("35%", ["280 (35%)"], ["280 (30%)"], []),
    ("20", [], ["0.3 (30%)"], ["0.2 (20%)"]),
    ("21", [], ["3 weeks is 20 days"], ["3 weeks is 21 days"], "How many days are in 3 weeks?"),
    ("12", [], ["Tom is 8 and Sue is 9"], ["Tom is 8 and Sue is 12"], "How old is Tom?"),
    ("2", ["2 min"], [], ["2 hours"], "How many minutes does it take?"),
    ("45.2", ["45,200,000"], ["45,200"], [], "What was the income, in millions?"),
    ("3", [], ["Second floor", "unknown"], ["Third floor"]),
    ("$0", [], ["Unknown"], ["Free"]),
    ("9π", [r"9\pi \text{ cm}^2"], [r"9\pi^2"], []),
    ("O(log n)", [], ["Linear, O(n)"], ["Logarithmic, O(log n)"]),
    ("2, 3, 5", [], ["2, 3"], ["2 × 3 × 5"]),
    ("02139", [], ["02138-4307"], ["02139-4307"]),
    ("Q3", [], ["Fourth quarter"], ["Third quarter"]),
    ("A, C", ["red, blue"], ["red, green"], [], OPTIONS),
    (
        "B",
        [],
        ["The chess club is smallest."],
        ["The art club is smallest."],
        "Who?\nA. chess club\nB. art club",
    ),
    ("Cuba, Trinidad and Tobago, Haiti", [], ["Cuba, Haiti"], ["Cuba, Haiti, Trinidad and Tobago"]),
    ("line manager", ["Your line manager", "line managers"], ["director"], ["Direct manager"]),
    ("Pacific Ocean", ["The Pacific"], ["Atlantic Ocean"], [], "Which ocean is largest?"),
    ("cats", [], [], ["cat"], "What is the plural of cat?"),
    ("1042; 1057", ["1057 and 1042"], ["1042"], [], "Which order IDs are late?"),
    ("carbon dioxide", [], ["O2"], ["CO2"]),
    ("$80,000 - $100,000", [], ["$70k to $100k"], ["$80k to $100k"]),
    ("unknown", ["Not stated", "I don't know"], ["James"], []),
    # Text.
    ("19th century", ["the nineteenth century"], ["18th century"], []),
    ("Na", [], ["Potassium (K)"], ["Sodium (Na)"]),
    ("AB-", [], ["AB+", "AB"], []),
    ("United States", [], ["United Kingdom"], ["USA"]),
    ("John Adams", [], ["I don't think it is John Adams"], ["The son of John Adams"], "Who was president?"),
]
REPLIES = [
    ("A", "If we check (A), it fails. That leaves (B)", WRONG, OPTIONS),
    ("B", "If we check (A), it fails. That leaves (B)", RIGHT, OPTIONS),
    ("A", "(a) The flow of the water is\nslower when", WRONG, OPTIONS),
    ("D", "A项错误。答案：D", RIGHT, OPTIONS),
    ("D", "A项错误，故选D。", RIGHT, OPTIONS),
    ("D", "【答案】Ｄ", RIGHT, OPTIONS),
    ("B", "答案是B项", RIGHT, "哪个？\nA．红\nB．绿"),
    ("B", "答案：（B）", RIGHT, "哪个？\n（A）红\n（B）绿"),
    *(
        ("12", f"{mark} 12\nDas sind 3 Kisten.", RIGHT, "?")
        for mark in ("Antwort:", "Réponse :", "Ответ:", "[ANSWER]", "ＡＮＳＷＥＲ：")
    ),
    ("-1", '{\n "answer": -1,\n "steps": 3\n}', RIGHT, "?"),
    (r"-\sqrt{1}", '{\n "answer": -1,\n "steps": 3\n}', RIGHT, "?"),
    ("10", "There are 10 episodes in season 4.", RIGHT, "How many episodes has season 4?"),
    ("1938", "It began in 1938, at $2 an hour.", RIGHT, "When did it begin?"),
    ("6", "5x = 30\nx = 6\nVerification: 6/2 + 6/3 = 5", RIGHT, "?"),
    (r"3\sqrt{13}", r"As $117 = 9 \cdot 13$, d = \sqrt{117} = 3\sqrt{13}", RIGHT, "?"),
    ("15 minutes", "The break is 1 hour 15 minutes.", WRONG, "?"),
    ("135 minutes", "It takes **2 hours and 15 minutes**.", RIGHT, "?"),
    ("$45", "You get $45.00 within 5 business days.", RIGHT, "?"),
    ("C", "Red (A) is too warm, so C.", RIGHT, OPTIONS),
    ("€4.99", "Shipping is €4.99 for orders under €50.", RIGHT, "?"),
    ("C", "I'd go with C.", RIGHT, OPTIONS),
    ("red; blue", "They are:\n- blue\n- red\n\nAsk if you need more!", RIGHT, "?"),
    ("1038", "It was the capital from 1038 until 1596.", UNSCORED, "When did it become the capital?"),
    ("42", HARMONY, RIGHT, "?"),
    ("42", "[THINK]ANSWER: 40[/THINK]42", RIGHT, "?"),
    ("40", "<|channel|>analysis<|message|>The answer is 40", WRONG, "?"),
]


async def value_of(case, reply):
    score = (await scores("answer", case, answered(reply)))["correct"]
    assert score.state != "not_applicable" and score.reason
    return score.value


def cases_of(*answers, prompt="Well?"):
    return loaded([{"question": prompt, "answer": answer} for answer in answers]).cases


@pytest.mark.parametrize("row", ANSWERS, ids=lambda row: str(row[0]))
async def test_an_answer_is_compared_by_the_type_of_its_reference(row):
    reference, right, wrong, unscored, *prompt = row
    (case,) = cases_of(reference, prompt="".join(prompt) or "Well?")
    wanted = (
        dict.fromkeys([case.expected, *right], RIGHT) | dict.fromkeys(wrong, WRONG) | dict.fromkeys(unscored)
    )
    assert {answer: await value_of(case, f"ANSWER: {answer}") for answer in wanted} == wanted


@pytest.mark.parametrize(("reference", "reply", "value", "prompt"), REPLIES)
async def test_the_answer_is_found_in_any_script_and_outside_thinking(reference, reply, value, prompt):
    assert await value_of(cases_of(reference, prompt=prompt)[0], reply) == value


@pytest.mark.parametrize(
    ("column", "answer", "value"),
    [
        (["10001", "02134"], "10,001.0", WRONG),
        (["3/5/2024", "13/5/2024"], "3 May 2024", RIGHT),
        (["3/5/2024", "13/5/2024"], "March 5, 2024", WRONG),
        (["$-5,0$", "2.5", "(2,3)"], "0, -5", RIGHT),
        (["(2,3)", "1", "2"], "(2, 3)", RIGHT),
        (["positive", "very positive"] * 2, "very positive", WRONG),
        (["N", "Fe", "O"], "no", WRONG),
    ],
)
async def test_the_rest_of_the_column_decides(column, answer, value):
    assert await value_of(cases_of(*column)[0], f"ANSWER: {answer}") == value


@pytest.mark.parametrize(
    ("value", "number_format", "right", "wrong"),
    [
        (7, "000", "007", "7"),
        (datetime.time(14, 30), "h:mm", "14:30", "2:30 am"),
        (1 / 3, "0.0%", "33.3%", "33%"),
        (datetime.datetime(2024, 3, 5), "m/d/yyyy", "3/5/2024", "5/3/2024"),
        (datetime.datetime(2024, 3, 5), "dd/mm/yyyy", "05/03/2024", "May 3, 2024"),
        (datetime.datetime(2024, 3, 1), "mmm yyyy", "March 2024", "April 2024"),
        (45, '"$"#,##0.00', "45 dollars", "€45"),
        (-19.9, "#,##0.00 [$€-407];[Red]-#,##0.00", "-19.90", "-$19.90"),
        (2.54, '0.0" kg"', "2540 g", "2.5 lb"),
        (2500000, '0.0,,"m"', "2500000", "2.5"),
        (datetime.timedelta(minutes=90), "[h]:mm", "90 minutes", "130 minutes"),
        (12.3456, "0.0", "12.3", "12.4"),
        (12.3456, "0.0", "12.3456", "12"),
    ],
)
async def test_a_spreadsheet_cell_is_right_as_it_is_shown(tmp_path, value, number_format, right, wrong):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    book.active.append(["Well?", value])
    book.active["B2"].number_format = number_format
    book.save(tmp_path / "cases.xlsx")
    (case,) = load(Selection(datasets=(str(tmp_path / "cases.xlsx"),))).cases
    assert [await value_of(case, f"ANSWER: {answer}") for answer in (right, wrong)] == [RIGHT, WRONG]


PIECES = [*"013/:-.,;()[]$% ", "12", "2024", "May", "pm", "km", " and ", "yes", "A", "°", "\n"]
NOISE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@settings(max_examples=300)
@given(NOISE)
def test_any_reference_has_a_type_and_at_least_one_item(text):
    assert kind_of(text, SORT) and items_of(text)
