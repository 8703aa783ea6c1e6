import csv
import io
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cot_core import InputError, read_questions
from cot_core.questions.build import build_set
from cot_core.questions.columns import recognise
from cot_core.questions.files import parse_text, read_table

BODIES = {
    "asked": [("What is 6 times 7?", "42"), ("Ann has 3 hats and buys 2. How many now?", "5"), ("Half of 8?", "4")],
    "told": [("Add 3 and 4", "7"), ("Take 5 from 9 and double it", "8"), ("Square the number 6", "36")],
    "sums": [("3 + 4", "7"), ("12 x 2", "24"), ("9 - 1", "8")],
    "facts": [("Who wrote of a white whale?", "Melville"), ("What do bees make?", "honey"), ("Who purrs?", "cats")],
}
HEADERS = [
    None,
    ["No.", "Exercise", "Result"],
    ["No.", "Exercise", "Checked?"],
    ["No.", "Exercise", "2024 marks"],
    ["No.", "What the pupils are asked", "Result"],
    ["", "Task", "The value we are looking for"],
    ["No.", "Question", "Answer", "Did they get it?"],
]
TITLES = [[], [["Homework"]], [["Questions"]], [["Class 5b", "Week 3"], []], [["Maths test", "2024"], ["Use no pen."]]]


def as_csv(rows, separator=","):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


def pairs(found):
    return [(question.text, question.gold) for question in found.questions]


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("header", HEADERS, ids=str)
@pytest.mark.parametrize("title", TITLES, ids=str)
def test_the_header_is_found_whatever_it_says(title, header, body):
    rows = [*title, *([header] if header else []), *([at, *row] for at, row in enumerate(BODIES[body], 1))]
    for separator in ",\t":
        table = parse_text("a", as_csv(rows, separator), ".csv")
        assert (table.header_row, pairs(build_set(table))) == (len(title) + 1 if header else 0, BODIES[body])


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("title", [["Questions", "Week 3"], ["Class 5b", "Week 3"], ["Maths test", "2024"]])
def test_a_title_as_wide_as_the_table(title, body):
    table = parse_text("a", as_csv([title, ["Task", "Result"], *BODIES[body]]), ".csv")
    assert (table.header_row, pairs(build_set(table))) == (2, BODIES[body])


def test_a_templates_row_of_instructions_is_no_question():
    rows = [["Question Text", "Correct Answer"], ["The text (required)", "Its answer (optional)"], *BODIES["asked"]]
    found = build_set(parse_text("a", as_csv(rows), ".csv"))
    assert (pairs(found), found.warnings) == (BODIES["asked"], ("Row 2 was taken for a template's instructions.",))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_the_header_row_can_be_set_over_a_preview(tmp_path, suffix, lab):
    rows = [["Question", "Answer"], [], ["Ask", "Reply", "Page"], *([*row, 9] for row in BODIES["asked"] * 5)]
    path = tmp_path / f"a{suffix}"
    if suffix == ".csv":
        path.write_text(as_csv(rows), newline="")
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    table = read_table(path, 3)
    assert (table.header_row, table.columns, len(table.preview)) == (3, ("Ask", "Reply", "Page"), 12)
    assert [(number, cells[:2]) for number, cells in table.preview[:2]] == [
        (1, ("Question", "Answer")),
        (3, ("Ask", "Reply")),
    ]
    assert len(read_questions(path, header_row=3)) == len(lab("questions", path, "--header-row", 3)["questions"]) == 15
    assert (read_table(path, 0).header_row, len(read_table(path, 0).records)) == (0, 17)


@pytest.mark.parametrize(
    ("header_row", "cause"), [(1, "Row 3 has 3 cells"), (2, "Row 2 cannot be the header"), (99, "no such row")]
)
def test_a_wrong_header_row_leaves_a_preview_and_is_refused_later(header_row, cause):
    table = parse_text("a", "Quiz,Week 3\n\nNo.,question,answer\n1,How many?,4\n", ".csv", header_row)
    assert [number for number, _ in table.preview] == [1, 3, 4]
    with pytest.raises(InputError, match=cause):
        build_set(table)


def test_formats_without_rows_have_no_header():
    for text in ('[{"question": "Why?"}]', "Why?\nHow?"):
        table = parse_text("a", text, header_row=2)
        assert (table.header_row, table.preview, "header row was ignored" in table.warnings[0]) == (None, (), True)
    with pytest.raises(InputError, match="counted from 1"):
        parse_text("a", "Why?", header_row=-1)


cells = st.sampled_from(["", "question", "answer", "A", "B", "1", "2", "Why so?", "cat", "['a' 'b']", "{'text': 1}"])


@given(st.lists(st.lists(cells, max_size=6), max_size=6), st.none() | st.integers(0, 7))
def test_any_sheet_opens_with_any_header_row(rows, header_row):
    table = parse_text("a", as_csv(rows), ".csv", header_row)
    assert header_row in (None, table.header_row)
    with suppress(InputError):
        assert all(question.text for question in build_set(table, recognise(table)[0]).questions)
