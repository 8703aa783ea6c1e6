"""The layouts of public sets and quiz tools, each filled with the same few questions."""

import csv
import io
import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, SHARED
from hypothesis import given
from hypothesis import strategies as st

from cot_core import Columns, InputError, read_questions
from cot_core.questions.build import build_set, typed_question
from cot_core.questions.files import parse_text
from cot_core.questions.literals import read_literal

QUIZ = [
    ("Which animal flies?", ["cat", "owl", "eel", "ox"], 1),
    ("Which of these is a fruit?", ["pear", "leek", "rice", "Tom's hat"], 0),
    ("Where do camels live?", ["at sea", "on ice", "in trees", "in hot, dry lands"], 3),
    ("What melts in the sun?", ["sand", "iron", "snow", "glass"], 2),
]
FACTS = [
    ("Who wrote of a white whale?", ["Herman Melville", "Melville"]),
    ("Which sea lies by Odesa?", ["the Black Sea", "Black Sea"]),
    ("What do bees make?", ["honey"]),
]
PASSAGE = "Mia keeps bees by the sea."


def lettered(options):
    return dict(zip("ABCD", options, strict=True))


def numbered(name, options, start=1):
    return {name.format(number): option for number, option in enumerate(options, start)}


def wrong(options, right):
    return [option for at, option in enumerate(options) if at != right]


def save(path, rows):
    """As the hub's `datasets` does: a CSV holds its lists as NumPy prints them."""
    if path.suffix == ".jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif path.suffix == ".json":
        path.write_text(json.dumps({"version": 1, "data": rows}, indent=1))
    elif path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=3)
    elif path.suffix == ".csv":
        pa.Table.from_pylist(rows).to_pandas().to_csv(path, index=False)
    else:
        pd.DataFrame(rows).to_excel(path)
    return path


FORMATS = [".jsonl", ".json", ".parquet", ".csv", ".xlsx"]
IN_ORDER = {
    "mmlu": lambda q, o, r: {"question": q, "subject": "x", "choices": o, "answer": r},
    "mmlu-pro": lambda q, o, r: {"question": q, "options": o, "answer": "ABCD"[r], "answer_index": r, "src": "x"},
    "mmlu-train": lambda q, o, r: {"train": {"question": q, "choices": o, "answer": r}},
    "openbookqa": lambda q, o, r: {
        "question_stem": q,
        "choices": {"text": o, "label": list("ABCD")},
        "answerKey": "ABCD"[r],
    },
    "arc": lambda q, o, r: {
        "question": q,
        "choices": {"text": o, "label": list("1234" if r % 2 else "ABCD")},
        "answerKey": ("1234" if r % 2 else "ABCD")[r],
    },
    "hellaswag": lambda q, o, r: {"ctx_a": q[:5], "ctx_b": q[5:], "ctx": q, "endings": o, "label": str(r)},
    "swag": lambda q, o, r: {"startphrase": q, **numbered("ending{}", o, 0), "label": r},
    "piqa": lambda q, o, r: {"goal": q, **numbered("sol{}", o), "label": r},
    "winogrande": lambda q, o, r: {"sentence": q, **numbered("option{}", o), "answer": str(r + 1)},
    "medqa": lambda q, o, r: {"question": q, "answer": o[r], "options": lettered(o), "answer_idx": "ABCD"[r]},
    "medmcqa": lambda q, o, r: {"question": q, **{f"op{x.lower()}": t for x, t in lettered(o).items()}, "cop": r},
    "agieval": lambda q, o, r: {
        "passage": None,
        "question": q,
        "options": [f"({x}){text}" for x, text in lettered(o).items()],
        "label": "ABCD"[r],
        "answer": None,
    },
    "gold-list": lambda q, o, r: {"query": q, "choices": o, "gold": [r]},
    "mathqa": lambda q, o, r: {
        "Problem": q,
        "options": " , ".join(f"{x.lower()} ) {text}" for x, text in lettered(o).items()),
        "correct": "abcd"[r],
    },
    "belebele": lambda q, o, r: {"question": q, **numbered("mc_answer{}", o), "correct_answer_num": str(r + 1)},
    "reclor": lambda q, o, r: {"question": q, "answers": o, "label": r},
    "musr": lambda q, o, r: {"question": q, "choices": str(o), "answer_index": r},
    "truthful-mc": lambda q, o, r: {
        "question": q,
        "mc1_targets": {"choices": o, "labels": [int(t == o[r]) for t in o]},
    },
    "marked": lambda q, o, r: {"question": q, "answers": [{"text": t, "isCorrect": t == o[r]} for t in o]},
    "keyed": lambda q, o, r: {
        "question": q,
        "options": [{"key": x, "value": text} for x, text in lettered(o).items()],
        "answer": "ABCD"[r],
    },
    "gold-names-column": lambda q, o, r: {"Question": q, **numbered("Option {}", o), "Answer": f"option{r + 1}"},
    "blooket": lambda q, o, r: {
        "Question #": r,
        "Question Text": q,
        **numbered("Answer {}\n(Optional)", o),
        "Time Limit (sec)\n(Max: 300 seconds)": 20,
        "Correct Answer(s)\n(Only include Answer #)": r + 1,
    },
    "own-option-names": lambda q, o, r: {"question": q, **numbered("pick no. {}", o), "answer": "ABCD"[r]},
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("layout", IN_ORDER)
def test_options_in_their_order(tmp_path, layout, suffix):
    if layout == "mmlu-train" and suffix in (".csv", ".xlsx"):
        suffix = ".jsonl"
    found = read_questions(save(tmp_path / f"a{suffix}", [IN_ORDER[layout](*row) for row in QUIZ]))
    assert [(q.text, list(q.choices), "ABCD".index(q.gold)) for q in found.questions] == QUIZ
    assert bool(found.warnings) == (layout == "own-option-names")


SHUFFLED = {
    "gpqa": lambda q, o, r: {"Question": q, "Correct Answer": o[r], **numbered("Incorrect Answer {}", wrong(o, r))},
    "sciq": lambda q, o, r: {"question": q, **numbered("distractor{}", wrong(o, r)), "correct_answer": o[r]},
    "trivia": lambda q, o, r: {"question": {"text": q}, "correctAnswer": o[r], "incorrectAnswers": wrong(o, r)},
    "first-marked": lambda q, o, r: {
        "question": q,
        "mc1_targets": {"choices": [o[r], *wrong(o, r)], "labels": [1, 0, 0, 0]},
    },
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("layout", SHUFFLED)
def test_a_right_answer_beside_wrong_ones_is_shuffled_among_them(tmp_path, layout, suffix):
    found = read_questions(save(tmp_path / f"a{suffix}", [SHUFFLED[layout](*row) for row in QUIZ])).questions
    assert [(q.text, sorted(q.choices), lettered(q.choices)[q.gold]) for q in found] == [
        (text, sorted(options), options[right]) for text, options, right in QUIZ
    ]
    # Stored replies are found by their prompts, so the order must never change.
    assert "".join(question.gold for question in found) == "CDCB"


OPEN = {
    "list": lambda q, a: {"question": q, "answer": a},
    "triviaqa": lambda q, a: {"Question": q, "Answer": {"Aliases": a[::-1], "Value": a[0], "Type": "x"}},
    "squad": lambda q, a: {"question": q, "answers": {"text": a, "answer_start": [3] * len(a)}},
    "popqa": lambda q, a: {"question": q, "possible_answers": json.dumps(a)},
    "musique": lambda q, a: {"question": q, "answer": a[0], "answer_aliases": a[1:]},
    "truthfulqa": lambda q, a: {"Question": q, "Best Answer": a[0], "Correct Answers": "; ".join(a)},
    "evals": lambda q, a: {"input": [{"role": "user", "content": q}], "ideal": a},
}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("layout", OPEN)
def test_other_right_answers_are_aliases(tmp_path, layout, suffix):
    found = read_questions(save(tmp_path / f"a{suffix}", [OPEN[layout](*row) for row in FACTS]))
    assert ([(q.text, [q.gold, *q.aliases]) for q in found.questions], found.warnings) == (FACTS, ())


ASKED, TOLD = FACTS[2][0], {"question": FACTS[2][0], "answer": "honey"}
WITH_CONTEXT = {
    "squad": {"data": [{"title": "B", "paragraphs": [{"context": PASSAGE, "qas": [TOLD]}]}]},
    "drop": {"a": {"passage": PASSAGE, "qa_pairs": [TOLD | {"answer": {"number": "", "spans": ["honey"]}}]}, "b": {}},
    "one-passage": {"text": PASSAGE, "questions": [TOLD]},
    "race": {"article": PASSAGE, "questions": [ASKED], "answers": ["honey"], "id": "x"},
    "hotpot": [TOLD | {"context": [["Bees", [PASSAGE]]]}],
    "hotpot-hub": [TOLD | {"context": {"title": ["Bees"], "sentences": [[PASSAGE]]}}],
    "musique": [TOLD | {"paragraphs": [{"idx": 0, "title": "Bees", "paragraph_text": PASSAGE}]}],
    "pubmed": [TOLD | {"context": {"contexts": [PASSAGE], "labels": ["AIM"]}}],
    "hub-viewer": {"features": [{"name": "x"}] * 3, "rows": [{"row_idx": 0, "row": TOLD | {"story": PASSAGE}}]},
    "pandas-split": {"columns": ["passage", "question", "answer"], "index": [0], "data": [[PASSAGE, ASKED, "honey"]]},
    "fine-tuning": {
        "messages": [
            {"role": "system", "content": PASSAGE},
            {"role": "user", "content": [{"type": "text", "text": ASKED}]},
            {"role": "assistant", "content": "honey"},
        ]
    },
    "sharegpt": [
        {
            "conversations": [
                {"from": "human", "value": f"{PASSAGE} {ASKED}"},
                {"from": "gpt", "value": "Bees gather nectar and thicken it. The answer is honey."},
            ]
        }
    ],
    "verl": [{"prompt": [{"role": "user", "content": f"{PASSAGE} {ASKED}"}], "reward": {"ground_truth": "honey"}}],
    "alpaca": [{"instruction": f"{PASSAGE} {ASKED}", "input": "", "output": "honey"}],
}


@pytest.mark.parametrize("layout", WITH_CONTEXT)
def test_context_comes_before_its_question(layout):
    (question,) = build_set(parse_text("a", json.dumps(WITH_CONTEXT[layout]), ".json")).questions
    assert (question.text.removeprefix("Bees").lstrip(": "), question.gold) == (f"{PASSAGE} {ASKED}", "honey")


def test_the_shared_layouts():
    folder = SHARED / "cases/files"
    if not folder.is_dir():
        pytest.skip("the shared question files are not here")
    for name, expected in json.loads((folder / "expected.json").read_text("utf-8")).items():
        found = read_questions(folder / name)
        first, wanted = found.questions[0], expected["first"]
        assert (len(found), found.answer_type) == (expected["n"], expected["answer_type"]), name
        assert wanted["text"] in first.text if "text_match" in expected else wanted["text"] == first.text
        assert expected.get("text_also_contains", "") in first.text
        assert set(expected.get("also_right", ())) <= set(first.aliases)
        if "any_order" in expected:
            assert sorted(first.choices) == sorted(wanted["choices"])
            assert lettered(first.choices)[first.gold] == lettered(wanted["choices"])[wanted["gold"]]
            assert {question.gold for question in found.questions} != {"A"}
        else:
            assert (list(first.choices), first.gold) == (wanted["choices"], wanted["gold"]), name


def read(rows, suffix=".csv", **options):
    csv.writer(text := io.StringIO()).writerows(rows)
    return build_set(parse_text("a", text.getvalue(), suffix), **options)


@pytest.mark.parametrize("suffix", [".csv", ""])
@pytest.mark.parametrize("title", [[], [["Nature quiz"]], [["Nature quiz", "Week 3"]]])
def test_options_with_no_header(title, suffix):
    found = read([*title, *([text, *options, "ABCD"[right]] for text, options, right in QUIZ)], suffix)
    assert [(q.text, list(q.choices), "ABCD".index(q.gold)) for q in found.questions] == QUIZ


@pytest.mark.parametrize(
    "row",
    [
        lambda q, o, r: [q, *o, r + 1],
        lambda q, o, r: [q, *o, o[r]],
        lambda q, o, r: [q, "abcd"[r], *o],
        lambda q, o, r: [r + 10, q, *o, "ABCD"[r], "nature"],
        lambda q, o, r: ["ABCD"[r], q, *o],
        lambda q, o, r: [q, o, r],
    ],
)
def test_other_ways_to_point_at_unnamed_options(row):
    found = read(row(*entry) for entry in QUIZ)
    assert [(q.text, list(q.choices), "ABCD".index(q.gold)) for q in found.questions] == QUIZ


def test_an_unfinished_sentence_with_options_that_sound_like_names():
    rows = [
        ["A keyboard is used for", "input", "output", "cooling of the whole machine", "a key", "A"],
        ["A screen is used for", "typing", "showing what the machine has done", "storage", "sound", "B"],
        ["A fan is there for", "light", "noise", "keeping the warm parts of it cool", "looks", "C"],
    ]
    assert [[q.text, *q.choices, q.gold] for q in read(rows).questions] == rows


def test_a_column_of_positions_among_numbers_and_several_right_options():
    header = ["Question", "Answer 1", "Answer 2", "Answer 3", "Correct answer(s) - choose at least one"]
    found = read([header, ["Which is least?", 3, 1, 2, 2], ["Which is odd?", 3, 2, 1, "1,3"]])
    assert [(q.gold, q.aliases) for q in found.questions] == [("B", ()), ("A", ("C",))]
    assert "Several options are right in row 3" in found.warnings[0]


def test_a_worked_solution_is_the_rationale_and_its_box_the_gold():
    (question,) = read([["problem", "solution"], ["Halve 9.", r"Dividing gives $\boxed{\frac{9}{2}}$."]]).questions
    assert (question.gold, question.rationale[:8]) == ("4.5", "Dividing")


def test_an_interval_is_no_list_of_aliases():
    (question,) = read([["problem", "answer"], ["Where is x(1-x) not negative?", "[0, 1]"]]).questions
    assert (question.gold, question.aliases) == ("[0, 1]", ())


def test_chosen_columns_of_wrong_answers_are_shuffled_with_the_gold():
    rows = [["ask", "good", "bad", "worse"], ["Which flies?", "owl", "cat", "eel"]]
    (question,) = read(rows, columns=Columns("ask", "good", ("good", "bad", "worse"))).questions
    assert (sorted(question.choices), question.choices["ABC".index(question.gold)]) == (["cat", "eel", "owl"], "owl")


@pytest.mark.parametrize(
    ("extra", "warning"),
    [
        ({"picks": ["wax", "honey"]}, "looks like options: “picks”"),
        ({"option_x": "wax"}, "looks like options: “option_x”"),
        ({"background info": PASSAGE}, "looks like context: “background info”"),
        ({"blurb": PASSAGE * 9}, "looks like context: “blurb”"),
        ({"context": "Hello.", "passage": PASSAGE}, "looks like context: “passage”"),
        ({"image": "bee.png"}, "looks like a picture"),
        ({"answer": "B"}, "no options were found"),
        ({"answer": {"odd": 1}}, "Not graded: row 1"),
        ({"answer": PASSAGE * 9}, "holds long texts"),
    ],
)
def test_what_is_dropped_or_not_understood_is_said(extra, warning):
    (said,) = build_set(parse_text("a", json.dumps([TOLD | extra]))).warnings
    assert warning in said


@pytest.mark.parametrize("cell", ["", "#N/A", "#DIV/0!", "#NUM!", "#WERT!", "#NAME?", "Err:502", "NaN"])
def test_an_empty_or_error_gold_is_reported(cell):
    found = read([["question", "answer"], ["How many?", 3], ["How far?", cell]])
    assert (found.questions[1].gold, len(found.warnings), found.warnings[0][:18]) == (None, 1, "Not graded: row 3.")


def test_an_empty_column_of_answers_is_reported_and_a_plain_list_is_not():
    assert "“answer” is empty" in read([["question", "answer"], ["How many?", ""]]).warnings[0]
    assert not build_set(parse_text("a", "How many?\nHow far?")).warnings


def test_a_question_that_its_context_makes_too_long_is_left_out():
    rows = [TOLD | {"context": PASSAGE * times} for times in (1, 500, 2)]
    found = build_set(parse_text("a", json.dumps(rows)))
    assert (len(found), "the limit: row 2" in found.warnings[0]) == (2, True)
    with pytest.raises(InputError, match="with “context”, the question is longer"):
        build_set(parse_text("a", json.dumps(rows[1:2])))


GIFT = r"""$CATEGORY: nature
// a remark

::One:: [html]<p>Which animal <b>flies</b>?</p> {~cat #No. =owl #Yes. ~%25%bat ####Owls have wings.}

Snow is {~black =white} in winter.

Is 1 \= 1 in the set \{1\}?{TRUE#Oh.#Good.}

::Four::What do bees make? {=honey =%100%wax =%50%noise}

What is 6 times 7? {#42:0}

About how large is pi? {#=3.14:0.01 =%50%3:1}

Match them. {=cat -> purrs =owl -> hoots}

Describe a bee. {}
"""


@pytest.mark.parametrize("suffix", [".gift", ".txt", ""])
def test_gift(suffix):
    found = build_set(parse_text("a", GIFT, suffix))
    assert [(q.text, q.choices, q.gold, q.aliases) for q in found.questions] == [
        ("Which animal flies?", ("cat", "owl", "bat"), "B", ()),
        ("Snow is _____ in winter.", ("black", "white"), "B", ()),
        ("Is 1 = 1 in the set {1}?", (), "yes", ()),
        ("What do bees make?", (), "honey", ("wax",)),
        ("What is 6 times 7?", (), "42", ()),
        ("About how large is pi?", (), "3.14", ()),
        ("Describe a bee.", (), None, ()),
    ]
    assert found.questions[0].rationale == "Owls have wings."
    assert ["row 16" in found.warnings[0], "tolerance is not applied: row 14" in found.warnings[1]] == [True, True]


def test_braces_in_a_plain_list_are_no_gift():
    text = "How many subsets has {1, 2}?\n\nWhat is \\frac{T}{2} if T = 4?"
    assert len(build_set(parse_text("a", text))) == 2


def test_moodle_xml():
    text = """<?xml version="1.0" encoding="UTF-8"?><quiz><question type="category"/>
    <question type="multichoice"><questiontext format="html"><text><![CDATA[<p>Which flies?</p>]]></text></questiontext>
    <answer fraction="-50"><text>cat</text></answer><answer fraction="100"><text>owl</text></answer></question>
    <question type="truefalse"><questiontext><text>Ice is cold.</text></questiontext>
    <answer fraction="100"><text>true</text></answer><answer fraction="0"><text>false</text></answer></question>
    <question type="matching"/></quiz>"""
    found = build_set(parse_text("a", text))
    assert [(q.text, q.choices, q.gold) for q in found.questions] == [
        ("Which flies?", ("cat", "owl"), "B"),
        ("Ice is cold.", (), "yes"),
    ]
    with pytest.raises(InputError, match="only Moodle's"):
        parse_text("a", "<rows><row/></rows>", ".xml")


def test_blackboard():
    text = (
        "MC\tWhich flies?\tcat\tincorrect\towl\tCorrect\nTF\tIce is cold.\ttrue\nFIB\tBees make _.\thoney\twax\nMAT\tx"
    )
    found = build_set(parse_text("a", text, ".txt"))
    assert [(q.choices, q.gold, q.aliases) for q in found.questions] == [
        (("cat", "owl"), "B", ()),
        ((), "yes", ()),
        ((), "honey", ("wax",)),
    ]
    assert "Left out" in found.warnings[0]


def test_letters_in_an_open_question_stay_in_it_and_a_unit_in_brackets_goes():
    rows = [
        ["Given f(1) = 2, what is g? Label (a) the top (b) the foot", "12"],
        ["How many?", "9 (pears)"],
        ["Sum?", "3"],
    ]
    found = read([["question", "answer"], *rows])
    assert [(q.text, q.gold) for q in found.questions] == [tuple(rows[0]), ("How many?", "9"), ("Sum?", "3")]


@pytest.mark.parametrize(
    ("text", "suffix", "first"),
    [
        ("Frage: Was ist 2 + 2?\nAntwort: 4\n\nFrage: Und 3 + 3?\nAntwort: 6", ".txt", ("Was ist 2 + 2?", (), "4")),
        ("1. 最小的是（ ）A．-2 B.0 C、3\n答案：A", ".txt", ("最小的是（ ）", ("-2", "0", "3"), "A")),
        ("Question,A,B,C\nWhich flies?,cat,*owl,eel", ".csv", ("Which flies?", ("cat", "owl", "eel"), "B")),
        ("Task,Level,Model answer\nWho purrs?,easy,cats\nWho barks?,hard,dogs", ".csv", ("Who purrs?", (), "cats")),
        ("Task,Level,Out\nWhat is 2 + 2?,easy,4\nWhat is 3 + 3?,hard,6", ".csv", ("What is 2 + 2?", (), "4")),
        ("What is asked?,What is right?\nWhat is 2 + 2?,4\nWhat is 3 + 3?,6", ".csv", ("What is 2 + 2?", (), "4")),
        (
            '{"story": "Al sat.", "questions": ["Who?", "Why?"], "answers": {"input_text": ["Al", "tired"]}}',
            ".jsonl",
            ("Al sat. Who?", (), "Al"),
        ),
        (
            '{"contents": [{"role": "user", "parts": [{"text": "Half of 8?"}]},'
            ' {"role": "model", "parts": [{"text": "8 / 2. The answer is 4."}]}]}',
            ".jsonl",
            ("Half of 8?", (), "4"),
        ),
    ],
)
def test_more_layouts(text, suffix, first):
    question = build_set(parse_text("a", text, suffix)).questions[0]
    assert (question.text, question.choices, question.gold) == first


def test_a_copy_of_the_gold_answers_is_no_option():
    rows = [[f"What is {n} + 1?", f"Add 1 to {n}.", n + 1, f"Level {n}", n + 1] for n in range(10, 16)]
    assert read([["question", "hint", "gt", "level", "answer"], *rows]).answer_type == "number"


def test_answers_do_not_stand_in_for_missing_questions():
    with pytest.raises(InputError, match="No column"):
        read([["No.", "Exercise", "Result"], [1, "", "1,250"], [2, "", "-4"]])


def test_options_in_a_parquet_map(tmp_path):
    options = pa.array([[("A", "cat"), ("B", "owl")]], pa.map_(pa.string(), pa.string()))
    pq.write_table(pa.table({"question": ["Which flies?"], "options": options}), tmp_path / "a.parquet")
    assert read_questions(tmp_path / "a.parquet").questions[0].choices == ("cat", "owl")


def test_a_git_lfs_pointer_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:abc\nsize 123\n")
    with pytest.raises(InputError, match="git lfs pull"):
        read_questions(tmp_path / "a.csv")


@pytest.mark.parametrize(("row", "count", "cause"), [(600_000, 1, "200 columns"), (199, 16_000, "3,000,000 values")])
def test_a_csv_with_too_many_cells_is_refused_early(row, count, cause):
    with pytest.raises(InputError, match=cause):
        parse_text("a", ("b," * row + "c\n") * count, ".csv")


def test_a_typed_text_with_no_figures_is_not_asked_for_a_number():
    kinds = [typed_question(text, "number").answer_type for text in ("The capital of Spain is", "3 cats and 1 more")]
    assert kinds == ["text", "number"]


def test_a_right_answer_of_minus_one_is_no_hidden_label():
    (question,) = read([["question", "correct answer", "wrong answer"], ["What is 1 - 2?", "-1", "1, or 3"]]).questions
    assert (sorted(question.choices), question.choices["AB".index(question.gold)]) == (["-1", "1, or 3"], "-1")


def test_parquet_gives_labels_their_names_and_leaves_out_sound(tmp_path):
    features = {"label": {"names": ["False", "True"], "_type": "ClassLabel"}}
    table = pa.table({"question": ["ice is cold", "fire is cold", "who knows"], "label": [1, 0, -1]})
    table = table.append_column("audio", pa.array([{"bytes": b"\x89", "path": "a"}] * 3))
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(table, tmp_path / "a.parquet")
    found = read_questions(tmp_path / "a.parquet")
    assert ([q.gold for q in found.questions], "not read: audio" in found.warnings[0]) == (["yes", "no", None], True)


def repeated(count):
    return pa.DictionaryArray.from_arrays(np.zeros(count, "int32"), ["x" * 1_000_000])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (lambda: {"question": ["Why?"] * 50_001}, "more than 50,000 questions"),
        (lambda: {"question": repeated(5000)}, "unpacks to more than"),
        (lambda: {"choices": pa.ListArray.from_arrays([0, 5000], repeated(5000))}, "unpacks to more than"),
        (lambda: {"choices": pa.ListArray.from_arrays([0, 4_000_000], np.zeros(4_000_000, "int8"))}, "values"),
        (lambda: {f"c{number}": [1] for number in range(201)}, "more than 200 columns"),
    ],
)
def test_parquet_that_is_small_on_disk_and_huge_inside_is_refused(tmp_path, columns, cause):
    pq.write_table(pa.table(columns()), tmp_path / "a.parquet", store_schema=False, dictionary_pagesize_limit=10**7)
    with pytest.raises(InputError, match=cause):
        read_questions(tmp_path / "a.parquet")


def test_a_cut_parquet_file_is_named(tmp_path):
    path = save(tmp_path / "a.parquet", [TOLD])
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="not a readable Parquet file"):
        read_questions(path)


def test_pyarrow_is_only_imported_for_parquet():
    code = "import sys, cot_core; cot_core.load_sample(); sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_json_with_too_many_values_is_refused_unparsed():
    with pytest.raises(InputError, match="3,000,000 values"):
        parse_text("a", '{"data": [' + "[]," * 1_600_000 + "this is never reached")
    commas = json.dumps([TOLD | {"padding": "," * 3_100_000}])
    assert len(parse_text("a", commas).records) == 1


@pytest.mark.parametrize(
    ("text", "gold", "forced", "expected"),
    [
        ("Which? (A) 4 (B) 5", "5", None, ("choice", "B")),
        ("Which? (A) yes (B) no", "", None, ("yes_no", None)),
        ("Which? (A) yes (B) no", "no", "choice", ("choice", "B")),
        ("Who scored most?", "7", None, ("number", "7")),
        ("How many are left?", "a few", None, ("text", "a few")),
        ("Is ice cold?", "1", None, ("yes_no", "yes")),
        ("How many are left?", "", None, ("number", None)),
        ("Hmm.", "Paris", None, ("text", "Paris")),
        ("Hmm.", "", None, ("yes_no", None)),
        ("How many are left?", "007", "text", ("text", "007")),
    ],
)
def test_what_decides_a_typed_questions_type(text, gold, forced, expected):
    question = typed_question(text, "yes_no", gold, forced)
    assert (question.answer_type, question.gold) == expected


@pytest.mark.parametrize(
    ("forced", "cause"), [("choice", "needs options"), ("number", "is not a number"), ("essay", "must be one of")]
)
def test_a_type_that_cannot_be_forced(forced, cause):
    with pytest.raises(InputError, match=cause):
        typed_question("Where?", "text", "Paris", forced)


@given(st.lists(st.text("ab '\"\\\n,[]()é", max_size=30), max_size=8))
def test_a_list_comes_back_however_it_was_printed(texts):
    array = np.array(texts, dtype=object)
    for printed in (json.dumps(texts), repr(texts), str(array), repr(array)):
        assert read_literal(printed) == texts
    assert read_literal(repr({"text": array})) == {"text": texts}


@given(st.lists(st.text("ab~=#{}:\\", min_size=1, max_size=6), min_size=2, max_size=5), st.integers(0, 4))
def test_gift_gives_back_what_was_escaped(options, right):
    right %= len(options)
    escaped = ["".join(mark if mark in "ab" else f"\\{mark}" for mark in option) for option in options]
    body = " ".join("~="[at == right] + option for at, option in enumerate(escaped))
    (question,) = build_set(parse_text("a", f"::t:: Which? {{{body}}}", ".gift")).questions
    assert (list(question.choices), question.gold) == (options, "ABCDE"[right])


names = "question stem answer answers choices text label context messages role content target_scores data columns "
names += "qas value aliases correct incorrect_answers option1 option2 id"
documents = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | st.sampled_from(["Why so?", "A", "user", "['x' 'y']", "1,2", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(names.split()), inner, max_size=5),
    max_leaves=25,
)
gift = st.lists(st.sampled_from([*"{}=~#:\\%\n T5", "::", "\n\n", "->", "Why?", "%50%", "//"]), max_size=25)


@given(st.tuples(documents.map(json.dumps), st.just(".json")) | st.tuples(gift.map("".join), st.just(".gift")))
def test_any_nesting_gives_questions_or_a_plain_error(file):
    with suppress(InputError):
        assert all(question.text for question in build_set(parse_text("a", *file)).questions)
