"""The checks that need no model."""

import json
import runpy

import pytest
from helpers import ROOT, SHARED
from hypothesis import given, settings
from hypothesis import strategies as st

from cot_core import check, load_sample
from cot_ui.cli.main import main

CASES = SHARED / "cases/checks.jsonl"


@pytest.mark.parametrize(
    ("form", "right", "wrong"),
    [
        ("She has 3 x 4 = {} pens.", "12", "14"),
        ("3×4={}", "12", "7"),
        ("That is 2 * $12.50 = ${}.", "25.00", "24.50"),
        ("1,200 + 3,400 = {} people", "4,600", "4,500"),
        ("20% of 50 = {}", "10", "12"),
        ("50 * 20% = {}", "10", "15"),
        ("1/2 + 1/4 = {}", "3/4", "2/6"),
        ("2/3 of 12 = {}", "8", "9"),
        ("(2 + 3) * 4 = 5 * 4 = {}", "20", "24"),
        (r"\(6 \times 7 = {}\)", "42", "48"),
        (r"\[ \frac{{12}}{{4}} = {} \]", "3", "5"),
        (r"6 \div \frac{{1}}{{2}} = {}", "12", "3"),
        (r"$8 \cdot 9 = \boxed{{{}}}$", "72", "71"),
        ("10 / 3 = {}", "3.33", "3.53"),
        ("17 ÷ 5 = {}", "3 remainder 2", "3 remainder 1"),
        ("5 apples + 3 apples = {} apples", "8", "9"),
        ("10.5 - 6 = {} cherries", "4.5", "4"),
        ("3 - 8 = {}", "-5", "-6"),
        ("The side is √144 = {}.", "12", "14"),
        (r"\sqrt{{9 + 16}} = {}", "5", "7"),
        ("There are 5! = {} orders.", "120", "100"),
        (r"\binom{{5}}{{2}} = {}", "10", "20"),
        ("3⁴ = {} codes", "81", "64"),
        (r"\dfrac{{18}}4 = {}", "4.5", "5.5"),
        ("Multiplying 13 by 7 gives {}.", "91", "81"),
        ("If we subtract 9 from 20, we get {}.", "11", "12"),
        ("The sum of 15 and 27 is {}.", "42", "43"),
        ("| 1 | 14 × 6 = {} | ok |", "84", "94"),
        (r"\begin{{aligned}} T &= 18 \times 7 \\ &= {} \end{{aligned}}", "126", "136"),
        (r"\frac{{1}}{{300}} = {}", r"3.33 \times 10^{-3}", r"3.33 \times 10^{-2}"),
        ("8.0 x 10^-6 / 2.0 x 10^-2 = {}", "4.00 × 10^-4", "5.0 x 10^-4"),
        ("1 / 30000 = {}", "0.0000333", "0.0005"),
        ("(7 / 30) × 100 ≈ {}%", "23.33", "32.33"),
        ("4 m × 3 m = {} m²", "12", "14"),
        ("247 / 3 = {}", "82.33", "82.67"),
    ],
)
def test_a_calculation_is_recomputed(form, right, wrong):
    assert [step.check for step in check(form.format(right)).steps] == ["right"]
    slipped = check(form.format(wrong))
    assert (slipped.first_wrong, slipped.steps[0].slip.value) == (0, right)
    assert check(slipped.mended()).steps[0].check == "right"


@pytest.mark.parametrize(
    "step",
    [
        "2x + 3 = 11",
        "x = 5",
        "3 + 4 = 7 * 2 = 14",
        "2 * 3 hours = 360 minutes",
        "Half of 8 + 4 = 6",
        "17 / 5 = 3",
        "17 / 5 = 4 buses, rounded up",
        "100 / 7 is about 14",
        "$50 + 10% = $55",
        "9:30 + 45 = 10:15",
        "5 / 0 = 0",
        "4x + 5x = 90",
        "λ^2 - 5λ + 6 = 0",
        "2ab + 3ab = 30",
        "a - 5 + 3 = -1",
        r"So $b=7\cdot 41$ and $a=41$.",
        "2(10 kHz + 500 Hz) = 21 kHz",
        "10^-3 torr = 0.133 Pa",
        "(334^2)(0.0288) / (8.314)(273.15) ≈ 1.41",
        "2(x-y) - 7 = 2(13) - 7",
        "1/6 = 1/u - 1/25",
        "x_1 + 2 - 1 = 5",
        "1 - 200/700 ≈ 1 - 0.286 = 0.714",
        "1.732 * 1000 = 1732.05",
        "1,000,000 / 3 = 333,000",
        "6 / 2000 = 3 mA",
        "197 * 938 MeV ≈ 185 GeV",
        r"\frac{10 \times 10^3}{12} = 833.33 \, \text{mm}^4",
        r"\frac{9 \text{ km}}{0.5 \text{ hours}} = \frac{9000 \text{ meters}}{1800 \text{ seconds}}",
        r"\frac{10}{\sqrt{2}} = 5\sqrt{2}",
        "The last digit of 7^4 is 1.",
        "The remainder of 50 divided by 8 is 2.",
        "We work modulo 7. So 3 * 5 = 1.",
        "Then 2 + 2 = 5, which is false.",
        "The price is 74(7/8) = 74.875.",
        "It is $1 - \n\\frac{333.15}{373.15} = 0.107$.",
    ],
)
def test_a_doubtful_one_is_not_marked(step):
    assert check(step).first_wrong is None


def test_the_first_wrong_step_is_found_and_later_ones_are_judged_by_their_own_numbers():
    checked = check("He has 2 boxes. So 2 * 6 = 13 eggs. Then 13 - 3 = 10. And 10 + 1 = 12.")
    assert [step.check for step in checked.steps] == [None, "wrong", "right", "wrong"]
    assert (checked.first_wrong, checked.mended()) == (1, "He has 2 boxes. So 2 * 6 = 12 eggs.")


@pytest.mark.skipif(not CASES.is_file(), reason="the shared cases of checks are not here")
def test_the_shared_cases():
    cases = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
    assert [case for case in cases if (check(case["output"]).first_wrong is not None) != case["expected_wrong"]] == []


@pytest.mark.parametrize(
    ("rationale", "summary"),
    [
        ("3 * 4 = 12. So x = 12.", "Every calculation is right"),
        ("20 - 3 = 17. 1/2 * 17 = 8.", "1 calculation was checked and is right; 1 more could not be judged"),
        ("2x + 3 = 11. Then x/2 = 2.", "Its 2 calculations could not be judged"),
        ("The answer is 5.", "There is no calculation to check"),
    ],
)
def test_the_summary_tells_checked_from_not_judged(rationale, summary):
    assert check(rationale).summary == summary


@settings(derandomize=True)
@given(st.floats(1e-30, 1e30), st.floats(1e-30, 1e30), st.integers(1, 4), st.sampled_from(["e", " x 10^"]))
def test_a_quotient_of_rounded_measurements_is_never_marked_and_its_double_is(a, b, places, style):
    def step(result):
        return "{} / {} = {}".format(*(f"{x:.{places}e}".replace("+", "").replace("e", style) for x in (a, b, result)))

    assert (check(step(a / b)).first_wrong, check(step(2 * a / b)).first_wrong) == (None, 0)


def test_a_number_that_is_never_used_is_named():
    question = "Ann has 12 pens and 7 caps. She gives away 25% of the pens, twice."
    assert check("12 * 0.25 = 3.", question).unused == ("7",)


def test_thinking_has_steps_of_its_own_and_is_not_checked():
    checked = check("<think>Maybe 2 + 2 = 5. No.</think>So 2 + 2 = 4.")
    assert [(step.thinking, step.check) for step in checked.steps] == [(True, None), (True, None), (False, "right")]
    assert (checked.first_wrong, checked.number_of(2)) == (None, 1)


_PIECES = [*"0123456789+-*/x×÷=()$%.,^ \n{}", " = ", r"\frac", r"\[", r"\]", "<think>", "</think>", " of ", " r "]
_PIECES += ["√", r"\sqrt{", "!", "⁻", "⁴", "e", " x 10^", "_", "|", " m", "adding ", " to ", " gives ", r"\binom{5}{2}"]


@given(st.lists(st.sampled_from(_PIECES), max_size=60).map("".join))
def test_any_text_gives_steps_that_lie_in_it_in_order(text):
    steps = check(text, text).steps
    assert all(text[step.start : step.end] == step.text for step in steps)
    edges = [edge for step in steps for edge in (step.start, step.end)]
    assert edges == sorted(edges)


@given(st.integers(1, 9999), st.sampled_from("+-*"), st.integers(1, 9999), st.integers(-9, 9))
def test_whole_numbers_are_marked_exactly_when_they_are_off(a, sign, b, off):
    value = {"+": a + b, "-": a - b, "*": a * b}[sign]
    step = check(f"So {a} {sign} {b} = {value + off}.").steps[0]
    assert (step.slip and step.slip.value) == (str(value) if off else None)


def test_the_shipped_gold_rationales_are_not_marked():
    checked = [check(question.rationale) for question in load_sample("look-alikes").questions]
    assert {each.steps[-1].check or each.steps[-2].check for each in checked} == {"right"}
    assert {each.first_wrong for each in checked} == {None}


def test_on_gsm8k_few_alarms_are_false_and_most_slips_are_found(data):
    bench = runpy.run_path(str(ROOT / "bench/checks.py"))
    written = bench["solutions"](first_half=False)
    missed, planted = bench["missed_slips"](written)
    assert len(bench["false_alarms"](written)) <= 0.01 * len(written)
    assert len(missed) <= 0.05 * planted


def test_the_command(lab, tmp_path, capsys):
    (path := tmp_path / "outputs.jsonl").write_text(
        "\n".join(json.dumps({"output": text}) for text in ("Look. 2 + 2 = 5.", "3 x 3 = 9", ""))
    )
    rows = lab("check", path)["rows"]
    assert [row["first_wrong"] for row in rows] == [1, None, None]
    assert [[step["check"] for step in row["steps"]] for row in rows] == [[None, "wrong"], ["right"], []]
    path.write_text('{"text": "2 + 2 = 5"}')
    assert main(["check", str(path)]) == 2
    assert "output" in capsys.readouterr().err
