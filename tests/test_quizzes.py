"""Teachers' quizzes: Word, Markdown, workbooks, QTI, Google Forms and flash cards."""

import io
import json
import zipfile
from contextlib import suppress

import docx
import openpyxl
import pytest
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from helpers import SHARED
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.drawing.image import Image as Pasted
from PIL import Image
from sessions import TICKET, do, finish, new_registry
from test_picture_sets import b64, png, saved, seen, zipped

from cot_core import InputError, read_questions
from cot_core.questions.build import build_set
from cot_core.questions.files import read_upload
from cot_core.store.work import Upload
from cot_ui.session.commands import Given, dispatch

CASES = SHARED / "cases/quizzes"
QUIZ = [("Which is a planet?", ("Moon", "Mars"), "B"), ("Which lays eggs?", ("Hen", "Cow"), "A")]


def read(name, content):
    return build_set(read_upload(name, content if isinstance(content, bytes) else content.encode()))


def facts(found):
    return [(question.text, question.choices, question.gold) for question in found.questions]


def bytes_of(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.skipif(not CASES.is_dir(), reason="the shared quizzes are not here")
def test_the_shared_quizzes():
    for name, expected in json.loads((CASES / "expected.json").read_text("utf-8")).items():
        found = read_questions(CASES / name)
        text, choices, gold = facts(found)[0]
        first = {"text": text, "choices": list(choices), "gold": gold}
        assert {"n": len(found), "answer_type": found.answer_type, "first": first} == expected


# A question, each option, what marks the right one, and what follows the options.
MARKDOWN = [
    ("**{n}. {q}**\n", "- {l}) {o}", "{}", "\n**Answer:** {a}\n\n---"),
    ("### Question {n}\n{q}\n", "{l}. {o}", "{}", "**Correct answer: {a}**\n---"),
    ("**Question {n}:** {q}", "**{l})** {o}  ", "{}", "> **Answer**: {a}) {right}"),
    ("## {q}", "* [ ] {o}", "* [x] {o}", ""),
    ("## Part {n}\n\n{q}", "- [ ] {l}) {o}", "- [X] {l}) {o}", ""),
    ("{n}. {q}", "   - {o}", "   - **{o}**", ""),
    ("{n}. **{q}**", "    1. {o}", "    1. {o} ✅", ""),
    ("#### Q{n}. {q}", "- {o}", "{}", "\n<details><summary>Show answer</summary>\n\n{right}\n\n</details>"),
    ("{n}. {q}", "   {l}) {o}", "   **{l}) {o}**", ""),
]


@pytest.mark.parametrize("form", MARKDOWN)
def test_markdown(form):
    asking, option, marked, closing = form
    lines = ["# A quiz", ""]
    for n, (q, options, a) in enumerate(QUIZ, 1):
        lines.append(asking.format(n=n, q=q))
        for letter, o in zip("AB", options, strict=True):
            lines.append((marked if letter == a and marked != "{}" else option).format(l=letter, o=o))
        lines += [closing.format(a=a, right=options["AB".index(a)]), ""]
    assert facts(read("quiz.md", "\n".join(lines))) == QUIZ


def test_markdown_keeps_arithmetic_and_the_facts_of_a_problem():
    text = "# Sums\n**1. What is 2*3*4 + x_1_?**\n\n**2. Tom has:**\n- 3 pens\n- 2 caps\n\nHow many?\n\n"
    found = read("quiz.md", f"{text}## Answer key\n1. 24\n2. **5**")
    assert facts(found) == [("What is 2*3*4 + x_1_?", (), "24"), ("Tom has: 3 pens 2 caps How many?", (), "5")]


def test_options_that_were_read_as_questions_get_a_warning():
    assert "look like options" in read("a.txt", "Which is a planet?\nMoon\nMars\nWhich lays eggs?\nHen").warnings[0]


def listed(document, text, depth):
    """In a list that Word labels 1., 2., … with a), b), … below."""
    numbering = document.part.numbering_part.element
    if not numbering.xpath("w:num[@w:numId=77]"):
        levels = '<w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/></w:lvl>'
        levels += '<w:lvl w:ilvl="1"><w:numFmt w:val="lowerLetter"/></w:lvl>'
        numbering.append(parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="77">{levels}</w:abstractNum>'))
        numbering.append(parse_xml(f'<w:num {nsdecls("w")} w:numId="77"><w:abstractNumId w:val="77"/></w:num>'))
    paragraph = document.add_paragraph(text)
    settings = f'<w:numPr {nsdecls("w")}><w:ilvl w:val="{depth}"/><w:numId w:val="77"/></w:numPr>'
    paragraph._p.get_or_add_pPr().append(parse_xml(settings))
    return paragraph


def test_words_own_lists_with_the_right_option_in_bold_and_pictures():
    (document := docx.Document()).add_heading("A quiz")
    for (text, options, gold), colour in zip(QUIZ, ("red", "blue"), strict=True):
        listed(document, text, 0)
        document.add_picture(io.BytesIO(png(colour)))
        for letter, option in zip("AB", options, strict=True):
            (run := listed(document, option, 1).runs[0]).bold = letter == gold
    run.add_picture(io.BytesIO(png("lime")))
    found = read("quiz.docx", bytes_of(document))
    assert (facts(found), seen(found), found.warnings) == (QUIZ, [["red"], ["blue", "limeB"]], ())


def test_words_equations_a_cropped_picture_and_a_picture_above_its_question():
    document, both = docx.Document(), Image.new("RGB", (40, 30), "blue")
    both.paste("red", (0, 0, 20, 30))
    shape = document.add_picture(io.BytesIO(saved(both)))
    shape._inline.xpath(".//a:blip")[0].addnext(parse_xml(f'<a:srcRect {nsdecls("a")} l="50000"/>'))
    paragraph = document.add_paragraph("What is 3", "List Number")
    paragraph.add_run("2").font.superscript = True
    paragraph.add_run(" - ")
    parts = "<m:num><m:r><m:t>1+3</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den>"
    paragraph._p.append(parse_xml(f"<m:oMath {nsdecls('m')}><m:f>{parts}</m:f></m:oMath>"))
    paragraph.add_run("?\nAnswer: 7")
    document.add_picture(io.BytesIO(png("lime")))
    document.add_paragraph("How many?", "List Number")
    found = read("quiz.docx", bytes_of(document))
    assert facts(found) == [("What is 3^2 - (1+3)/2?", (), "7"), ("How many?", (), None)]
    assert seen(found) == [["blue"], ["lime"]]


ROWS = [("question", "A", "B", "answer"), *((text, *options, gold) for text, options, gold in QUIZ)]


def test_a_table_in_word():
    table = (document := docx.Document()).add_table(len(ROWS), 4)
    for row, texts in zip(table.rows, ROWS, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    table.cell(2, 0).paragraphs[0].add_run().add_picture(io.BytesIO(png("red")))
    found = read("quiz.docx", bytes_of(document))
    assert (facts(found), seen(found)) == (QUIZ, [[], ["red"]])


def test_pictures_pasted_into_a_workbook():
    book = openpyxl.Workbook()
    list(map(book.active.append, ROWS))
    for colour, cell in (("red", "E2"), ("blue", "C3"), ("lime", "F1")):
        book.active.add_image(Pasted(io.BytesIO(png(colour))), cell)
    found = read("quiz.xlsx", bytes_of(book))
    assert (facts(found), seen(found), found.warnings) == (QUIZ, [["red"], ["blueB"]], ())


def ods(rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    sheet = f'<office:spreadsheet><table:table table:name="a">{rows}</table:table></office:spreadsheet>'
    content = f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def ods_row(*cells, times=1):
    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    filled = "".join(cell if cell.startswith("<") else text.format(cell) for cell in cells)
    empty = '<table:table-cell table:number-columns-repeated="16000"/>'
    return f'<table:table-row table:number-rows-repeated="{times}">{filled}{empty}</table:table-row>'


def test_old_and_open_workbooks_give_a_percentage_as_it_is_shown():
    sheet = (book := xlwt.Workbook()).add_sheet("a")
    for place, value in {(1, 0): "question", (1, 1): "answer", (2, 0): "What share?"}.items():
        sheet.write(*place, value)
    sheet.write(2, 1, 0.25, xlwt.easyxf(num_format_str="0%"))
    share = (
        '<table:table-cell office:value-type="percentage" office:value="0.25"><text:p>25%</text:p></table:table-cell>'
    )
    calc = ods(ods_row() + ods_row("question", "answer") + ods_row("What share?", share) + ods_row(times=10**6))
    for name, data in {"a.xls": bytes_of(book), "a.ods": calc}.items():
        assert (facts(read(name, data)), read_upload(name, data).header_row) == ([("What share?", (), "25")], 2)


@pytest.mark.parametrize(
    ("rows", "cause"), [(ods_row("Why?", times=10**9), "50,000 rows"), (ods_row("a" * 9000, times=40_000), "unpacks")]
)
def test_a_small_open_workbook_that_repeats_itself_is_refused(rows, cause):
    with pytest.raises(InputError, match=cause):
        read("a.ods", ods(rows))


def qti_item(text, response, condition):
    shown = f'<material><mattext texttype="text/html"><![CDATA[{text}]]></mattext></material>{response}'
    marks = f"<respcondition><conditionvar>{condition}</conditionvar><setvar>100</setvar></respcondition>"
    return f"<item><presentation>{shown}</presentation><resprocessing>{marks}</resprocessing></item>"


def test_canvas_kinds_of_question_and_its_pictures():
    labels = (f'<response_label ident="{n}"><mattext>{o}</mattext></response_label>' for n, o in enumerate(("<2", "3")))
    choice = f"<response_lid><render_choice>{''.join(labels).replace('<2', '&lt;2')}</render_choice></response_lid>"
    blank = "<response_str><render_fib><response_label/></render_fib></response_str>"
    items = [
        qti_item('Which? <img src="$IMS-CC-FILEBASE$/My%20Files/a.png?download=1">', choice, "<varequal>1</varequal>"),
        qti_item("Tick all.", choice, "<and><varequal>0</varequal><not><varequal>1</varequal></not></and>"),
        qti_item('Is <img data-equation-content="x&lt;2" src="https://a.org/x"> so?', blank, "<varequal>4</varequal>"),
        qti_item("Match.", choice * 2, ""),
    ]
    files = {"imsmanifest.xml": "<manifest/>", "web_resources/My Files/a.png": png("red")}
    found = read("a.zip", zipped(files | {"q/q.xml": f"<questestinterop>{''.join(items)}</questestinterop>"}))
    assert facts(found) == [("Which?", ("<2", "3"), "B"), ("Tick all.", ("<2", "3"), "A"), (r"Is \(x<2\) so?", (), "4")]
    assert (seen(found), "matching" in found.warnings[0]) == ([["red"], [], []], True)


def test_qti_2_and_a_picture_in_moodles_xml():
    options = '<simpleChoice identifier="x">Moon</simpleChoice><simpleChoice identifier="y"><p>Mars</p></simpleChoice>'
    body = f"<itemBody><choiceInteraction><prompt>Which is a planet?</prompt>{options}</choiceInteraction></itemBody>"
    item = f'<assessmentItem xmlns="urn:q"><correctResponse><value>y</value></correctResponse>{body}</assessmentItem>'
    assert facts(read("a.xml", item)) == QUIZ[:1]
    text = f'<text><![CDATA[Why? <img src="@@PLUGINFILE@@/a%201.png">]]></text><file name="a 1.png">{b64("red")}</file>'
    found = read("a.xml", f'<quiz><question type="essay"><questiontext>{text}</questiontext></question></quiz>')
    assert (facts(found), seen(found)) == ([("Why?", (), None)], [["red"]])


def test_a_form_leaves_out_the_students_name():
    grading = {"correctAnswers": {"answers": [{"value": "42"}]}, "generalFeedback": {"text": "6 * 7."}}
    items = [{"title": "Your name", "questionItem": {"question": {"textQuestion": {}}}}, {"pageBreakItem": {}}]
    items.append({"title": "How many?", "questionItem": {"question": {"textQuestion": {}, "grading": grading}}})
    found = read("form.json", json.dumps({"items": items}))
    assert (facts(found), found.questions[0].rationale) == ([("How many?", (), "42")], "6 * 7.")


def test_flash_cards_have_no_header():
    assert facts(read("cards.txt", "dog\tHund\ncat\tKatze\nmouse\tMaus"))[0] == ("dog", (), "Hund")
    cards = "Mitosis\tcell division\nOsmosis\tWater crosses a membrane.\nAtom\tThe smallest unit of an element."
    assert facts(read("cards.txt", cards))[0] == ("Mitosis", (), "cell division")


@pytest.mark.parametrize(("labels", "gold"), [(("easy", "hard"), "2"), (("7", "8"), "7")])
def test_a_guess_between_two_gold_columns_is_shown(labels, gold):
    found = read(
        "a.csv", "question,Label,Final figure\nHow many is 1 + 1?,{},2\nHow many is 2 + 2?,{},4".format(*labels)
    )
    assert found.questions[0].gold == gold
    assert all(name in found.warnings[0] for name in ("“Label”", "“Final figure”"))


def test_a_pool_is_corrected_like_a_set_and_stays_only_with_its_questions():
    registry = new_registry()
    session, sums = registry.find(TICKET, is_owner=True), b"question,answer\nWhat is 1 + 1?,2\nWhat is 2 + 2?,4"
    do(session, "upload-questions", file=("sums.csv", sums))
    pool = Upload("pool.csv", b"question,answer,id\n,ask,b\n,What is 3 + 3?,6")
    dispatch(session, "upload-pool", {}, Given(file=pool))
    finish(session)
    assert (bool(session.unread), session.workspace.pool) == (True, None)
    do(session, "set-header-row", of="pool", row="2")
    do(session, "correct-columns", {"role:pool-gold": "b"}, of="pool")
    do(session, "upload-questions", file=("more sums.csv", sums + b"\nWhat is 5 + 5?,10"))
    assert [question.gold for question in session.workspace.pool.questions.questions] == ["6"]
    do(session, "upload-questions", file=("animals.csv", b"question\nWhich lays eggs?\nWhich barks?"))
    assert session.workspace.pool is None
    registry.close()


PIECES = ["\n", "\n\n", "- ", "  - ", "1. ", "## ", "**", "[x] ", "[ ] ", "A) ", "B) ", "Why?", "Answer:", "![](a.png)"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "```", "Question 1", "Answer key"]), max_size=25).map("".join))
def test_any_markdown_gives_questions_or_a_plain_error(text):
    with suppress(InputError):
        assert all(question.text for question in read("a.md", text).questions)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.sampled_from(["a.docx", "a.ods"]), st.integers(0, 10**6), st.sampled_from([b"", b"<", b"9", b'"']))
def test_a_damaged_document_gives_questions_or_a_plain_error(name, at, replacement):
    listed(document := docx.Document(), "Why?", 0)
    archive = zipfile.ZipFile(io.BytesIO(bytes_of(document) if name == "a.docx" else ods(ods_row("Why?", "so"))))
    files = {part: archive.read(part) for part in archive.namelist()}
    xml = files[main := "word/document.xml" if name == "a.docx" else "content.xml"]
    with suppress(InputError):
        assert read(name, zipped(files | {main: xml[: at % len(xml)] + replacement + xml[at % len(xml) + 1 :]}))


@pytest.mark.parametrize(("within", "between"), [(",", "\n"), (" - ", "\n"), (";", "\n"), (",", ";"), ("\t", ";")])
def test_flash_cards_come_with_any_of_quizlets_separators(tmp_path, within, between):
    cards = [("Largest ocean", "Pacific"), ("Red planet", "Mars"), ("Frozen water", "ice")]
    (path := tmp_path / "cards.txt").write_text(between.join(map(within.join, cards)))
    assert [(question.text, question.gold) for question in read_questions(path).questions] == cards
