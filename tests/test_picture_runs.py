"""A teacher's own pictures, and runs with and without them."""

import io
import zipfile
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from PIL import Image

import cot_core
from cot_core import InputError, ModelError, ModelSpec
from cot_core.models.runner import last
from cot_core.multimodal.picture_sets import read_pictures
from cot_core.multimodal.stages import Rationale, Verdict
from cot_core.questions.images import decoded
from cot_core.runs import picture_runs
from cot_core.runs.execution import execute
from cot_core.runs.picture_runs import PICTURE_RUN, cases_of, picture_spec
from cot_core.runs.run import Run, side_by_side
from cot_core.store.runs import RunStore

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255), "lime": (0, 255, 0)}
ROWS = [["picture", "question", "A", "B", "C", "answer"]]
ROWS += [[f"{name}.png", "Which colour is it?", *COLOURS, name] for name in COLOURS]


def as_csv(rows, separator=","):
    return "\n".join(map(separator.join, rows))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "lesson").mkdir()
    for name, colour in COLOURS.items():
        Image.new("RGB", (40, 30), colour).save(folder / f"{name}.png")
    (folder / "questions.csv").write_text(as_csv(ROWS))
    return folder


class Looker:
    """Names the colour that it sees or reads of, and else guesses the first option."""

    name, model = "vlm", "looker"

    def __init__(self):
        self.fails = lambda problem: False

    def solve(self, problems, report):
        if any(map(self.fails, problems)):
            raise ModelError("It broke.")
        return [self._one(problem) for problem in problems]

    def captions(self, images, report):
        return [f"A {self._name(image)} field." for image in images]

    def _name(self, image):
        return next(name for name, colour in COLOURS.items() if image.getpixel((0, 0)) == colour)

    def _one(self, problem):
        seen = self._name(problem.image) if problem.image else (problem.context or "A red").split()[1]
        return Rationale(f"It is {seen}.", "one", False, 0), Verdict("ABC"[problem.choices.index(seen)], (), "two", 0)


@pytest.fixture
def looker(monkeypatch):
    engine = Looker()
    monkeypatch.setattr(picture_runs, "engine_of", lambda *_: engine)
    monkeypatch.setattr(picture_runs, "shipped_vlm", lambda: engine)
    return engine


def facts(pictures):
    shown = [decoded(each.image).getpixel((0, 0)) for each in pictures.illustrations]
    return [(q.text, q.choices, q.gold) for q in pictures.questions.questions], shown


def run_on(folder):
    return Run(picture_spec(read_pictures(folder), "vlm", ModelSpec("looker")))


def test_a_sheet_gives_each_question_its_picture(folder):
    questions, shown = facts(read_pictures(folder))
    assert (questions[1], shown) == (("Which colour is it?", tuple(COLOURS), "B"), list(COLOURS.values()))


@pytest.mark.parametrize(
    "content",
    [
        as_csv([["Colours, week 3"], [""], *ROWS[:2], [""], *ROWS[2:]], ";").encode("utf-16"),
        as_csv([["Image File", *ROWS[0][1:]], *([row[0].upper(), *row[1:]] for row in ROWS[1:])], "\t").encode(),
        as_csv([ROWS[0], *([row[0][:-4], *row[1:]] for row in ROWS[1:])]).encode(),
        as_csv([ROWS[0], *([f"C:\\Users\\me\\{row[0]}", *row[1:]] for row in ROWS[1:])]).encode(),
        as_csv([*row[1:], row[0]] for row in ROWS).encode(),
    ],
    ids=["title and gaps", "capitals", "no endings", "another computer's paths", "picture last"],
)
def test_a_sheet_as_people_save_it(folder, content):
    clean = facts(read_pictures(folder))
    (folder / "questions.csv").write_bytes(content)
    assert facts(read_pictures(folder / "questions.csv")) == clean


def test_a_zipped_workbook_from_a_mac(folder, tmp_path):
    book, data = Workbook(), io.BytesIO()
    list(map(book.active.append, ROWS))
    book.save(data)
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("week 3/quiz.xlsx", data.getvalue())
        archive.writestr("__MACOSX/week 3/._quiz.xlsx", b"junk")
        for name in COLOURS:
            archive.write(folder / f"{name}.png", f"week 3/pictures/{name}.png")
    assert facts(read_pictures(tmp_path / "set.zip")) == facts(read_pictures(folder))


def test_a_hint_and_a_row_without_a_question_keep_the_pictures_in_step(folder):
    rows = [[*ROWS[0], "hint"], ["red.png", "", "", "", "", "", ""], [*ROWS[2], "Look closely."]]
    (folder / "questions.csv").write_text(as_csv(rows))
    pictures = read_pictures(folder)
    assert (facts(pictures)[1], pictures.illustrations[0].context) == ([COLOURS["blue"]], "Look closely.")


def test_bad_sets_name_their_cause(folder, tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "outside.png")
    (folder / "broken.png").write_text("words")
    Image.new("RGB", (9, 9)).save(folder / "red.jpg")
    causes = {"../outside.png": "row 2.*not beside it", "broken.png": "row 2.*not a picture", "red": "any of 2"}
    for name, cause in causes.items():
        (folder / "questions.csv").write_text(as_csv([ROWS[0], [name, *ROWS[1][1:]]]))
        with pytest.raises(InputError, match=cause):
            read_pictures(folder)
    (folder / "more.csv").write_text(as_csv(row[1:] for row in ROWS))
    (tmp_path / "bare.csv").write_text(as_csv(ROWS[:1]))
    with pytest.raises(InputError, match="holds no questions"):
        read_pictures(tmp_path / "bare.csv")
    (tmp_path / "words.zip").write_text("words")
    causes = {folder: "2 sheets", folder / "more.csv": "no column “picture”", folder / "red.jpg": "one picture"}
    for path, cause in (causes | {tmp_path / "words.zip": "damaged", tmp_path / "no.zip": "Cannot open"}).items():
        with pytest.raises(InputError, match=cause):
            read_pictures(path)


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(["", "red.png", "/", "..", "A", "Why?", "1", '"']), max_size=6), max_size=4))
def test_any_sheet_is_read_or_refused(tmp_path_factory, rows):
    Image.new("RGB", (4, 4)).save((folder := tmp_path_factory.mktemp("any")) / "red.png")
    (folder / "q.csv").write_text(as_csv([ROWS[0], *rows]))
    with suppress(InputError):
        pictures = read_pictures(folder)
        assert len(pictures.illustrations) == len(pictures.questions) > 0


def test_each_way_shows_what_it_says_and_the_run_is_stored(folder, looker):
    done = last(RunStore().keeping(execute(run_on(folder), None))).run
    opened = cot_core.open_run(done.id)
    right = {name: opened.comparison.accuracy(name).right for name in opened.comparison.methods}
    assert right == {"with-picture": 3, "caption": 3, "no-picture": 1, "other-picture": 0}
    assert (opened.spec.illustrations, cases_of(opened)) == (done.spec.illustrations, (["2", "3", "1"], 2))
    assert opened.answers["caption"]["2"].solution.view.text == "A blue field."
    assert side_by_side(opened, done).comparison.accuracy("B: With the picture").right == 3


def test_a_failed_question_is_not_wrong_and_is_asked_again(folder, looker):
    looker.fails = lambda problem: problem.image and problem.image.getpixel((0, 0)) == COLOURS["blue"]
    begun = run_on(folder)
    failed = last(execute(replace(begun, spec=replace(begun.spec, variants=begun.spec.variants[:1])), None)).run
    assert (failed.comparison.failed("with-picture"), failed.comparison.accuracy("with-picture").total) == (["2"], 2)
    looker.fails = lambda problem: False
    progress = last(execute(failed, None))
    assert (progress.to_do, progress.run.state) == (1, "finished")


def test_the_command_runs_a_real_engine_and_resumes(lab, folder):
    made = lab("see-run", folder, "--engine", "text-only", "--ways", "with-picture,no-picture")
    seen, blind = ([row["output"] for row in way["rows"]] for way in made["methods"].values())
    assert (made["state"], len(seen), seen) == ("finished", 3, blind)
    assert lab("run", "--resume", made["run"])["model_calls"] == 0


def test_the_shipped_run_shows_what_the_picture_is_worth():
    run = cot_core.open_run(PICTURE_RUN)
    leads = [each for each in run.comparison.differences() if each.a == "with-picture" and each.b != "caption"]
    assert [each.is_clear and each.value > 0 for each in leads] == [True, True]
    assert (run.counts, run.answers["no-picture"]["clock-1"].origins) == ((400, 0, 400), ["recorded"])
