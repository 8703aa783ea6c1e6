import csv
import io
import json
import zipfile
from contextlib import suppress

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cot_core import Columns, InputError, read_questions
from cot_core.questions.build import build_set, typed_question
from cot_core.questions.files import parse_text

FIRST, SECOND = "Zoë has 3 pears, and buys 2. How many now?", "What is half of 5?"
CLEAN = [(FIRST, "5"), (SECOND, "2.5")]
CSV = f'question,answer\n"{FIRST}",5\n{SECOND},2.5\n'


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(path, **options)

    return read


def pairs(found):
    return [(question.text, question.gold) for question in found.questions]


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


BENCHMARKS = {
    "MultiArith/MultiArith.json": (600, "number", "39"),
    "grade-school-math/test.jsonl": (1319, "number", "18"),
    "AddSub/AddSub.json": (395, "number", "43"),
    "AQuA/test.json": (254, "choice", "A"),
    "SingleEq/questions.json": (508, "number", "43"),
    "SVAMP/SVAMP.json": (1000, "number", "51"),
    "CommonsenseQA/dev_rand_split.jsonl": (1221, "choice", "A"),
    "StrategyQA/task.json": (2290, "yes_no", "yes"),
    "last_letters/last_letters.json": (500, "text", "yajo"),
    "coin_flip/coin_flip.json": (500, "yes_no", "yes"),
}


@pytest.mark.parametrize("name", BENCHMARKS)
def test_a_benchmark_opens_as_it_is(data, name):
    found = read_questions(data / "zero_shot_cot/dataset" / name)
    assert (len(found), found.answer_type, found.questions[0].gold) == BENCHMARKS[name]
    assert not found.warnings
    assert all(question.gold is not None for question in found.questions)
    assert {len(question.choices) for question in found.questions} == {5 if found.answer_type == "choice" else 0}


SAME_AS_CLEAN = {
    "clean.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "utf16.csv": CSV.encode("utf-16"),
    "windows.CSV": CSV.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": f"sep=;\nQuestion;Answer\n{FIRST};5\n{SECOND};2,5\n",
    "title.csv": f"Questions,\nWeek 3,\n,\n{CSV}\n,\n",
    "loud.csv": CSV.replace("question,answer", " QUESTION , Correct_Answer "),
    "no-header.csv": CSV.partition("\n")[2],
    "own-names.csv": CSV.replace("question,answer", "Task,Value"),
    "header-twice.csv": CSV.replace(",5\n", ",5\nquestion,answer\n"),
    "tabs.tsv": f"question\tanswer\n{FIRST}\t5\n{SECOND}\t2.5\n",
    "excel-unicode.txt": f"question\tanswer\r\n{FIRST}\t5\r\n{SECOND}\t2.5\r\n".encode("utf-16"),
    "list.json": json.dumps([{"Question": FIRST, "Answer": 5.0}, {"question": SECOND, "answer": "2.50"}]),
    "wrapped.json": json.dumps({"name": "x", "data": [{"q": FIRST, "a": 5}, {"q": SECOND, "a": 2.5}]}),
    "columns.json": json.dumps({"question": [FIRST, SECOND], "answer": [5, 2.5]}),
    "pandas.json": json.dumps({"question": {"0": FIRST, "1": SECOND}, "answer": {"0": 5, "1": 2.5}}),
    "by-id.json": json.dumps({"x": {"question": FIRST, "answer": 5}, "y": {"question": SECOND, "answer": 2.5}}),
    "lines.jsonl": "\n\n".join(json.dumps({"question": text, "answer": f"${gold}"}) for text, gold in CLEAN),
    "quiz.txt": f"Week 3\n\n1. Zoë has 3 pears,\n   and buys 2. How many now?\nAnswer: 5\n2) {SECOND}\nA: 2.5\n",
    "numbered.csv": f'Question #,Question,Answer\n1,"{FIRST}",5\n2,{SECOND},2.5\n',
    "fenced.csv": f"```csv\n{CSV}```\n",
    "table.md": f"| Question | Answer |\n|---|---|\n| {FIRST} | 5 |\n| {SECOND} | 2.5 |\n",
    "sections.json": json.dumps({"easy": [{"q": FIRST, "a": 5}], "hard": [{"q": SECOND, "a": 2.5}]}),
    "one-line.txt": f"Questions\n{FIRST} Answer: 5\n{SECOND} Answer: 2.5\nSolution: halve it",
    "q-and-a.txt": f"Q1. {FIRST}\nA1. 5\nQ. {SECOND}\nA. 2.5",
    "key.txt": f"1.\t{FIRST}\n2.\t{SECOND}\n\nAnswer key\n1.\t5\n2.\t2.5 km/h",
    "paragraphs.txt": f"Zoë has 3 pears,\nand buys 2. How many now?\n\nAnswer: 5\n\n{SECOND}\nAnswer: 2.5",
    "book.xlsx": workbook(
        [["Notes"]], [["My quiz"], [], [None, "Question", "Answer"], [None, FIRST, 5], [None, SECOND, 2.5]]
    ),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, name):
    found = read(name, SAME_AS_CLEAN[name])
    assert (pairs(found), found.answer_type) == (CLEAN, "number")


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("header", ["", "Question\n"])
def test_commas_in_a_plain_list_do_not_make_columns(read, name, header):
    texts = [FIRST, "If 4 are gone, how many of 9 are left?"]
    assert pairs(read(name, header + "\n".join(texts))) == [(text, None) for text in texts]


def test_a_chinese_code_page(read):
    assert pairs(read("a.csv", "问题,答案\n小明有3个苹果，吃了1个，还剩几个？,2\n".encode("gbk"))) == [
        ("小明有3个苹果，吃了1个，还剩几个？", "2")
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "question,A,B,C,answer\nWhich flies?,cat,owl,eel,b\n"),
        ("a.csv", "question,Option 1,Option 2,Option 3,Option 4,answer\nWhich flies?,cat,owl,eel,,Owl\n"),
        ("a.csv", "question,choices,answer\nWhich flies?,cat | owl | eel,(B)\n"),
        ("a.csv", "question,choices,answer\nWhich flies?,\"['cat', 'owl', 'eel']\",B) owl\n"),
        ("a.csv", "question,answer\nWhich flies? Answer Choices: (A) cat (B) owl (C) eel,B\n"),
        ("a.txt", "Which flies?\na) cat\nb) owl\nc) eel\nAnswer: b\n"),
        ("a.txt", "1.\tWhich flies?\na)\tcat\n*b)\towl\nc)\teel\n"),
        ("a.csv", "question,Answer 1,Answer 2,Answer 3,Correct answer\nWhich flies?,cat,owl,eel,2\n"),
        ("a.json", '[{"question": "Which flies?", "answers": ["cat", "owl", "eel"], "correct": "owl"}]'),
        ("a.txt", "1. Which flies?\nA. cat\nB. owl\nC. eel\nAnswer: B\n"),
        ("a.json", '[{"question": "Which flies?", "choices": {"text": ["cat", "owl", "eel"]}, "answerKey": "B"}]'),
        ("a.json", '[{"question": "Which flies?", "options": {"A": "cat", "B": "owl", "C": "eel"}, "answer": "B"}]'),
    ],
)
def test_choices_wherever_they_stand(read, name, content):
    (question,) = read(name, content).questions
    assert (question.text, question.choices, question.gold) == ("Which flies?", ("cat", "owl", "eel"), "B")


@pytest.mark.parametrize(
    "text",
    [
        "A car drives 9 km in 3 h. (a) How fast is it? (b) How far in 6 h?",
        "Two pipes (A) and (B) fill a tank. How long do they take?",
        "A car drives 9 km in 3 h. (a) Find its speed. (b) Find the time for 6 km.",
        "Go from town A. Then go to town B. How far?",
    ],
)
def test_letters_that_are_no_choices(text):
    assert typed_question(text, "number").wording == text


@pytest.mark.parametrize(("golds", "letters"), [((0, 1), "AB"), ((3, 1), "CA")])
def test_gold_as_a_position(read, golds, letters):
    content = json.dumps([{"question": "Which?", "choices": ["x", "y", "z"], "answer": gold} for gold in golds])
    assert [gold for _, gold in pairs(read("a.json", content))] == list(letters)


def test_zero_and_false_are_gold_answers(read):
    assert pairs(read("a.json", '[{"question": "How many?", "answer": 0}]')) == [("How many?", "0")]
    assert pairs(read("a.json", '[{"question": "Is it?", "answer": false}]')) == [("Is it?", "no")]


def test_the_column_tells_what_a_comma_means(read):
    assert pairs(read("a.csv", "question;answer\nHow much?;1.250\nHow far?;2,5\n"))[0][1] == "1250"
    unclear = read("a.csv", "question;answer\nHow much?;1,250\n")
    assert "Row 2: “1,250” was read as 1250" in unclear.warnings[0]


def test_what_is_left_out_or_ungraded_is_reported(read):
    found = read("a.csv", "question,A,B,answer\nWhich?,x,y,A\n,x,y,B\nAnd now?,x,y,F\n")
    assert pairs(found) == [("Which?", "A"), ("And now?", None)]
    assert ["row 3" in found.warnings[0], "row 4" in found.warnings[1]] == [True, True]


def test_columns_and_type_can_be_corrected(read):
    found = read(
        "a.csv", "question,answer,code\nWhich code?,1,007\n", columns=Columns("question", "code"), answer_type="text"
    )
    assert pairs(found) == [("Which code?", "007")]


def test_a_percentage_in_excel_is_read_as_shown(read):
    book = openpyxl.load_workbook(io.BytesIO(workbook([["question", "answer"], ["What share?", 0.07]])))
    book.active["B2"].number_format = "0%"
    book.save(data := io.BytesIO())
    assert pairs(read("a.xlsx", data.getvalue())) == [("What share?", "7")]


def test_a_gold_that_could_be_an_option_or_its_position_is_pointed_out(read):
    found = read("a.json", '[{"question": "Which?", "choices": ["2", "1", "3"], "answer": 1}]')
    assert (found.questions[0].gold, "If it is a position" in found.warnings[0]) == ("B", True)


def test_repeated_ids_give_way_to_positions(read):
    assert [q.id for q in read("a.csv", "id,question\n7,How?\n7,Why?\n").questions] == ["1", "2"]


def zip_bomb():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(201_000_000))
    return data.getvalue()


BAD = {
    "empty.csv": ("", "holds no questions"),
    "no-wording.csv": ("question,answer,note\n,5,easy one\n", "“question” is empty"),
    "header-only.csv": ("question,answer\n", "holds no questions"),
    "ragged.csv": (f"question,answer\n{FIRST},5\n", "Row 2 has 3 cells"),
    "open-quote.csv": ('question,answer\nHow?,1\n"Why?,2\nWho?,3\n', "Row 3: a cell's quotation marks"),
    "cut.json": ('[{"question": "How?"},\n{"quest', "Line 2"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "numbers.json": ("[1, 2]", "Item 1"),
    "position.json": ('[{"question": "Which?", "choices": ["x", "y", "z"], "answer": 1}]', "from 0 or from 1"),
    "picture.csv": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a text file"),
    "fake.xlsx": ("question,answer", "not a readable Excel workbook"),
    "bomb.xlsx": (zip_bomb, "unpacks to more than"),
    "old.doc": ("x", "Save it as .xlsx"),
    "cut.xls": (b"\xd0\xcf\x11\xe0" + bytes(600), "not a readable Excel workbook"),
    "fake.docx": ("question,answer", "not a readable Word document"),
    "many.txt": ("How many?\n" * 50_001, "more than 50,000 questions"),
    "long.txt": ("why " * 3000, "longer than 10,000 characters"),
    "huge.txt": (lambda: bytes(50_000_001), "larger than 50 MB"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_a_message_that_names_the_cause(read, name):
    content, cause = BAD[name]
    with pytest.raises(InputError, match=cause):
        read(name, content() if callable(content) else content)


words = st.text("abcé,;|\"'=$<>{} 123", min_size=1, max_size=30).map(lambda text: " ".join(f"How {text} now?".split()))


@given(
    st.lists(st.tuples(words, st.integers(-(10**9), 10**9).map(str)), min_size=1, max_size=6), st.sampled_from(",;\t")
)
def test_whatever_a_spreadsheet_writes_comes_back(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("question", "answer"), *rows])
    assert pairs(build_set(parse_text("a", text.getvalue(), ".csv"))) == rows


pieces = st.sampled_from([*',;\t"\n[]{}: ', "question", "answer", "choices", "(A)", "B)", "1.", "2,5", "How?", "\0"])
keys = st.sampled_from(["question", "answer", "choices", "stem", "text", "target_scores", "id", "x"])
documents = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | pieces,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
)


@given(st.lists(pieces, max_size=25).map("".join) | documents.map(json.dumps), st.sampled_from(["", ".csv", ".json"]))
def test_any_text_gives_questions_or_a_plain_error(text, suffix):
    with suppress(InputError):
        assert all(question.text for question in build_set(parse_text("a", text, suffix)).questions)


@pytest.mark.parametrize(
    ("row", "count", "cause"),
    [
        (b"<row><c><v>1</v></c></row>", 51_000, "more than 50,000 rows"),
        (b"<c><v>1</v></c>", 1_900_000, "more than 200 columns"),
        (b"<c/>", 9_000_000, "2 million cells"),
        (b">", 2_000_000, "million characters"),
    ],
)
def test_a_workbook_that_is_small_on_disk_and_huge_inside_is_refused_unparsed(tmp_path, row, count, cause):
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", row * count)
    with pytest.raises(InputError, match=cause):
        read_questions(tmp_path / "big.xlsx")


def test_a_number_that_its_comma_cut_in_two_gets_a_warning(read):
    (warning,) = read("a.csv", "question,answer,notes\nHow many?,7,easy\nHow much?,1,250\nHow far?,3,\n").warnings
    assert "cut in two in row 3" in warning
    assert not read("a.csv", "question,answer,page\nHow many?,7,98\nHow much?,1,250\nHow far?,3,\n").warnings
