import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cot_core import Question, score
from cot_core.answers.reading import read_answer
from cot_core.questions.question import ANSWER_TYPES

PETS = ["a cat", "a dog", "a parrot", "a goldfish"]


def test_the_shared_cases(answer_cases):
    cases = [json.loads(line) for line in answer_cases.read_text("utf-8").splitlines()]
    found = [score(case["output"], case["gold"], case["answer_type"], case.get("choices", ())) for case in cases]
    assert found == [(case["expected_answer"], case["expected_correct"]) for case in cases]


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("The answer is -$4.50.", "-4.5"),
        ("The answer is $-3$.", "-3"),
        ("The answer is negative seven.", "-7"),
        ("The answer is 5 + 7 = 12.", "12"),
        ("The answer is 12 (5 + 7 = 12), for 2 boxes.", "12"),
        ("The answer is 8, since 2 * 4 = 8 and 1 + 1 = 2.", "8"),
        ("The answer is one hundred and twenty-five.", "125"),
        ("The answer is 1.5 million.", "1500000"),
        ("The answer is 2½ hours.", "2.5"),
        ("The answer is 24 m².", "24"),
        ("The answer is .5", "0.5"),
        ("The answer is 1.2 × 10^3.", "1200"),
        ("The answer is 10,000,000,000,000,001.", "10000000000000001"),
        ("The answer is not 5. It is 6.", "6"),
        ("The answer is x = 9.", "9"),
        ("$$\\boxed{1{,}200 \\text{ dollars}}$$", "1200"),
        ("\\boxed{2\\dfrac{1}{4}}", "2.25"),
        ("\\boxed{-\\frac{1}{2}}", "-0.5"),
        ("### Final Answer\n\n**42** apples\n\nLet me know if you want 2 more examples!", "42"),
        ("**Answer:**\nFirst, take the 3 bags.\nEach holds 4, so there are 12.", "12"),
        ("Answer: She has 14 apples left.\n\nI hope this helps with week 2.", "14"),
        ("To find the answer, add 3 and 4 to get 7.", "7"),
        ("#### Step 1\nAdd 2 and 2.\n#### Step 2\nSo she has **4** cats in 2 baskets.", "4"),
        ("So 6 * 2 = 12 eggs in 2 boxes.", "12"),
        ("He has 9 left. No one else has any.", "9"),
        ("He reads pages 10-15", "15"),
        ("Q: Tom has 3 and gets 4. How many?\nA: He has 7.", "7"),
        ("He has 7.\n\n**Question 2:** Ann has 1 and gets 1.\nThe answer is 2.", "7"),
        ("So it is 3.</think>It is 4.", "4"),
        ("Tom has 3 cats. The total cannot be determined.", None),
        ("The answer is 5/0.", None),
        ("**Answer:** After 3 days, she has 12 apples.", "12"),
        ("**Final Answer:** She has 12 apples left after 3 days.", "12"),
        ("### Final Answer\nFor 3 shirts he pays **$45**.", "45"),
        ("**Answer:**\n\nTom starts with 20.\n\nSo he has 12 left.", "12"),
        ("To find the answer:\n- Start with 20\n- Remove 8\n\nSo there are 12.", "12"),
        ("Each correct answer is worth 5 points. So he scored 8 * 5 = 40.", "40"),
        ("So Tom has 15.\n\nCheck: 15 + 5 = 20", "15"),
        ("The area is \\(24 \\text{ cm}^2\\).", "24"),
        ("So the unknown number is 7.", "7"),
        ("The answer is 15. Actually, it should be 12.", "12"),
        ("The answer is 7 + 5, which is 12.", "12"),
        ("The total is 12 500 euros.", "12500"),
        ("\\boxed{\\frac12}", "0.5"),
        ("The answer is two and a half hours.", "2.5"),
        ("The answer is three quarters.", "0.75"),
        ('{"answer": 7, "why": "3 and 4"}', "7"),
        ("<answer>\n7\n</answer> from 3 and 4", "7"),
    ],
)
def test_numbers(output, answer):
    assert score(output, None, "number")[0] == answer


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("B", "B"),
        ("c.", "C"),
        ("B) a dog", "B"),
        ("(D) a goldfish, as it lives in water. A cat does not.", "D"),
        ("The answer is A.", "A"),
        ("The answer is A because cats purr.", "A"),
        ("Answer: A parrot", "C"),
        ("The correct option is **(b) a dog**.", "B"),
        ("The answer is option D.", "D"),
        ("The answer is most likely C.", "C"),
        ("\\boxed{\\text{B}}", "B"),
        ("A cat cannot talk. So it must be the parrot.", "C"),
        ("The answer is a dog, not a cat.", "B"),
        ("The answer is (A) or (B).", None),
        ("The answer is probably A or C.", None),
        ("The answer is (F).", None),
        ("I'd go with C.", "C"),
        ("So (C) is the best answer.\nA dog can only bark.", "C"),
        ("C) a parrot\n\nExplanation: A) cats meow, B) dogs bark.", "C"),
        ("It is not a cat.", None),
        ("Let us see:\nA. a cat\nB. a dog", None),
    ],
)
def test_choices(output, answer):
    assert score(output, None, "choice", PETS)[0] == answer


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("Yes, although no one has tried.", "yes"),
        ("No one knows.", None),
        ("There is no way to tell.", None),
        ("It was flipped once. So, no, it is not heads up.", "no"),
        ("The answer (Yes or No) is No.", "no"),
        ("The answer is yes or no.", None),
        ("The statement is false.", "no"),
        ("That is not true.", "no"),
        ("Yes the coin is heads up.", "yes"),
        ("1. Does Ka flip? Yes.\n2. Does Bo flip? No.\nSo it has turned.", None),
        ("Answer: **YES** - it floats", "yes"),
    ],
)
def test_yes_and_no(output, answer):
    assert score(output, None, "yes_no")[0] == answer


@pytest.mark.parametrize(
    ("output", "gold", "verdict"),
    [
        ("The answer is 'n a e'.", "nae", ("n a e", True)),
        ("The answer is the Nile, which flows north.", "Nile", ("the Nile", True)),
        ("The answer is St. Louis. It lies on a river.", "st louis", ("St. Louis", True)),
        ('Joining "y" and "a" gives "ya".', "ya", ("ya", True)),
        ("The answer is x = -4.", "x = 4", ("x = -4", False)),
        ('The answer is "n" + "k" = "nk".', "nk", ("nk", True)),
        ('Answer: The last letters of "Ann Peck" give "nk".', "nk", ("nk", True)),
        ("Paris", "Paris", ("Paris", True)),
        ("The answer is naee.", "nae", ("naee", False)),
        ("I do not know.", "Rome", (None, False)),
    ],
)
def test_text(output, gold, verdict):
    assert score(output, gold, "text") == verdict


@pytest.mark.parametrize(
    ("answer", "gold", "right"),
    [("1/3", "0.3333", True), ("0.33", "1/3", False), ("1000001", "1000000", False), ("3", "2.9999999999999", True)],
)
def test_how_close_a_number_must_be(answer, gold, right):
    assert score(f"The answer is {answer}.", gold, "number")[1] is right


def test_a_reply_to_a_trigger_may_complete_it_or_start_afresh():
    question = Question("", "Put 12 eggs in 4 boxes. How many in each?")
    for reply in (" 3 eggs for all 4 boxes.", ": 3", "With 12 eggs, there are 3 in each of the 4 boxes."):
        assert read_answer(reply, question, after_trigger=True).answer == "3"


@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from(["{}", "{:,}", "**{}**", "${:,}", "\\boxed{{{}}}", "\\({}\\)", "{} litres for the 2 tanks"]),
    st.sampled_from(["The answer is {}.", "We add 3 and 4.\nFinal answer: {}\n\nQ: And 1 + 1?\nA: The answer is 2."]),
)
def test_a_number_survives_its_formatting(number, style, sentence):
    answer, right = score(sentence.format(style.format(number)), str(number), "number")
    assert (Decimal(answer), right) == (number, True)


pieces = [
    "The answer is ",
    "\\boxed{",
    "}",
    "**",
    "1",
    "/",
    "0",
    ".",
    "e",
    "9" * 70,
    "-",
    "(A)",
    "no",
    "\n",
    " ",
    "٣",
    "²",
]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=14).map("".join), st.sampled_from(ANSWER_TYPES))
def test_any_output_gives_a_standard_answer_or_none(output, answer_type):
    answer, _ = score(output, None, answer_type, PETS)
    if answer is not None:
        assert score(f"The answer is {answer}.", None, answer_type, PETS)[0] == answer or answer_type == "text"


@pytest.mark.parametrize("hedge", ["C or D.", "(C) or (D).", "C and D.", "probably C or D.", "most likely A, C, or D."])
def test_two_options_are_no_answer(hedge):
    assert score(f"The answer is {hedge}", "D", "choice", list("vwxyz")) == (None, False)


@pytest.mark.parametrize("name", ["Vincent van Gogh", "Strait of Gibraltar", "Gabriel García Márquez"])
def test_a_long_name_after_the_trigger_is_no_sentence(name):
    reply = f" {name}. It is famous all over the world, and has been for a long time."
    assert read_answer(reply, Question("", "", "text"), after_trigger=True).answer == name
