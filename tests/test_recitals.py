"""A chat model that goes through the demonstrations first is marked on its own answer."""

import re

import pytest
from helpers import ScriptedModel, adder, atlas_of, carried_out, prompt_of, spec_on, sums
from hypothesis import given
from hypothesis import strategies as st

from cot_core import open_model
from cot_core.answers.recitals import after_recital, may_go_on

EXAMPLES = [
    ("Tom has 3 apples and buys 4. How many has he?", "He has 3 + 4 = 7 apples in all. The answer is 7."),
    ("Which is a fish? Answer Choices: (A) cod (B) cow", "A cod lives in the sea. The answer is A."),
]
ASKED = "Tom has 5 apples and buys 4. How many has he?"
LAYOUTS = {
    "as it was sent": ("", "Q: {question}\nA: {reply}\n\n", "Q: {question}\nA: {reply}"),
    "after a greeting": ("Sure! Here they are:\n\n", "Q: {question}\nA: {reply}\n\n", "Q: {question}\nA: {reply}"),
    "on one line": ("", "Q: {question} A: {reply} ", "Q: {question} A: {reply}"),
    "in bold": ("", "**Question:** {question}\n\n**Answer:** {reply}\n\n", "**Question:** {question}\n\n{reply}"),
    "as a list": ("", "{number}. **{question}**\n   {reply}\n\n", "{number}. **{question}**\n   {reply}"),
    "under headings": ("", "### Example {number}\n{question}\n{reply}\n\n", "### Your question\n{reply}"),
    "reworded": ("", "Question {number}: a sum\n{reply}\n\n", "Question {number}: the last sum\n{reply}"),
    "replies alone": ("", "A: {reply}\n\n", "Q: {question}\nA: {reply}"),
    "after thinking": ("<think>Hm.</think>\n", "Q: {question}\nA: {reply}\n\n", "Now yours. {reply}"),
}


def reciting(layout):
    opening, each, last = LAYOUTS[layout]

    def script(body):
        prompt = prompt_of(body)
        *shown, (question, _) = re.findall(r"Q: (.*)\nA: ?(.*)", prompt)
        if not shown:
            return adder(prompt)
        total = sum(map(int, re.findall(r"\d+", question)))
        recital = "".join(each.format(number=at, question=q, reply=r) for at, (q, r) in enumerate(shown, 1))
        own = last.format(number=len(shown) + 1, question=question, reply=f"We add. The answer is {total}.")
        return f"{opening}{recital}{own}\n\nQ: What is 1 plus 1?\nA: The answer is 2."

    return script


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_answer_behind_the_recital_is_graded(server, layout):
    server.script, atlas = reciting(layout), atlas_of(sums(4))
    methods = ["auto", "retrieval", "manual-cot", "self-consistency", "streaming"]
    methods += ["few-shot"] * (layout != "replies alone")  # a bare answer that is copied cannot be told from one's own
    spec = spec_on(atlas, methods, samples=1, batch_size=2)
    comparison = carried_out(spec, atlas, open_model("m", base_url=server.url)).comparison
    assert {name: comparison.accuracy(name).value for name in methods} == dict.fromkeys(methods, 1)


def test_a_recital_alone_is_no_answer_and_an_ordinary_reply_is_asked_for_once(server):
    atlas, model = atlas_of(sums(4)), open_model("m", base_url=server.url)
    assert carried_out(spec_on(atlas, ["manual-cot"]), atlas, model).comparison.accuracy("manual-cot").value == 1
    assert len(server.requests) == 4
    server.script = lambda body: prompt_of(body).rpartition("\nQ: ")[0]
    run = carried_out(spec_on(atlas, ["manual-cot"]), atlas, open_model("other", base_url=server.url))
    assert run.comparison.outcomes("manual-cot") == {"no_answer": 4}


def test_the_program_that_is_run_is_not_a_recited_one():
    def script(prompt):
        return prompt.partition("\n\n")[2].rpartition("\nQ: ")[0] + "\nAnd yours:\n```python\nans = 0 + 100\n```"

    atlas, model = atlas_of(sums()), ScriptedModel(script)
    model.chats = True
    assert carried_out(spec_on(atlas, ["program"], limit=1), atlas, model).answers["program"]["0"].correct


@pytest.mark.parametrize(
    "reply",
    [
        f"{ASKED}\nHe has 9. The answer is 9.",
        f"This is like “{EXAMPLES[0][0]}”, so 5 + 4 = 9. The answer is 9.",
        f" 9.\nQuestion: {EXAMPLES[0][0]}\n{EXAMPLES[0][1]}",
        f"The answer is 9.\n\nQ: {EXAMPLES[0][0]}\nA: {EXAMPLES[0][1]}",
        EXAMPLES[0][1],
        "Tom has 3 apples and buys 4 so how many he has is 7. The answer is 7.",
        "1. He has 5.\n2. He buys 4.\n3. The answer is 9.",
    ],
)
def test_a_reply_that_is_the_models_own_stays_whole(reply):
    assert after_recital(reply, ASKED, EXAMPLES) == reply


def test_a_demonstration_may_be_solved_anew_and_lose_its_options():
    reply = f"{EXAMPLES[0][0]}\nThe answer is 8.\nWhich is a fish?\nCod.\nThe answer is (A).\nSo for yours: 9."
    assert after_recital(reply, ASKED, EXAMPLES) == "So for yours: 9."


def test_a_question_may_end_in_a_spaced_mark_or_in_an_option():
    examples = [("How many are 3 and 4 ?", "The answer is 7."), EXAMPLES[1]]
    recital = "".join(f"Q: {question} A: {reply} " for question, reply in examples)
    assert after_recital(f"{recital}Q: How many are 5 and 4 ? A: 9.", "How many are 5 and 4 ?", examples) == " 9."


PARTS = [*(text for pair in EXAMPLES for text in pair), ASKED, "\n", "Q: ", "Question 1:", "Question 3:", "**", "椅"]


@given(st.lists(st.sampled_from(PARTS)).map("".join))
def test_what_is_left_of_any_reply_is_its_end(reply):
    assert reply.endswith(after_recital(reply, ASKED, EXAMPLES))
    assert may_go_on(reply, ASKED, EXAMPLES) in (True, False)
