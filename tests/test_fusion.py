"""The shipped fusion model, with the picture and without."""

import json
import random
import shutil
import sys
import threading

import pytest
import torch
from helpers import ROOT
from safetensors.torch import save_file

import cot_core
from cot_core import InputError, ModelError
from cot_core.models.protocol import Partial
from cot_core.multimodal.engines import engine_of, open_engine
from cot_core.multimodal.examples import EXAMPLES
from cot_core.multimodal.fusion.design import Design
from cot_core.multimodal.fusion.vision import VisionEncoder
from cot_core.multimodal.scienceqa import Folder
from cot_core.multimodal.stages import Problem
from cot_core.runs.scienceqa_scores import evaluate, with_shuffled_images
from cot_core.training.plan import PRESETS

sys.path.insert(0, str(ROOT / "scripts"))
from exercises.magnets import draw_pair, reason_for

ASKED = ("Will these magnets attract or repel each other?", ("attract", "repel"))


@pytest.fixture(scope="module")
def magnets():
    """New drawings: attracting at even positions, and repelling at odd ones."""
    chance = random.Random("not trained on")
    return [Problem(draw_pair(chance, facing), *ASKED) for facing in ["NS", "NN", "SN", "SS"] * 6]


def test_with_vision_the_answer_follows_the_poles_and_no_rationale_contradicts_itself(magnets):
    solved = open_engine("fusion").solve(magnets, print)
    assert sum(verdict.answer == "AB"[at % 2] for at, (_, verdict) in enumerate(solved)) >= 21
    sound = {reason_for(facing) for facing in ("NS", "NN", "SS")}
    assert {(ASKED[1]["AB".index(verdict.answer)], rationale.text) for rationale, verdict in solved} <= sound


def test_its_own_examples_are_answered_rightly():
    items = [example.item for example in EXAMPLES.values() if "fusion" in example.engines]
    assert [row.correct for row in evaluate(open_engine("fusion"), items, print).rows] == [True] * 3


def test_without_vision_the_rationale_is_invented(magnets):
    solved = open_engine("text-only").solve(magnets[:4], print)
    [(text, attention)] = {(rationale.text, rationale.attention) for rationale, _ in solved}
    assert ("pole" in text, attention) == (True, None)
    assert max(solved[0][1].probabilities) < 0.8


@pytest.mark.parametrize("engine", ["fusion", "text-only"])
def test_the_answer_follows_an_edited_rationale(magnets, engine):
    for rationale, letter in (
        ("The poles differ, so they attract.", "A"),
        ("The poles are alike, so they repel.", "B"),
    ):
        sight = cot_core.see(magnets[0].image, *ASKED, engine=engine, rationale=rationale)
        assert (sight.answer, sum(sight.probabilities)) == (letter, pytest.approx(1))


def test_one_question_streams_encodes_its_image_once_and_agrees_with_a_batch(monkeypatch, magnets):
    encoded, encode = [], VisionEncoder.encode
    monkeypatch.setattr(VisionEncoder, "encode", lambda self, images: encoded.extend(images) or encode(self, images))
    engine, problem = open_engine("fusion"), Problem(draw_pair(random.Random(7), "SS"), *ASKED)
    *events, rationale = engine.explain(problem, threading.Event())
    *_, verdict = engine.conclude(problem, rationale.text, threading.Event())
    assert (len(encoded), any(isinstance(event, Partial) for event in events)) == (1, True)
    assert sum(map(sum, rationale.attention.rows)) == pytest.approx(1, abs=1e-4)
    longer = Problem(None, "Which of these animals is a bird, and not a fish?", ("a salmon", "a barn owl", "a trout"))
    _, (again, verdict_again) = engine.solve([longer, problem], print)
    assert (again.text, verdict_again.probabilities) == (rationale.text, pytest.approx(verdict.probabilities, abs=0.01))


@pytest.mark.slow
def test_scienceqas_maps_need_their_own_image(data):
    maps = [item for item in Folder(data / "scienceqa").items("test") if "highlighted" in item.asked.question][:24]

    def accuracy(engine, items):
        return evaluate(open_engine(engine), items, print).accuracy.value

    assert accuracy("fusion", maps) > 0.75
    assert max(accuracy("text-only", maps), accuracy("fusion", with_shuffled_images(maps, 0))) < 0.65


def test_what_it_cannot_do_gets_a_message(magnets, tmp_path):
    with pytest.raises(InputError, match="vlm engine"):
        cot_core.see(magnets[0].image, "What is this?", engine="fusion")
    with pytest.raises(InputError, match="limit is 2,048"):
        cot_core.see(magnets[0].image, "? ! " * 2000, ["x", "y"], engine="fusion")
    for content, cause in (('{"format": 99}', "later release"), ("[]", "damaged")):
        (tmp_path / "model.json").write_text(content)
        with pytest.raises(ModelError, match=cause):
            cot_core.see(magnets[0].image, *ASKED, weights=tmp_path)


def test_a_released_folder_of_format_1_opens_whole_and_answers(magnets, tmp_path):
    shutil.copy(ROOT / "tests/stored/format-1-model.json", tmp_path / "model.json")
    shapes = json.loads((ROOT / "tests/stored/format-1-stage-shapes.json").read_bytes())
    for stage, value in (("stage1", 0.0), ("stage2", 0.125)):
        weights = {name: torch.full(shape, value, dtype=torch.float16) for name, shape in shapes.items()}
        save_file(weights, tmp_path / f"{stage}.safetensors")
    engine = open_engine("fusion", weights=str(tmp_path))
    [(_, verdict)] = engine.solve(magnets[:1], print)
    assert (Design.read(tmp_path), verdict.probabilities) == (PRESETS["small"].design, verdict.reading.chances)
    for layer in (name.removesuffix(".up") for name in shapes if name.endswith(".up")):
        plain, adapted = (stage.get_parameter(f"{layer}.weight") for stage in engine._stages)
        assert float((adapted - plain).mean()) == pytest.approx(16 * 0.125**2, abs=0.01)


def test_a_run_of_the_replaced_weights_does_not_go_on_with_the_new_ones():
    with pytest.raises(InputError, match="new weights have replaced"):
        engine_of("fusion", cot_core.ModelSpec("mm-cot-small-fusion"), cot_core.ModelSpec.open)


def test_the_two_engines_hold_one_copy_of_the_stages(magnets):
    seeing, blind = engines = [open_engine(name) for name in ("fusion", "text-only")]
    for engine in engines:
        engine.solve(magnets[:1], print)
    assert seeing._stages == blind._stages != []


def test_the_shipped_weights_stay_small():
    assert 0 < sum(file.stat().st_size for file in (ROOT / "assets/weights").rglob("*.safetensors")) < 30e6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_is_used_and_never_in_float16(magnets):
    engine = open_engine("fusion")
    engine.solve(magnets[:1], print)
    assert (engine._stages[0].t5.device.type, engine._stages[0].t5.dtype != torch.float16) == ("cuda", True)


@pytest.mark.skipif(not torch.backends.mps.is_available(), reason="there is no MPS device")
def test_mps_is_used(magnets):
    engine = open_engine("fusion")
    engine.solve(magnets[:1], print)
    assert engine._stages[0].t5.device.type == "mps"


def test_it_warns_of_what_it_was_not_trained_on(magnets):
    chart = EXAMPLES["Bar chart"].item.problem()
    known, unknown = (rationale.warning for rationale, _ in open_engine("fusion").solve([magnets[0], chart], print))
    assert (known, "unlike those" in unknown) == ("", True)
