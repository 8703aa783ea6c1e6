"""Replies in the style of today's chat models. The expected answers are model-labelled."""

import json

import pytest
from helpers import ScriptedModel, atlas_of, carried_out, spec_on, sums
from hypothesis import given
from hypothesis import strategies as st

from cot_core import Question, score
from cot_core.answers.grading import is_right
from cot_core.answers.reading import read_answer
from cot_core.models.protocol import Reply
from cot_ui.cli.documents import of_run
from cot_ui.web.views.results import answers_html, results_html

PLANETS = ("Mars", "Venus", "Saturn")
TABLE = "| Day | Tickets | Share |\n|---|---|---|\n| Friday | 22 | 39% |\n| Saturday | 35 | 61% |"


class ChatModel(ScriptedModel):
    chats = True


def test_the_shared_cases(answer_cases):
    path = answer_cases.with_name("chat-answers.jsonl")
    if not path.is_file():
        pytest.skip("the chat answer cases are not here")
    for case in map(json.loads, path.read_text("utf-8").splitlines()):
        right = score(case["output"], case["gold"], case["answer_type"], case.get("choices", ()))[1]
        assert right == case["expected_correct"], case["kind"]


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        # The answer first, and details after.
        ("Sales peaked at **88** units. They fell to 60 by 2022.", "88"),
        ("Sales peaked at 88 units. They fell to 60 by the end.", "88"),
        ("It takes 45 minutes. That is 15 minutes less than by bus.", "45"),
        ("There are 3 red apples. The other 5 are green.", "3"),
        ("There are 24 legs. Each of the 6 dogs has 4.", "24"),
        ("She has 12 left. She started with 20 and gave away 8.", "12"),
        ("I count 7 birds.\n\n- 4 on the wire\n- 3 in the tree", "7"),
        ("**19**\n\nThe three values add up to 22 + 20 + 15 = 57.", "19"),
        ("The gap is **15**.\n\n**Steps:**\n1. The bakery has **46**.\n2. The florist has **31**.", "15"),
        ("The gap is **15 points**, since 46 - 31 = 15. The next gap is only 4.", "15"),
        ("The mean is 19. We get 57 / 3 = 19 from the 3 bars. The largest of them is 22.", "19"),
        ("Looking at the chart, I compare the bars.\n\nThe tallest is **46**. The next is 31.", "46"),
        (f"Saturday sold the most, with 35 tickets.\n\n{TABLE}\n| Total | 57 | 100% |", "35"),
        ("### 250\n\nThat's 50 more than last year.", "250"),
        ("The tallest bar is 46, ahead of the florist's 31.", "46"),
        ("There are 12 chairs, 4 of which are red.", "12"),
        # Working still ends on its answer.
        ("Ann had 5 apples. She ate 2. She has 3 apples.", "3"),
        ("Each box has 4 pens. With 6 boxes, there are 24 pens.", "24"),
        ("Ann had 20 sweets. After giving away 8, she has 12.", "12"),
        ("Each box has **12** pens. Three boxes have 12 × 3 = 36 pens.", "36"),
        ("**Step 1:** There are 4 bags.\n**Step 2:** Each has 5.\nThat makes 20.", "20"),
        ("Monday has **12**. Tuesday has **9**. So there are 21 kites.", "21"),
        ("Tom has 5 cats and Ann has 7.\nThey have 31 legs of chairs.\n\n12", "12"),
        # A confidence, and asides.
        ("27\nConfidence: 0.9", "27"),
        ("There are 27 chairs (confidence: 85%).", "27"),
        ("There are 27 chairs. I am 95% sure.", "27"),
        ("Answer: 27\n**Confidence level:** 8/10", "27"),
        ("The answer is 18. If the driver counts too, the answer is 19.", "18"),
        ("The answer is 18.\n\n(If you count the driver, the answer would be 19.)", "18"),
        ("There are **18** people. If the driver is counted, the answer is 19.", "18"),
        ("So 3 × 6 = 18 people.\n\n*Note: with the driver there would be 19.*", "18"),
        ("The answer is 5. A tempting answer is 10.", "5"),
        ("If each of the 3 rows has 6 seats, the answer is 18.", "18"),
        ("Note: each row has 6 seats, so there are 18.", "18"),
        ("The 95% confidence interval has a width of 4.", "4"),
        ("**Final answer: 7**\n\n*(With rounding up, the answer is 8.)*", "7"),
        ("**Final Answer:** 7\n\nIn the original puzzle the answer is 8.", "7"),
        ("The answer is not obvious. If each row has 6, the answer is 18.", "18"),
        # Corrections.
        ("The answer is 15. But wait, the last one also counts, so it should be 16.", "16"),
        ("Final answer: 15\n\nWait, the last one counts too, and the answer is 16.", "16"),
        ("The answer is 24. Oops, I misread the table. There are 30 books.", "30"),
        ("\\boxed{24}\n\nCorrection: the last shelf adds 6, giving 30.", "30"),
        ("The answer is 24.\n\nActually, there is another shelf: 24 + 6 = 30.\n\nSo there are 30 books.", "30"),
        ("There are **24** books. Wait, I missed a shelf. It has 6, which makes 30.", "30"),
        ("The answer is 24. Wait, let me check: 24 / 4 = 6. So 6 on each shelf is correct.", "24"),
        ("The answer is 24. Wait, let me check: 24 / 4 = 6. Yes.", "24"),
        ("The answer is 24. Sorry that I forgot to show the steps.", "24"),
        ("The answer is 24. Wait, that's wrong.", None),
        # Dozens, bounds and totals.
        ("The answer is a dozen.", "12"),
        ("She needs two dozen eggs.", "24"),
        ("The answer is half a dozen.", "6"),
        ("The answer is a dozen and a half.", "18"),
        ("They cost $5 a dozen.", "5"),
        ("The answer is more than 5.", None),
        ("The answer is **fewer than five**.", None),
        ("The answer is just over 5.", None),
        ("The answer is > 5.", None),
        ("The answer is more than 5 but less than 8.", None),
        ("So there are more than 5 apples.", None),
        ("The answer is 3 more than 5.", "3"),
        ("The answer is more than 5: it is 7.", "7"),
        ("So she has 7, which is more than 5.", "7"),
        ("She needs at least 5 buses.", "5"),
        (f"{TABLE}\n| **Total** | **57** | **100%** |", "57"),
        (f"Here are the 2 days:\n{TABLE}\n| Total | 57 | 100% |\n| Mean | 28.5 | |", "57"),
        ("| Total | 57 |\n| Friday | 22 |\n| Saturday | 35 |", "57"),
        ("- Friday: 22\n- Saturday: 35\n- Total: 57 (over 2 days)", "57"),
        ("Total: 22 + 35 = 57\nEach of the 3 gets 57 / 3 = 19", "19"),
    ],
)
def test_a_number(output, answer):
    assert score(output, None, "number")[0] == answer


def test_the_question_tells_which_side_of_a_contrast_is_meant():
    reply = "The bar for Spain shows 23, while that for Italy shows 19."
    readings = [read_answer(reply, Question("", f"What is the value for {land}?")) for land in ("Spain", "Italy")]
    assert [(each.answer, each.unsure) for each in readings] == [("23", True), ("19", True)]


def test_a_question_that_counts_in_dozens_gets_dozens():
    assert read_answer("The answer is 7 dozen.", Question("", "How many dozens of eggs are there?")).answer == "7"


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("A) Mars ✗\nB) Venus ✓\nC) Saturn ✗", "B"),
        ("- [ ] Mars\n- [x] Venus\n- [ ] Saturn", "B"),
        ("❌ Mars: too cold\n✅ Venus: a thick atmosphere\n❌ Saturn: too far", "B"),
        ("✔️ B. Venus\n✖️ A. Mars", "B"),
        ("A. Mars\nB. Venus (correct)\nC. Saturn", "B"),
        ("| A. Mars | ❌ |\n| B. Venus | ✅ |\n| C. Saturn | ❌ |", "B"),
        ("A. Mars ✅\nB. Venus ✅\nC. Saturn ❌", None),
        ("A. Mars\n**B. Venus**\nC. Saturn", "B"),
        ("**B) Venus**\n\n**Why the others are wrong:**\n- **A) Mars** is cold.\n- **C) Saturn** is far.", "B"),
        ("The hottest is **Venus**. Mars is far colder.", "B"),
        ("It is Venus. Saturn is much farther out.", "B"),
        ("B. Venus\n\nA. Mars is cold.\nC. Saturn is far.", "B"),
        ("The answer is B. If moons counted, the answer would be C.", "B"),
        ("The answer is A. Wait, I confused them, my mistake. It is Venus.", "B"),
        ("Mars is cold. Saturn is far. So it is Venus.", "B"),
        ("Mars is cold. Saturn is far. Venus is the best fit.", "B"),
        ("**A. Mars** is cold.\n**B. Venus** is hot.\n**C. Saturn** is far.\n\nTherefore, Venus.", "B"),
    ],
)
def test_an_option(output, answer):
    assert score(output, None, "choice", PLANETS)[0] == answer


@pytest.mark.parametrize(
    ("question", "output", "gold", "right"),
    [
        ("", "The photo shows a giraffe.", "giraffe", True),
        ("", "The image shows a red fox standing in the snow.", "red fox", True),
        ("", "This is a photo of a giraffe, standing near some trees.", "giraffe", True),
        ("", "It's a giraffe. They live on the African savanna.", "giraffe", True),
        ("", "The animal is a **giraffe**. It has a long neck, like an okapi.", "giraffe", True),
        ("", "A giraffe stands in the grass.", "giraffe", True),
        ("", "Canberra is the capital of Australia.", "Canberra", True),
        ("", "The Nile is the longest river in Africa.", "Nile", True),
        ("", "The novel was written by Mary Shelley in 1818.", "Mary Shelley", True),
        ("", "Jane Austen wrote the novel.", "Jane Austen", True),
        ("", "Based on the chart, Korea has the highest share.", "Korea", True),
        ("", "The book is Alice in Wonderland.", "Alice in Wonderland", True),
        ("What gas do plants absorb?", "Plants absorb carbon dioxide.", "carbon dioxide", True),
        ("Which country is represented by the red line?", "The red line represents Korea.", "Korea", True),
        ("Which ocean is the largest?", "The Pacific Ocean is the largest.", "Pacific Ocean", True),
        ("Which is larger, Spain or Italy?", "Spain is larger than Italy.", "Spain", True),
        ("Which is larger, Spain or Italy?", "Spain is larger than Italy.", "Italy", False),
        ("", "A zebra is shown in the photo, not a giraffe.", "giraffe", False),
        ("", "The photo shows a zebra standing by a giraffe.", "giraffe", False),
        ("", "It is not a giraffe.", "giraffe", False),
        ("", "It is a giraffe or an okapi.", "giraffe", False),
        ("", "The capital is **Sydney**. Some say it is Canberra.", "Canberra", False),
    ],
)
def test_an_open_answer_inside_a_sentence(question, output, gold, right):
    asked = Question("", question, "text", gold=gold)
    for after_trigger in (False, True):
        assert is_right(read_answer(output, asked, after_trigger=after_trigger).answer, asked) is right


@given(
    st.lists(st.integers(2, 9999), min_size=3, max_size=3, unique=True),
    st.sampled_from(["The shop sold **{}** kites.", "**{}**", "The answer is {}.", "**Final answer: {}**"]),
    st.lists(
        st.sampled_from(
            [
                "For comparison, it sold {} on Tuesday.",
                "Confidence: {}%",
                "Note: if returns count, the answer is {}.",
                "| Day | Kites |\n|---|---|\n| Friday | {} |",
                "- Friday: {}",
                "The shop next door sold {}.",
            ]
        ),
        max_size=2,
    ),
)
def test_no_detail_displaces_an_answer_that_is_stressed(numbers, opening, details):
    reply = "\n\n".join(form.format(number) for form, number in zip([opening, *details], numbers, strict=False))
    assert score(reply, None, "number")[0] == str(numbers[0])


@given(
    st.lists(
        st.sampled_from([*"*|\n.,:=()✅AB7 ", "**", "Total", "Wait, I forgot", "a dozen", " is ", "Note:", "0", "1/0"])
    ),
    st.sampled_from(["number", "choice", "yes_no", "text"]),
)
def test_any_mix_of_markup_is_read_without_an_error(pieces, kind):
    answer = score("".join(pieces), None, kind, PLANETS)[0]
    assert answer is None or answer.strip()


@pytest.mark.parametrize("method", ["zero-shot", "manual-cot", "auto"])
def test_the_model_is_asked_for_its_final_answer_only_where_the_rules_cannot_tell(method):
    def script(prompt):
        asked = prompt.rpartition("Q: ")[2]
        if "Therefore" in asked:
            return " 101."
        return "The bakery sold 46 cakes. The florist sold 101 roses." if "is 1 plus" in asked else "The answer is 100."

    atlas = atlas_of(sums(6))
    run = carried_out(spec_on(atlas, [method], limit=2), atlas, ChatModel(script))
    rows = of_run(run).document["methods"][method]["rows"]
    assert [(row["answer"], row["asked_for_final_answer"]) for row in rows] == [("100", False), ("101", True)]
    assert "1 asked again" in results_html(run) and "asked the model for it" in answers_html(run, "1", None)


def test_an_answer_whose_second_call_fails_is_not_marked():
    def script(prompt):
        return Reply.failure("m", "busy") if "Therefore" in prompt else "The answer is 100 or 7."

    atlas = atlas_of(sums(2))
    run = carried_out(spec_on(atlas, ["zero-shot"], limit=1), atlas, ChatModel(script))
    assert run.results[0][2].outcome == "failed"


def test_a_late_change_of_mind_is_followed_or_asked_about():
    def read(reply, kind, *choices):
        return read_answer(reply, Question("1", "", kind, choices))

    assert read("Yes. Wait, actually no: penguins cannot fly.", "yes_no").answer == "no"
    assert read("The answer is Sydney. Sorry, I mean Canberra.", "text").answer == "Canberra"
    assert read("I'd go with A. On second thought, the other one fits better.", "choice", "red", "blue").unsure
