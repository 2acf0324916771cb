import datetime
import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest
import yaml

from bakeoff.core.decoding import read_bytes, read_text
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Selection
from bakeoff.datasets.files import table
from bakeoff.datasets.files.read import read_table
from bakeoff.datasets.load import load
from tests.conftest import ROOT
from tests.datasets.files import as_csv, as_xlsx, loaded, pairs, refusal, remarks

HEADER = ["id", "question", "answer", "topic"]
BODY = [
    ["a", 'Zoë\'s "big" jar holds 1,200 beans; she adds 34. How many now?', 1234, "café"],
    ["b", "Half of 5?\nGive a decimal.", 2.5, "sums"],
    ["c", "What is 3 - 10?", -7, "sums"],
]
ROWS = [HEADER, *BODY]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in BODY]
COLUMNS = {name: [record[name] for record in RECORDS] for name in HEADER}
CSV = as_csv(ROWS, lineterminator="\n")
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)

SAME = {
    "csv": CSV,
    "tsv": as_csv(ROWS, "\t"),
    "bars": as_csv(ROWS, "|"),
    "all quoted": as_csv(ROWS, quoting=1),
    "Excel's UTF-8": as_csv(ROWS).encode("utf-8-sig"),
    "Excel's Unicode text": as_csv(ROWS, "\t").encode("utf-16"),
    "UTF-16 without a mark": CSV.encode("utf-16-be"),
    "UTF-32": CSV.encode("utf-32"),
    "Windows code page": as_csv(ROWS).encode("cp1252"),
    "old Mac": CSV.replace("\n", "\r").encode("mac_roman"),
    "doubled returns": CSV.replace("\n", "\r\r\n"),
    "decimal commas": as_csv(ROWS, ";").replace("2.5", "2,5").replace("1234", "1.234"),
    "declared separator": "sep=;\n" + as_csv(ROWS, ";"),
    "titles": "Quiz for week 3,,,\nExported: Monday\n\n" + CSV,
    "a title like YAML": "Exported: Monday\n- draft\n" + CSV,
    "empty rows": as_csv([HEADER, [], BODY[0], ["", " ", "", ""], *BODY[1:], [""] * 4]),
    "padded header": CSV.replace("id,question,answer,topic", " ID , Question\xa0,ANSWER , Topic"),
    "empty columns": as_csv([["", *row, "", ""] for row in ROWS]),
    "total": CSV + "Total,,1229.5,\n",
    "two files joined": as_csv(ROWS[:2]).encode("utf-8-sig")
    + as_csv([HEADER, *BODY[1:]]).encode("utf-8-sig"),
    "fenced": f"```csv\n{CSV}```\n",
    "gzipped csv": gzip.compress(CSV.encode()),
    "json lines": LINES,
    "json lines from PowerShell": LINES.replace("\n", "\r\n").encode("utf-16"),
    "json lines with comments": f"// week 3\n\n{LINES}\n",
    "gzipped json lines": gzip.compress(LINES.encode()),
    "json": RECORDS,
    "json on one line": json.dumps(RECORDS),
    "json edited by hand": "// week 3\n" + json.dumps(RECORDS, indent=1).replace("\n }", ", // checked\n }"),
    "json from jq": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "json under a key": {"version": 2, "examples": RECORDS},
    "json by id": {record["id"]: {name: record[name] for name in HEADER[1:]} for record in RECORDS},
    "json by column": COLUMNS,
    "json by column and row": {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
    "json split": {"columns": HEADER, "index": [0, 1, 2], "data": BODY},
    "json rows": ROWS,
    "json nested": [
        {"id": id, "inputs": {"question": text}, "outputs": {"answer": answer}, "metadata": {"topic": topic}}
        for id, text, answer, topic in BODY
    ],
    "json with keys typed by hand": LINES.replace('"answer"', '"Answer "', 1),
    "yaml": yaml.safe_dump(RECORDS),
    "yaml under a key": yaml.safe_dump({"cases": RECORDS}),
    "yaml documents": yaml.safe_dump_all(RECORDS, explicit_start=True),
    "xlsx": as_xlsx(ROWS),
    "xlsx with a title and a margin": as_xlsx([["Quiz"], [], *([None, *row] for row in ROWS)]),
    "xlsx with notes on the first sheet": as_xlsx(
        ROWS, lambda sheet: sheet.parent.create_sheet("Notes", 0).append(["Ask Zoë", "before use"])
    ),
    "gzipped xlsx": gzip.compress(as_xlsx(ROWS)),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_reads_like_the_clean_one_whatever_its_form(form):
    cases = loaded(SAME[form]).cases
    assert [[case.id, case.prompt, case.expected, case.labels] for case in cases] == [
        [id, prompt, str(answer), {"topic": topic}] for id, prompt, answer, topic in BODY
    ]


def test_the_content_tells_the_format_when_the_name_says_another():
    assert pairs(LINES, "cases.csv") == pairs(CSV, "cases.xlsx") == pairs(as_xlsx(ROWS), "cases.json")


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("titles", "Passed over as titles: rows 1, 2 ('Quiz for week 3')"),
        ("total", "Passed over as a total: row 5"),
        ("two files joined", "a repeated header: row 3"),
        ("Windows code page", "Windows-1252, by guess"),
        ("decimal commas", "'1.234' (row 2) is 1234"),
        ("xlsx with notes on the first sheet", "Sheets passed over: 'Notes'"),
        ("json", "Prompt: 'question'. Answer: 'answer'. Id: 'id'. Labels: 'topic'."),
    ],
)
def test_remarks_say_what_was_understood_and_what_was_passed_over(form, said):
    assert said in remarks(SAME[form])


@pytest.mark.parametrize(
    ("page", "prompt"),
    [
        ("cp1252", "Größe: ½ m² für 5 €?"),
        ("cp1250", "Ile jabłek ma Łukasz, jeśli zjadł pięć?"),
        ("cp1251", "Сколько яблок осталось у Маши?"),
        ("cp1253", "Πόσα μήλα έχει η Μαρία τώρα"),
        ("cp1254", "Ayşe kaç elma aldı, öğrenci?"),
        ("cp932", "りんごは何個ありますか？"),
        ("gbk", "小明有多少个苹果？"),
        ("cp949", "사과는 몇 개입니까?"),
    ],
)
def test_code_pages_are_told_apart(page, prompt):
    assert pairs(f"question\tanswer\n{prompt}\t3\n".encode(page)) == [(prompt, "3")]


def test_a_file_in_two_encodings_shows_a_garbled_word_and_naming_one_finds_the_line():
    mixed = "question,answer\nZoë?,1\n".encode() + b"Zo\xeb?,2\n"
    assert "by guess: if 'ZoÃ«' looks wrong" in remarks(mixed)
    assert refusal(mixed, encoding="utf-8").startswith(
        "cases, line 3: the file is read as UTF-8, but this line"
    )


@pytest.mark.parametrize("start", ["BMI", "MZ", "ID3", "\x1b[0m"])
def test_text_that_begins_like_a_binary_file_is_read(start):
    assert pairs(f"{start},question,answer\n20,Zoë?,1\n") == [("Zoë?", "1")]


def test_a_letter_far_into_a_file_decides_its_encoding():
    rows = "".join(f"What is {number} plus one?,{number + 1}\n" for number in range(12_000))
    for encoding in ("utf-8", "cp1252"):
        assert pairs(f"question,answer\n{rows}Zoë?,1\n".encode(encoding))[-1] == ("Zoë?", "1")


def test_the_encoding_flag_overrides_the_guess(cli):
    Path("cases.csv").write_bytes("question,answer\nWie groß?,1\n".encode("cp850"))
    guessed = cli("datasets", "show", "cases.csv").out
    assert "by guess" in guessed and "--encoding" in guessed
    named = cli("datasets", "show", "cases.csv", "--encoding", "cp850").out
    assert "Wie groß?" in named and "Encoding: cp850." in named


@pytest.mark.parametrize("name", ["klingon", "base64", "idna", ""])
def test_a_name_that_is_no_text_encoding_is_refused(cli, name):
    result = cli("datasets", "show", "math30", "--encoding", name)
    assert result.code == 2 and f"--encoding cannot be '{name}'. It should name a text encoding" in result.err


def test_a_guess_is_reported_for_a_squad_file_too():
    paragraph = {
        "context": "Le café",
        "qas": [{"question": "Où est le café ?", "answers": [{"text": "ici"}]}],
    }
    content = json.dumps({"data": [{"title": "a", "paragraphs": [paragraph]}]}, ensure_ascii=False)
    assert "Windows-1252, by guess" in remarks(content.encode("cp1252"), "squad.json")


BAD = {
    "cases is empty": "\n \n",
    "cases has no cases": "question,answer\n",
    "row 3: '7' lies beyond the table's 2 columns": "question,answer\nA?,1\nAdd 3, 4?,7\n",
    "row 3: it has 4 cells, and the other rows have 3": "question,answer,note\nA?,1,\nAdd 3, 4?,7,\nB?,2,\n",
    "row 2: a quotation mark opens a cell": 'question,answer\n"A?,1\nB?,2\n',
    "row 1: 2 columns are named 'answer'": "question,answer,answer\nA?,1,2\n",
    "line 2: there is a zero byte": "question,answer\nA?\0,1\n",
    "not a text file": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\xff",
    "line 3: not valid JSON": LINES[:-20],
    "line 1: not valid JSON": LINES.replace('"a",', '"a"'),
    "duplicate key": '[{"question": "A?", "answer": 1, "answer": 2}]',
    "item 2: 'B?' is not a record": [{"question": "A?", "answer": 1}, "B?"],
    "the columns differ in length": {"question": ["A?", "B?"], "answer": [1]},
    "several lists of records: 'train', 'test'": {"train": RECORDS, "test": RECORDS},
    "is not a dataset: it has no list of records, only 'criteria'": {"criteria": {"score": 0.5}},
    "line 3: 'question' is given twice": "- question: A?\n  answer: 1\n  question: B?\n  answer: 2\n",
    "line 1: YAML would cut this text at '#'": "- question: Who lives at #4?\n  answer: Ann\n",
    "line 1: not valid YAML": "- question: Add: 1, 2\n  answer: 3\n",
    "damaged gzip": gzip.compress(CSV.encode())[:-12],
    "damaged workbook": as_xlsx(ROWS)[:900],
    "cell B2: the formula has never been computed": as_xlsx([HEADER[1:3], ["A?", "=1+1"]]),
    "row 3: the answer 2024-03-04 is a date": as_xlsx(
        [HEADER[1:3], ["A?", 1], ["B?", datetime.date(2024, 3, 4)]]
    ),
    "git lfs pull": "version https://git-lfs.github.com/spec/v1\n",
    "is a web page": "<!DOCTYPE html><html></html>",
}


@pytest.mark.parametrize("message", BAD)
def test_a_damaged_file_is_refused_with_its_name_the_place_and_the_cause(message):
    said = refusal(BAD[message])
    assert said.startswith("cases") and message in said


def test_yaml_values_stay_as_typed():
    typed = ["no", "1:30", "007", "1.10", "2024-01-05", "on"]
    content = "".join(f"- question: Q{place}?\n  answer: {text}\n" for place, text in enumerate(typed))
    assert [answer for _, answer in pairs(content)] == typed


def test_yaml_anchors_share_fields():
    content = "- &base {question: A, answer: 1, topic: sums}\n- <<: *base\n  question: B\n"
    assert pairs(content) == [("A", "1"), ("B", "1")]


def test_quotes_in_unquoted_tsv_are_text_and_swallow_no_row():
    assert pairs('question\tanswer\n"Hi" has how many letters?\t2\n') == [('"Hi" has how many letters?', "2")]
    assert pairs('question\tanswer\n"Open\t1\nA pipe of 2"\t2\n') == [('"Open', "1"), ('A pipe of 2"', "2")]


def test_rows_that_only_resemble_trimmings_are_kept_or_refused():
    assert len(pairs("topic,question,answer\nx,A?,1\nx,B?,2\nsum,What is 1 + 2?,3\n")) == 3
    assert "row 2: the answer" in refusal("question,answer\n# of legs on a cat?\nB?,2\n")
    assert "row 1: the answer" in refusal(
        "How many legs has a cat?\nHow many legs has a hen?\t2\nAn ant?\t6\n"
    )


def test_a_markdown_table_is_a_table():
    assert pairs("| Question | Answer |\n|---|--:|\n| Add 1, 2 | 3 |\n") == [("Add 1, 2", "3")]


def test_a_single_column_is_not_split_at_its_commas():
    assert pairs("prompt\nRed, or blue?\nUp, or down?\n") == [("Red, or blue?", None), ("Up, or down?", None)]


def test_a_workbook_gives_percentages_and_merged_cells_as_they_are_shown():
    def change(sheet):
        sheet["B2"].number_format = "0%"
        sheet.merge_cells("C2:C3")

    cases = loaded(as_xlsx([HEADER[1:], ["A?", 0.07, "sums"], ["B?", 0.1 + 0.2]], change)).cases
    assert [(case.expected, case.labels["topic"]) for case in cases] == [("7%", "sums"), ("0.3", "sums")]


def test_of_two_sheets_with_cases_one_must_be_named():
    def change(sheet):
        other = sheet.parent.create_sheet("Week 2")
        other.append(["question", "answer"])
        other.append(["Late?", 9])

    assert "Name one: 'book.xlsx#Sheet'" in refusal(as_xlsx(ROWS, change), "book.xlsx")
    dataset = load(Selection(datasets=("book.xlsx#Week 2",)))
    assert (dataset.name, dataset.cases[0].expected) == ("book#Week 2", "9")
    with pytest.raises(UserError, match="Did you mean 'Week 2'"):
        load(Selection(datasets=("book.xlsx#Week2",)))


def test_the_example_spreadsheet_loads():
    dataset = load(Selection(datasets=(str(ROOT / "examples" / "cases.xlsx"),)))
    assert [case.expected for case in dataset.cases] == [
        *(f"{value:g}" for value in (84 / 6 * 2, 240 * 0.85 / 2, 4.5 + 1.2 * 7, -(-1130 // 48))),
        *("Tuesday", str(1460 - 387 + 12 * 36), f"{16 / 640:.1%}", "no"),
    ]
    assert (dataset.cases[0].id, dataset.cases[0].labels) == (
        "refund-1",
        {"topic": "refunds", "difficulty": "easy"},
    )


def test_nesting_past_the_limit_is_refused():
    assert "more than 200 levels" in refusal("[" * 100_000)
    assert "more than 200 levels" in refusal("- " * 100_000 + "x", "cases.yaml")


def test_yaml_aliases_cannot_fill_the_memory():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    assert "aliases stand for more than" in refusal("\n".join(["a0: &a0 x", *lines]), "cases.yaml")


def test_size_is_limited_before_and_after_unpacking():
    Path("plain").write_bytes(b"x" * 3000)
    Path("packed").write_bytes(gzip.compress(b"x" * 3000))
    for name in ("plain", "packed"):
        assert read_text(Path(name), limit=3000) == "x" * 3000
        with pytest.raises(UserError, match="larger than the limit"):
            read_bytes(Path(name), limit=2999)


def test_a_workbook_that_unpacks_past_the_limit_is_refused_unopened():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "")
        archive.filelist[0].file_size = 300 * 2**20
    assert "unpacks to more than 256 MB" in refusal(content.getvalue())


@pytest.mark.parametrize("form", ["csv", "json lines", "json", "yaml", "xlsx"])
@pytest.mark.parametrize(
    ("limit", "said"), [("ROW_LIMIT", "2 rows"), ("COLUMN_LIMIT", "2 columns"), ("CELL_LIMIT", "2 cells")]
)
def test_rows_and_cells_are_limited(monkeypatch, form, limit, said):
    monkeypatch.setattr(table, limit, 2)
    assert f"more than {said}" in refusal(SAME[form])


def test_the_table_reader_serves_files_that_are_no_datasets():
    Path("ratings").write_bytes("Ratings\n\nTrial;Score\nt1;4\n".encode("utf-16"))
    found = read_table(Path("ratings"), lambda name: name.lower() in ("trial", "score"))
    assert [(row.number, row.cells) for row in found.rows] == [(4, {"Trial": "t1", "Score": "4"})]
