"""Questions with pictures in the one pipeline, and the runs on pictures that earlier releases stored."""

import base64
import io
import re
import shutil
from dataclasses import replace

import pytest
from helpers import ROOT, ScriptedModel, atlas_of, carried_out, spec_on
from openpyxl import load_workbook
from pictures import about, circle
from PIL import Image
from sessions import TICKET, do, new_registry

import cot_core
from cot_core.clustering.embedding import embed
from cot_core.lessons.course_file import open_course
from cot_core.lessons.readings import recorded_evidence
from cot_core.methods.registry import all_methods
from cot_core.models.protocol import Sight
from cot_core.questions.drawn import drawings
from cot_core.questions.question import PICTURE_TAG
from cot_core.store.exports import as_workbook
from cot_core.store.packs import open_pack
from cot_core.store.recording.shipped import PICTURE_RUN
from cot_ui.session import inspections
from cot_ui.web import views

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255), "lime": (0, 255, 0)}
STORED = ROOT / "tests/stored"


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "lesson").mkdir()
    for name, colour in COLOURS.items():
        Image.new("RGB", (40, 30), colour).save(folder / f"{name}.png")
    rows = "".join(f"\n{name}.png,Which colour is it?,A {name} field.,red,blue,lime,{name}" for name in COLOURS)
    (folder / "questions.csv").write_text(f"picture,question,caption,A,B,C,answer{rows}")
    return folder


def colours_in(body):
    parts = [part for turn in body["messages"] if isinstance(turn["content"], list) for part in turn["content"]]
    urls = [part["image_url"]["url"].partition(",")[2] for part in parts if "image_url" in part]
    names = {colour: name for name, colour in COLOURS.items()}
    return [names[Image.open(io.BytesIO(base64.b64decode(url))).getpixel((0, 0))] for url in urls]


def looker(body):
    """Names the last colour that it sees or reads of, and else guesses red."""
    seen = ["red", *re.findall(r"A (\w+) field", str(body)), *colours_in(body)][-1]
    return f"It is {seen}. The answer is {'ABC'[list(COLOURS).index(seen)]}."


def test_each_way_shows_what_it_says_and_the_run_is_stored_cached_and_exported(folder, server, lab):
    server.script, flags = looker, ("--base-url", server.url, "--model", "m")
    made = lab("see-run", folder, *flags)
    right = {name: round(3 * way["accuracy"]) for name, way in made["methods"].items()}
    assert right == {"with-picture": 3, "caption": 3, "no-picture": 1, "other-picture": 0}
    assert lab("see-run", folder, *flags)["model_calls"] == 0
    run = cot_core.open_run(made["run"])
    assert cot_core.side_by_side(run, run).comparison.accuracy("B: With the picture").right == 3
    assert len(load_workbook(io.BytesIO(as_workbook(run)))["Pictures"]._images) == 3


def test_demonstrations_carry_their_own_pictures_and_a_failed_call_is_asked_again(folder, server, lab):
    server.script = lambda body: (400, "No.") if colours_in(body)[2:] == ["blue"] else looker(body)
    flags = "--base-url", server.url, "--model", "m"
    made = lab("compare", folder, "--methods", "two-stage,retrieval", "--k", 2, *flags)
    assert [(each["accuracy"], len(each["failed"])) for each in made["methods"].values()] == [(1, 0), (1, 1)]
    server.script = looker
    assert lab("run", "--resume", made["run"], *flags)["state"] == "finished"
    assert sorted(colours_in(server.requests[-1][1])) == sorted(COLOURS)


@pytest.mark.parametrize("pictures", ["own", "none"])
@pytest.mark.parametrize("method", all_methods())
def test_no_method_loses_a_picture_or_sends_its_tag(method, pictures):
    kind = all_methods()[method].answer_types[0]
    questions = [about(circle((20 * n, 0, 0)), f"What is {n} plus 100?", (), gold=str(n + 100)) for n in range(10)]
    atlas, model = atlas_of([replace(each, id=each.text, answer_type=kind) for each in questions]), ScriptedModel()
    spec, model.sight = spec_on(atlas, [method], limit=1), Sight()
    variant = replace(spec.variants[0], prompt=cot_core.PromptStyle(pictures=pictures))
    carried_out(replace(spec, variants=[variant]), atlas, model)
    for request in model.requests:
        assert set(PICTURE_TAG.findall(request.transcript)) == {image.tag for image in request.images}
    asking = [request for request in model.requests if "What is 0 plus" in request.transcript]
    assert {questions[0].images[0] in request.images for request in asking} == {pictures == "own"}


def test_a_typed_tag_is_text():
    model, question = ScriptedModel(), about(circle("red"))
    typed = cot_core.Question("1", f"What is {question.images[0].tag}?")
    cot_core.trace(typed, model)
    assert not any(request.images for request in model.requests)


def test_the_map_places_questions_by_text_and_picture():
    made = drawings(30)
    first, second, third = (
        [each.image for each in made if each.kind == kind] for kind in ("clock", "bar-chart", "flag")
    )
    vectors = embed([about(image, "What is it?", ()) for image in (*first, *second, *third)])
    nearest = (vectors @ vectors.T).argsort()[:, -2]
    assert (nearest // 3).tolist() == [0] * 3 + [1] * 3 + [2] * 3
    alike, unlike = embed([about(first[0], text, ()) for text in ("What is this?", "Add up the votes.")]) @ vectors[0]
    assert alike > unlike + 0.2


def test_the_shipped_run_shows_what_the_picture_is_worth():
    run = cot_core.open_run(PICTURE_RUN)
    leads = [each for each in run.comparison.differences() if each.a == "with-picture" and each.b != "caption"]
    assert [each.is_clear and each.value > 0 for each in leads] == [True, True]
    assert (run.counts, run.answers["no-picture"]["clock-1"].origins) == ((400, 0, 400), ["recorded"])


def check_the_old_run(run):
    red, blue = run.spec.asked.values()
    assert (run.counts, red.context, red.images[0].caption) == ((8, 0, 8), "Look closely.", "A red field.")
    given = {name: answers["1"].calls[0].prompt for name, answers in run.answers.items()}
    assert [prompt.images for prompt in given.values()] == [red.images, (), (), blue.images]
    assert given["caption"].asked.context == "A red field. Look closely."
    assert {(variant.method, variant.model.name) for variant in run.spec.variants} == {("two-stage", "mm-cot-small-2")}
    assert all(answer.prompt.startswith("Question: Which colour") and answer.rationale for *_, answer in run.results)


def check_the_old_work(session):
    (summary,) = session.runs.summaries()
    check_the_old_run(session.run(summary.id))
    (_, _, seeing), (_, _, edited) = session.work.picture.results
    assert (seeing.correct, len(seeing.calls[0].reply.fusion.attention.rows)) == (True, 16)
    assert (edited.output, edited.answer, len(edited.solution.view.probabilities)) == ("Like poles repel.", "B", 2)
    assert "A person wrote this rationale" in views.multimodal.picture_answers(session)
    do(session, "open-run", run=summary.id)
    assert "Without the picture" in views.compare.results(session)


def test_old_pictures_open_whole_from_the_database_and_go_on(home):
    shutil.copy(STORED / "format-1-pictures.sqlite", home / "lab.sqlite")
    check_the_old_work(session := new_registry().find(TICKET, is_owner=True))
    check_the_old_work(new_registry().find(TICKET, is_owner=True))  # as this release saved it
    found = inspections.of_answer(session.work.picture.results[0][2])
    drafts = {f"draft:rationale-{found.key}": "Unlike poles attract. So, the magnets attract."}
    do(session, "rewrite-rationale", drafts, inspection=found.key, question=found.trace.question.id)
    assert session.work.inspections[-1].trace.branches[0].answers == ["A"]


def test_old_pictures_open_whole_from_an_experiment_a_pack_and_a_course():
    session = new_registry().find(TICKET, is_owner=True)
    do(session, "upload-experiment", file=("old.cotlab", (STORED / "format-2-pictures.cotlab").read_bytes()))
    check_the_old_work(session)
    check_the_old_run(open_pack(STORED / "format-1-pictures.cotpack").runs[0])
    (lesson,) = open_course(STORED / "format-1-pictures.cotcourse").lessons
    check_the_old_run(lesson.material.run)
    assert "A red field." in "".join(views.lessons.evidence_html(recorded_evidence(lesson)))
