import base64
import io
import threading

import numpy as np
import pytest
import tiny
import torch
from helpers import SMALLEST, ScriptedModel
from PIL import Image, ImageDraw

import cot_core
from cot_core import InputError, ModelError
from cot_core.models.local import kernels
from cot_core.models.protocol import Partial
from cot_core.multimodal.engines import SHIPPED_MODELS, UNTUNED_VLM, choose_engine, engine_of, open_engine
from cot_core.multimodal.stages import Problem, Rationale
from cot_core.multimodal.vlm.engine import VlmEngine
from cot_core.multimodal.vlm.local import LocalVisionModel, open_network
from cot_core.multimodal.vlm.protocol import Written
from cot_core.questions.images import open_image

pytestmark = pytest.mark.usefixtures("short_rationales")


def circle(colour):
    image = Image.new("RGBA", (300, 300))
    ImageDraw.Draw(image).ellipse((50, 50, 250, 250), fill=colour)
    return image


def test_a_transparent_diagram_lies_on_white(tmp_path):
    for name, image in (
        ("a.png", circle("black")),
        ("a.gif", circle("black")),
        ("b.png", circle("black").convert("LA")),
    ):
        image.save(tmp_path / name)
        opened = open_image(tmp_path / name)
        assert (opened.getpixel((0, 0)), opened.getpixel((150, 150))) == ((255, 255, 255), (0, 0, 0))


@pytest.mark.parametrize("name", ["photo.jpg", "photo.heic", "photo.webp"])
def test_a_phone_photo_stands_upright(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100), "red").save(tmp_path / name, exif=exif.tobytes())
    assert open_image(tmp_path / name).size == (100, 200)


def test_unusual_pixels_keep_their_colour(tmp_path):
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "print.jpg", exif=b"Exif\0\0broken")
    assert open_image(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)
    assert open_image(tmp_path / "print.jpg").getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)


def test_bad_images_name_their_cause(tmp_path):
    circle("red").save(whole := io.BytesIO(), "PNG")
    (tmp_path / "cut.png").write_bytes(whole.getvalue()[:300])
    (tmp_path / "words.png").write_text("hello")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    causes = {"cut.png": "damaged", "words.png": "not a picture", "huge.png": "50 megapixels", "no.png": "Cannot open"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            open_image(tmp_path / name)


def test_the_rationale_streams_and_comes_from_the_image():
    problem = Problem(Image.new("RGB", (99, 99), "blue"), "What colour is this?")
    events = list(open_engine("vlm").explain(problem, threading.Event()))
    assert any(isinstance(event, Partial) for event in events)
    assert isinstance(events[-1], Rationale)
    assert "blue" in events[-1].text.lower()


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


class Leaning:
    """Outright it is sure of "cat", wherever that stands. After a rationale it gives the chances written there."""

    name, tuned, calibration = "leaning", True, None

    def choose(self, conversations, counts, tell):
        def chances(turns):
            if turns[1:]:
                return tuple(map(float, turns[1][1].split()))
            return (0.999, 0.001) if "A. cat" in turns[0][1] else (0.001, 0.999)

        return [Written("A", each.turns[0][1], 0, chances=chances(each.turns)) for each in conversations]


def test_the_direct_answer_decides_only_what_the_rationale_leaves_open():
    problem = Problem(None, "Which?", ("cat", "dog"))
    left_open, argued = VlmEngine(Leaning()).verdicts([problem] * 2, ["0.3 0.7", "0.01 0.99"], print)
    assert (left_open.answer, argued.answer, argued.reading.unaided) == ("A", "B", (0.999, 0.001))
    assert min(argued.probabilities[1], left_open.probabilities[0]) > 0.5
    assert all(options in argued.prompt for options in ("A. cat", "A. dog"))


def test_a_given_rationale_is_followed_even_against_a_plain_picture():
    sight = cot_core.see(circle("red"), "What colour is the circle?", ["pink", "red"], rationale="The circle is pink.")
    assert sight.answer == "A"


def test_an_open_question_and_chinese_options_get_an_answer():
    sight = cot_core.see(circle("red"), "What colour is the circle?", rationale="The circle is red.")
    assert (sight.engine, "red" in sight.answer.lower()) == ("vlm", True)
    assert cot_core.see(circle("red"), "What colour is the circle?", ["蓝色", "红色"]).answer == "B"


def test_the_engine_is_vlm_unless_weights_are_given(monkeypatch):
    assert (choose_engine(None, None, None).name, choose_engine(None, "mine", None).model) == ("vlm", "mine")
    monkeypatch.setenv("COT_LAB_WEIGHTS", "hosts")
    assert (choose_engine(None, None, None).model, choose_engine("fusion", None, None).model) == ("hosts", "hosts")
    assert choose_engine(None, None, None, has_options=False).name == "vlm"


def test_a_stored_run_keeps_its_vision_model_whatever_the_host_allows():
    def refuse(spec):
        raise InputError("Not here.")

    for name, is_tuned in ((UNTUNED_VLM, False), (SHIPPED_MODELS["vlm"], True)):
        engine = engine_of("vlm", cot_core.ModelSpec(name), refuse)
        assert (engine.model, engine.tuned) == (name, is_tuned)
    with pytest.raises(InputError, match="Not here"):
        engine_of("vlm", cot_core.ModelSpec(UNTUNED_VLM, base_url="http://127.0.0.1:1/v1"), refuse)


def test_a_named_model_encodes_the_picture_once(tmp_path):
    engine = open_engine("vlm", model=cot_core.open_model(tiny.vlm(tmp_path)))
    engine.solve([Problem(circle("blue").convert("RGB"), "Which?", ("a", "b"))], print)
    passes, problem = [], Problem(circle("red").convert("RGB"), "Which?", ("a", "b", "c"))
    engine._model._network.model.vision_model.register_forward_hook(lambda *_: passes.append(1))
    [(rationale, verdict)] = engine.solve([problem], print)
    engine.verdicts([problem], ["Another reason."], print)
    assert (engine.model, len(passes), len(verdict.probabilities)) == (str(tmp_path), 1, 3)
    assert rationale.text.startswith("The image shows")
    assert all("<image>" in prompt for prompt in (rationale.prompt, verdict.prompt))


def test_stage_2_reads_only_what_is_new_and_answers_as_if_it_read_all(tmp_path, monkeypatch):
    monkeypatch.setenv("COT_LAB_PRECISION", "full")
    folder = tiny.vlm(tmp_path, initializer_range=0.3)
    going_on, afresh = (VlmEngine(LocalVisionModel(folder)) for _ in range(2))
    asked = {"red": "Which?", "blue": "Which of them is it, do you think?"}
    problems = [Problem(circle(colour).convert("RGB"), question, ("a", "b", "c")) for colour, question in asked.items()]
    written, read = [rationale.text for rationale in going_on.rationales(problems, print)], []
    going_on._model._network.register_forward_hook(lambda _, __, given, ___: read.append(given), with_kwargs=True)
    for rationales in (written, ["An edit that is longer than the other.", written[1]], ["", ""], written):
        found, expected = (engine.verdicts(problems, rationales, print) for engine in (going_on, afresh))
        for one, other in zip(found, expected, strict=True):
            assert one.probabilities == pytest.approx(other.probabilities, abs=1e-4)
    assert [given["cache"].get_seq_length() > given["input_ids"].shape[1] for given in read] == [True] * 4


@pytest.mark.skipif(not kernels.has_openvino(), reason="OpenVINO is for x86 processors")
def test_vision_on_openvino_sees_what_torch_sees(tmp_path):
    from cot_core.multimodal.vlm.patch_graph import PatchEncoder

    network, _ = open_network(tiny.vlm(tmp_path), "tiny")
    vision, pixels = network.float().model.vision_model, torch.randn(2, 3, 64, 64)
    expected = vision(pixel_values=pixels).last_hidden_state
    vision.encoder = PatchEncoder(vision)
    torch.testing.assert_close(vision(pixel_values=pixels).last_hidden_state, expected, atol=0.03, rtol=0)


def test_a_language_model_is_not_taken_for_a_vision_model():
    assert open_engine("vlm", model=cot_core.open_model(SMALLEST)) is open_engine("vlm")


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


def test_the_vlm_answers_without_an_image():
    [(_, verdict)] = open_engine("vlm").solve([Problem(None, "Which is a fruit?", ("a car", "an apple"))], print)
    assert sum(verdict.probabilities) == pytest.approx(1)


def test_the_caption_engine_hands_a_caption_to_the_language_model():
    model = ScriptedModel(lambda prompt: " B." if prompt.endswith("answer is") else " The caption names it.")
    sight = cot_core.see(circle("red"), "Which colour?", ["blue", "pink"], engine="caption", model=model)
    assert (sight.rationale, sight.answer, sight.model) == ("The caption names it.", "B", "scripted")
    assert all(" red " in prompt for prompt in model.prompts)
    assert "The caption names it.\nTherefore" in model.prompts[1]
    given = Problem(circle("red"), "Which colour?", ("blue", "pink"), caption="the data set's own")
    open_engine("caption", model=model).solve([given], print)
    assert "(Picture: the data set's own) Which colour?" in model.prompts[-1]
