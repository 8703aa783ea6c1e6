import json
import random
import shutil

import numpy as np
import pytest
from helpers import ROOT

from cot_core.models.calibration import Calibration, Reading, calibration_error, fit_calibration
from cot_core.models.fusion.design import Design
from cot_core.models.fusion.familiarity import Familiarity, summary_of


def overconfident(count, seed):
    """Stage 2 is always sure of the first option, which is right as often as the unaided reading says."""
    chance = random.Random(seed)
    beliefs = [chance.uniform(0.5, 1) for _ in range(count)]
    readings = [Reading((0.9999, 0.0001), (belief, 1 - belief)) for belief in beliefs]
    return readings, [int(chance.random() > belief) for belief in beliefs]


def test_calibrated_probabilities_come_true_on_other_questions():
    calibration, (readings, answers) = fit_calibration(*overconfident(600, 0)), overconfident(3000, 1)
    marks, confidences = [answer == 0 for answer in answers], [calibration.probabilities(each)[0] for each in readings]
    assert calibration_error([each.chances[0] for each in readings], marks) > 0.2
    assert calibration_error(confidences, marks) < 0.06
    assert max(confidences) - min(confidences) > 0.3


def test_the_choice_stays_that_of_stage_2():
    shown = Calibration(-2, 0.4).probabilities(Reading((0.1, 0.9, 0.0), (1.0, 0.0, 0.0)))
    assert (shown.index(max(shown)), sum(shown), max(shown) < 0.4) == (1, pytest.approx(1), True)


def test_the_error_is_taken_bin_by_bin():
    assert calibration_error([0.95, 0.95, 0.55, 0.55], [True, False, True, True]) == pytest.approx(0.45)


def test_a_model_of_format_1_has_no_calibration(tmp_path):
    shutil.copy(ROOT / "tests/stored/format-1-model.json", tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text("utf-8"))["format"] == 1
    assert (Design.read(tmp_path).calibration, Familiarity.read(tmp_path)) == (None, None)


def test_what_is_unlike_the_training_is_named(tmp_path):
    chance, asked = np.random.default_rng(0), "Which state is highlighted?"
    known = [summary_of(chance.normal([5, 0, 0], 1, (9, 3))) for _ in range(200)]
    Familiarity.of(known, [asked]).save(tmp_path)
    warning, odd = Familiarity.read(tmp_path).warning, summary_of(np.array([[0.0, 1, 0]]))
    assert warning(known[1], "Which state is shaded?") == warning(None, asked) == ""
    assert warning(odd, asked).startswith("This picture is unlike")
    assert warning(odd, "What animal is this?").startswith("This picture and question are unlike")
