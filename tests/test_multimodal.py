"""Multimodal-CoT on a vision-language model."""

import base64
import io
from dataclasses import replace

import pytest
import tiny
import torch
from helpers import SMALLEST, ScriptedModel
from pictures import about, both_stages, circle
from PIL import Image, ImageDraw, ImageOps

import cot_core
from cot_core import InputError, ModelError
from cot_core.models.local import kernels
from cot_core.models.local.model import LocalModel
from cot_core.models.protocol import Reply, Sight
from cot_core.models.vision import encoding
from cot_core.models.vision.adapter import VISION_MODEL
from cot_core.models.vision.encoding import open_network
from cot_core.models.vision.tiles import grid_for
from cot_core.questions.images import read_image
from cot_core.runs.engines import engine_variant, picture_run, usual_engine
from cot_core.runs.execution import execute
from cot_ui.web.views import markup

pytestmark = pytest.mark.usefixtures("short_rationales")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return tiny.vlm(tmp_path_factory.mktemp("vlm"), initializer_range=0.3)


@pytest.mark.slow
def test_the_rationale_streams_and_comes_from_the_image_and_a_repeat_is_cached():
    run = picture_run("", about(circle("blue"), choices=()), [engine_variant("vlm")])
    reports = list(execute(run, cot_core.ModelSpec.open))
    assert any(text for report in reports for text in report.writing.values())
    assert "blue" in reports[-1].run.results[0][2].rationale.lower()
    assert set(list(execute(run, cot_core.ModelSpec.open))[-1].run.calls) == {"cached"}


def test_the_answer_follows_the_image():
    for colour, letter in (("red", "A"), ("green", "B")):
        sight = cot_core.see(
            circle(colour), "What colour is the circle?", ["red", "green"], context="See the <image>.", engine="vlm"
        )
        assert (sight.answer, sum(sight.probabilities)) == (letter, pytest.approx(1))


def test_the_answer_follows_an_edited_rationale():
    for rationale, letter in (("The ball belongs to Anna.", "A"), ("The ball belongs to Ben.", "B")):
        assert (
            cot_core.see(circle("red"), "Whose ball is it?", ["Anna", "Ben"], rationale=rationale, engine="vlm").answer
            == letter
        )


def test_a_given_rationale_is_followed_even_against_a_plain_picture():
    sight = cot_core.see(circle("red"), "What colour is the circle?", ["pink", "red"], rationale="The circle is pink.")
    assert sight.answer == "A"


def test_an_open_question_and_chinese_options_get_an_answer():
    sight = cot_core.see(circle("red"), "What colour is the circle?", rationale="The circle is red.")
    assert (sight.engine, "red" in sight.answer.lower()) == ("vlm", True)
    assert cot_core.see(circle("red"), "What colour is the circle?", ["蓝色", "红色"]).answer == "B"


def test_a_wrong_calculation_is_corrected_and_stage_two_reads_the_rationale_that_is_shown():
    class Slipping(ScriptedModel):
        sight = Sight(tuned=True)

        def submit(self, request, listen, cancelled):
            copied = request.lead.split()[-1:]
            text = " So the answer is 19.1." if request.start else "They are 9.3 and 9.8. 9.3 + 9.8 = 18.1. So 18.1."
            listen(Reply(copied[0] if request.start == "Answer:" else text, "stop", self.name))

    (answer,) = both_stages(Slipping(), [replace(about(circle("red"), "Their sum?", ()), answer_type="text")])
    mended = "They are 9.3 and 9.8. 9.3 + 9.8 = 19.1. So the answer is 19.1."
    assert (answer.answer, answer.rationale, answer.output) == ("19.1", mended, mended)
    shown = markup._environment.get_template("views.html").module.work(answer, False)
    assert "Calculation fixed: 19.1 in place of 18.1" in shown


def test_a_model_cannot_add_decimals_to_a_corrected_result():
    class Insisting(ScriptedModel):
        sight = Sight(tuned=True)

        def submit(self, request, listen, cancelled):
            replies = {"": "16 / 8 = 2.125.", "16 / 8 = 2.": "125.", "16 / 8 = 2. So": " it is 2.", "Answer:": "2"}
            listen(Reply(replies[request.start], "stop", self.name))

    (answer,) = both_stages(Insisting(), [replace(about(circle("red"), "Their ratio?", ()), answer_type="text")])
    assert answer.rationale == "16 / 8 = 2. So it is 2."


def test_only_a_picture_with_small_print_or_a_long_one_is_read_in_tiles():
    page = Image.new("RGB", (800, 560), "white")
    ImageDraw.Draw(page).multiline_text((20, 20), "Revenue in 2020 was 14.5 million\n" * 8, "black", font_size=13)
    noise = Image.effect_noise((800, 560), 80).convert("RGB")
    pictures = page, ImageOps.invert(page), noise, circle("red"), circle("red").resize((100, 500))
    assert list(map(grid_for, pictures)) == [(2, 2), (2, 2), (1, 1), (1, 1), (1, 5)]


def test_the_engine_is_vlm_unless_weights_are_given(monkeypatch):
    assert (usual_engine(), usual_engine("mine")) == ("vlm", "fusion")
    monkeypatch.setenv("COT_LAB_WEIGHTS", "hosts")
    assert (usual_engine(), usual_engine(has_options=False)) == ("fusion", "vlm")
    assert engine_variant("fusion").model.name == "fusion:hosts"


def test_the_batch_engine_writes_what_transformers_does_and_encodes_each_picture_once(small, monkeypatch):
    """The prompts differ only in their pictures, so sharing their keys and values would show."""
    monkeypatch.setenv("COT_LAB_PRECISION", "full")
    red, blue = (read_image(circle(colour)) for colour in ("red", "blue"))
    options = replace(red, option="A"), replace(blue, option="B")
    long = about(circle("green").resize((60, 300)))
    questions = [*(replace(about(None), images=images) for images in ((red,), (blue,), (blue, red), options, ())), long]
    looks, look = [], encoding.SeparateEncoder._look
    monkeypatch.setattr(encoding.SeparateEncoder, "_look", lambda *given: looks.append(1) or look(*given))
    answers, (network, processor) = both_stages(small, questions), open_network(small, "tiny")
    assert (len(looks), len({answer.rationale for answer in answers})) == (3, len(questions))
    for call in (answer.calls[0] for answer in answers[:-1]):
        images = [encoding.decoded(each.data).resize((64, 64), 1) for each in call.request.images_in_order]
        text, size = encoding.text_of(call.request, processor), {"longest_edge": 64}
        inputs = processor(
            text=[text], images=[images] if images else None, do_image_splitting=False, size=size, return_tensors="pt"
        )
        written = network.float().generate(**inputs, max_new_tokens=20, do_sample=False)[
            0, inputs["input_ids"].shape[1] :
        ]
        assert processor.decode(written, clean_up_tokenization_spaces=False) == call.reply.text
    assert answers[-1].calls[0].reply.prompt_tokens > answers[0].calls[0].reply.prompt_tokens + 5  # it is read in tiles


def test_a_model_of_another_architecture_goes_through_generate(small, monkeypatch):
    monkeypatch.setattr(encoding, "SEPARABLE", set())
    red, blue = both_stages(model := LocalModel(small), [about(circle(colour)) for colour in ("red", "blue")])
    assert (model.batch_rows, red.rationale.startswith("The image shows"), red.rationale != blue.rationale) == (
        1,
        True,
        True,
    )
    assert sum(red.solution.view.probabilities) == pytest.approx(1)


@pytest.mark.skipif(not kernels.has_openvino(), reason="OpenVINO is for x86 processors")
def test_vision_on_openvino_sees_what_torch_sees(tmp_path):
    from cot_core.models.vision.patch_graph import PatchEncoder

    network, _ = open_network(tiny.vlm(tmp_path), "tiny")
    vision, pixels = network.float().model.vision_model, torch.randn(2, 3, 64, 64)
    expected = vision(pixel_values=pixels).last_hidden_state
    vision.encoder = PatchEncoder(vision)
    torch.testing.assert_close(vision(pixel_values=pixels).last_hidden_state, expected, atol=0.03, rtol=0)


def test_a_language_model_is_never_given_a_question_without_its_picture():
    questions = cot_core.QuestionSet("", (about(circle("red")),))
    with pytest.raises(InputError, match="cannot see pictures"):
        cot_core.compare(questions, ["zero-shot"], cot_core.open_model(SMALLEST))
    assert cot_core.RunSpec(questions, None, [cot_core.Variant("a", "auto")]).models[0].name == VISION_MODEL


def test_a_server_gets_the_picture_in_both_stages(server, lab, tmp_path):
    circle("red").save(tmp_path / "a.png")
    server.script = lambda body: "<think>Hm.</think>It is red." if len(body["messages"]) == 1 else "**B.** 红色"
    flags = "--question", "颜色?", "--choice", "蓝色", "--choice", "红色", "--base-url", server.url, "--model", "m"
    sight = lab("see", tmp_path / "a.png", *flags)
    assert (sight["rationale"], sight["answer"], sight["engine"], sight["model"]) == ("It is red.", "B", "vlm", "m")
    for _, body in server.requests:
        sent = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
        assert Image.open(io.BytesIO(sent)).getpixel((150, 150)) == pytest.approx((255, 0, 0), abs=4)
    asked = "Question: 颜色?\nChoices:\nA. 蓝色\nB. 红色\nAnswer with the letter."
    assert [turn["content"] for turn in body["messages"][1:]] == ["It is red.", asked]
    circle("blue").save(tmp_path / "a.png")
    server.script = lambda body: (400, "This model takes no images")
    with pytest.raises(ModelError, match="takes no images"):
        cot_core.see(tmp_path / "a.png", "颜色?", ["蓝色", "红色"], model=cot_core.open_model("m", base_url=server.url))


@pytest.mark.slow
def test_the_caption_engine_hands_a_caption_to_the_language_model():
    model = ScriptedModel(lambda prompt: " B." if prompt.endswith("answer is") else " The caption names it.")
    sight = cot_core.see(circle("red"), "Which colour?", ["blue", "pink"], engine="caption", model=model)
    assert (sight.rationale, sight.answer, sight.model) == ("The caption names it.", "B", "scripted")
    assert all(" red " in prompt for prompt in model.prompts)
    assert "The caption names it.\nTherefore" in model.prompts[1]
