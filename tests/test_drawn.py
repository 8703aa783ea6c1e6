"""The drawn pictures are repeatable and well formed, and show what their answers say."""

import io
import math
from collections import Counter

import pytest
from PIL import ImageColor

from cot_core.questions.drawn import KINDS, drawings
from cot_core.questions.drawn.sketch import COLOURS, INK


@pytest.fixture(scope="module")
def hundred():
    return drawings()


def of_kind(made, kind):
    found = [(drawing, drawing.choices[drawing.answer]) for drawing in made if drawing.kind == kind]
    assert len(found) == 10
    return found


def test_the_seed_decides_the_pictures():
    assert drawings(10, seed=5) == drawings(10, seed=5)
    assert drawings(10, seed=5) != drawings(10, seed=6)


def test_a_smaller_count_is_a_prefix(hundred):
    assert drawings(13) == hundred[:13]


def test_kinds_take_turns_and_nothing_repeats(hundred):
    assert [drawing.kind for drawing in hundred] == list(KINDS) * 10
    assert len({drawing.id for drawing in hundred}) == 100
    assert len({hash(drawing.image.tobytes()) for drawing in hundred}) == 100


def test_options_are_distinct(hundred):
    for drawing in hundred:
        assert len(set(drawing.choices)) == len(drawing.choices) in (3, 4), drawing.id
        assert drawing.decisive and all(drawing.decisive), drawing.id


def test_right_answers_are_spread_over_the_positions(hundred):
    places = Counter(drawing.answer for drawing in hundred)
    assert all(10 <= places[place] <= 40 for place in range(4)), places


def test_pictures_are_small(hundred):
    assert all(320 <= side <= 640 for drawing in hundred for side in drawing.image.size)
    for drawing in hundred[:20]:
        png = io.BytesIO()
        drawing.image.save(png, "PNG")
        assert drawing.image.mode == "RGB" and png.tell() < 12_500, drawing.id


def test_only_the_lamp_of_the_answer_is_lit(hundred):
    lamps = {"Stop": "red", "Slow": "yellow", "Go": "green"}
    for drawing, right in of_kind(hundred, "traffic-light"):
        present = {pixel for _, pixel in drawing.image.getcolors()}
        lit = [name for name, code in COLOURS.items() if ImageColor.getrgb(code) in present]
        assert lit == [lamps.get(right.split()[0], right)], drawing.id
        assert lit[0] in drawing.decisive


def test_the_hands_show_the_time_of_the_answer(hundred):
    for drawing, right in of_kind(hundred, "clock"):
        hour, minute = map(int, right.split(":"))
        for degrees, reach in ((30 * hour + minute / 2, 65), (6 * minute, 105)):
            x = drawing.image.width / 2 + reach * math.sin(math.radians(degrees))
            y = drawing.image.height / 2 - reach * math.cos(math.radians(degrees))
            assert drawing.image.getpixel((round(x), round(y))) == ImageColor.getrgb(INK), drawing.id


def test_the_shape_is_in_the_corner_of_the_answer(hundred):
    corners = [pair for pair in of_kind(hundred, "position") if "corner" in pair[0].question]
    assert corners
    for drawing, right in corners:
        left, top, _, _ = drawing.image.convert("L").point(lambda level: 255 * (level < 60)).getbbox()
        level = "top" if top < drawing.image.height / 2 else "bottom"
        side = "left" if left < drawing.image.width / 2 else "right"
        assert right == f"{level} {side}", drawing.id
