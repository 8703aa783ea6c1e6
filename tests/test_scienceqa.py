import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cot_core import InputError
from cot_core.questions.question import LETTERS
from cot_core.questions.scienceqa import Folder
from cot_core.runs.scienceqa_scores import rouge_l

QUESTION = {"question": "Which is a café?", "choices": ["this", "that"], "answer": 1}


def items(folder, *problems, encoding="utf-8"):
    (folder / "problems.json").write_text(json.dumps(dict(enumerate(problems)), ensure_ascii=False), encoding)
    return Folder(folder).questions("train")


def test_the_real_folder(data):
    folder = Folder(data / "scienceqa")
    assert {split: len(folder.ids(split)) for split in folder.splits} == {"train": 6218, "val": 1048, "test": 1009}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_teachers_folder_needs_one_file_written_any_usual_way(tmp_path, encoding):
    ways = [{"answer": answer} for answer in (1, "1", "B", "b", "That", 1.0)] + [{"image": None, "hint": None}]
    shouted = {key.upper(): value for key, value in QUESTION.items()}
    found = items(tmp_path, shouted, *(QUESTION | way for way in ways), encoding=encoding)
    assert {(item.text, item.gold, item.images) for item in found} == {("Which is a café?", "B", ())}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": 2}, "Question 0: “answer” must be"),
        ({"answer": None}, "“answer” must be"),
        ({"choices": "this, that"}, "a list of two or more"),
        ({"question": " "}, "Ask a question"),
        ({"image": "gone.png"}, "image is missing"),
        ({"image": "../elsewhere.png"}, "image is missing"),
        ({"image": "problems.json"}, "Question 0: problems.json is not a picture"),
    ],
)
def test_a_bad_question_is_named(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        items(tmp_path, QUESTION | change)


values = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=3))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from([*QUESTION, "image", "hint", "grade", "split", "solution"]), values))
def test_any_fields_give_a_question_or_a_message(tmp_path, fields):
    try:
        [item] = items(tmp_path, QUESTION | fields)
    except InputError:
        return
    assert item.gold in LETTERS[: len(item.choices)]


def test_evaluation_keeps_the_order_and_counts_no_answer_as_wrong(tmp_path, server, lab):
    server.script = lambda body: body["messages"][0]["content"][10] if body["messages"][1:] else "a b"
    asked = [
        {"question": "B, the longest", "subject": "natural science", "grade": "grade6", "solution": "A b."},
        {"question": "? none", "subject": "natural science", "grade": "grade7", "hint": "h", "solution": "a c"},
        {"question": "A"},
    ]
    items(tmp_path, *(QUESTION | fields for fields in asked))
    found = lab("see-eval", tmp_path, "--split", "train", "--base-url", server.url, "--model", "m")
    assert [(row["answer"], row["correct"]) for row in found["rows"]] == [("B", True), (None, False), ("A", False)]
    slices = {name: (rate["accuracy"], rate["n"]) for name, rate in found["slices"].items()}
    assert slices == {"NAT": (0.5, 2), "TXT": (0, 1), "NO": (0.5, 2), "G1-6": (1, 1), "G7-12": (0, 1)}
    assert (found["accuracy"], found["rouge_l"]) == (1 / 3, 0.75)


def test_rouge_l():
    assert rouge_l("The cat sat on a mat.", "the cat lay on the big mat") == pytest.approx(2 * 4 / (6 + 7))
    assert rouge_l("", "words") == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("trian", "train"), ("Tset", "test"), ("vall", "val"), ("training", "train"), ("tran", "train")],
)
def test_a_mistyped_split_is_refused(tmp_path, typed, meant):
    with pytest.raises(InputError, match=f"Question 1 is in the split “{typed.lower()}”.*“{meant}”"):
        items(tmp_path, QUESTION, QUESTION | {"split": typed})


@pytest.mark.parametrize("own", ["week 3", "test2", "validation", "dev"])
def test_a_split_with_a_name_of_its_own_is_kept_and_pointed_out(tmp_path, own):
    items(tmp_path, QUESTION, QUESTION | {"split": own})
    folder = Folder(tmp_path)
    assert (folder.ids(own), len(folder.warnings), own in folder.warnings[0]) == (["1"], 1, True)


def test_a_question_that_no_split_lists_is_pointed_out(tmp_path):
    (tmp_path / "pid_splits.json").write_text('{"train": ["0"]}')
    assert len(items(tmp_path, QUESTION, QUESTION)) == 1
    assert "lists 1 of the questions, as 1" in Folder(tmp_path).warnings[0]
