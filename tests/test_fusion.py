"""The shipped fusion model, with the picture and without."""

import json
import random
import shutil
import sys

import pytest
import torch
from helpers import ROOT
from pictures import about, both_stages
from safetensors.torch import save_file

import cot_core
from cot_core import InputError, ModelError
from cot_core.models.catalog import FUSION_MODEL, new_local_model
from cot_core.models.fusion.design import Design
from cot_core.models.fusion.vision import VisionEncoder
from cot_core.questions.picture_examples import examples
from cot_core.questions.scienceqa import Folder
from cot_core.training.plan import PRESETS

sys.path.insert(0, str(ROOT / "scripts"))
from exercises.magnets import draw_pair, reason_for

ASKED = ("Will these magnets attract or repel each other?", ("attract", "repel"))
PAIR = draw_pair(random.Random(7), "SS")


@pytest.fixture(scope="module")
def magnets():
    """New drawings: attracting at even positions, and repelling at odd ones."""
    chance = random.Random("not trained on")
    return [about(draw_pair(chance, facing), *ASKED) for facing in ["NS", "NN", "SN", "SS"] * 6]


@pytest.fixture
def model():
    return cot_core.open_model(FUSION_MODEL, cache=False)


def test_with_vision_the_answer_follows_the_poles_and_no_rationale_contradicts_itself(model, magnets):
    answers = both_stages(model, magnets)
    assert sum(each.answer == "AB"[at % 2] for at, each in enumerate(answers)) >= 21
    sound = {reason_for(facing) for facing in ("NS", "NN", "SS")}
    assert {(ASKED[1]["AB".index(each.answer)], each.rationale) for each in answers} <= sound


def test_it_answers_its_own_examples_rightly_and_warns_of_others(model):
    answers = both_stages(model, examples().values())
    assert [each.correct for each in answers[2:]] == [True] * 3
    assert ["unlike those" in each.calls[0].reply.fusion.warning for each in answers] == [True] * 2 + [False] * 3


def test_without_vision_the_rationale_is_invented(model, magnets):
    answers = both_stages(model, magnets[:4], "none")
    [(text, attention)] = {(each.rationale, each.calls[0].reply.fusion.attention) for each in answers}
    assert ("pole" in text, attention) == (True, None)
    assert max(answers[0].solution.view.probabilities) < 0.8


@pytest.mark.parametrize("engine", ["fusion", "text-only"])
def test_the_answer_follows_an_edited_rationale(engine):
    for rationale, letter in (
        ("The poles differ, so they attract.", "A"),
        ("The poles are alike, so they repel.", "B"),
    ):
        sight = cot_core.see(PAIR, *ASKED, engine=engine, rationale=rationale)
        assert (sight.answer, sum(sight.probabilities)) == (letter, pytest.approx(1))


def test_a_picture_is_encoded_once_and_its_answer_is_the_same_in_a_batch_and_from_the_cache(model, monkeypatch):
    encoded, encode = [], VisionEncoder.encode
    monkeypatch.setattr(VisionEncoder, "encode", lambda self, images: encoded.extend(images) or encode(self, images))
    question = about(draw_pair(random.Random(8), "SS"), *ASKED)
    (alone,), (cached,) = (both_stages(cot_core.open_model(FUSION_MODEL), [question]) for _ in range(2))
    assert (cached.origins, cached.solution.view) == (["cached"], alone.solution.view)
    assert sum(map(sum, cached.calls[0].reply.fusion.attention.rows)) == pytest.approx(1, abs=1e-3)
    longer = about(None, "Which of these animals is a bird, and not a fish?", ("a salmon", "a barn owl", "a trout"))
    _, again = both_stages(model, [longer, question])
    assert (len(encoded), again.rationale) == (1, alone.rationale)
    assert again.solution.view.probabilities == pytest.approx(alone.solution.view.probabilities, abs=0.01)


@pytest.mark.slow
def test_scienceqas_maps_need_their_own_image(data, model):
    maps = [each for each in Folder(data / "scienceqa").questions("test") if "highlighted" in each.text][:24]
    own, none, other = (sum(each.correct for each in both_stages(model, maps, way)) for way in ("own", "none", "other"))
    assert (own > 18, max(none, other) < 16) == (True, True)


def test_what_it_cannot_do_gets_a_message(model, magnets, tmp_path):
    with pytest.raises(InputError, match="vlm engine"):
        cot_core.see(PAIR, "What is this?", engine="fusion")
    with pytest.raises(ModelError, match="limit is 2,048"):
        cot_core.see(PAIR, "? ! " * 2000, ["x", "y"], engine="fusion")
    with pytest.raises(ModelError, match="only the method two-stage"):
        cot_core.compare(cot_core.QuestionSet("", tuple(magnets[:1])), ["zero-shot"], model)
    for content, cause in (('{"format": 99}', "later release"), ("[]", "damaged")):
        (tmp_path / "model.json").write_text(content)
        with pytest.raises(ModelError, match=cause):
            cot_core.see(PAIR, *ASKED, weights=tmp_path)


def test_a_released_folder_of_format_1_opens_whole_and_answers(magnets, tmp_path):
    shutil.copy(ROOT / "tests/stored/format-1-model.json", tmp_path / "model.json")
    shapes = json.loads((ROOT / "tests/stored/format-1-stage-shapes.json").read_bytes())
    for stage, value in (("stage1", 0.0), ("stage2", 0.125)):
        weights = {name: torch.full(shape, value, dtype=torch.float16) for name, shape in shapes.items()}
        save_file(weights, tmp_path / f"{stage}.safetensors")
    (answer,) = both_stages(model := new_local_model(f"fusion:{tmp_path}"), magnets[:1])
    assert Design.read(tmp_path) == PRESETS["small"].design
    assert answer.solution.view.probabilities == answer.calls[-1].reply.chances
    for layer in (name.removesuffix(".up") for name in shapes if name.endswith(".up")):
        plain, adapted = (stage.get_parameter(f"{layer}.weight") for stage in model._engine._stages)
        assert float((adapted - plain).mean()) == pytest.approx(16 * 0.125**2, abs=0.01)


def test_the_shipped_weights_stay_small():
    assert 0 < sum(file.stat().st_size for file in (ROOT / "assets/weights").rglob("*.safetensors")) < 30e6
