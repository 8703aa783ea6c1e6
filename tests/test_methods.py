"""The recipes, on a scripted model. tests/test_recorded.py replays what a real one did with them."""

import re
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from helpers import ScriptedModel, adder, atlas_of, carried_out, spec_on, sums
from hypothesis import given
from hypothesis import strategies as st

from cot_core import InputError, Question, QuestionSet, open_model
from cot_core.answers.overlap import exact_match, f1
from cot_core.answers.programs import evaluate
from cot_core.clustering.atlas import build_atlas
from cot_core.clustering.embedding import embed
from cot_core.demos.written import as_written, parse_written, usual_demos
from cot_core.methods.registry import all_methods
from cot_core.methods.views import Ballot, Votes
from cot_core.questions.question import ANSWER_TYPES

FOR_NUMBERS = [name for name, method in all_methods().items() if "number" in method.answer_types]


def answers(name, model=None, atlas=None, limit=1, **settings):
    atlas = atlas or atlas_of(sums())
    return carried_out(spec_on(atlas, [name], limit=limit, **settings), atlas, model).comparison.answers(name)


@pytest.mark.parametrize("name", [name for name in FOR_NUMBERS if not all_methods()[name].reads_answers])
def test_no_method_shows_the_model_a_gold_answer_or_the_question_as_an_example(name):
    questions, model = [replace(question, gold="987654", rationale="secret") for question in sums()], ScriptedModel()
    for answer in answers(name, model, atlas_of(questions), 6, batch_size=2, policy_epochs=1):
        assert answer.question.text not in [demo.question.text for demo in answer.demos]
    assert not re.search("987654|secret", "".join(model.prompts))


@pytest.mark.parametrize("name", [name for name in FOR_NUMBERS if not all_methods()[name].votes])
def test_self_consistency_samples_the_answer_and_not_the_demonstrations(name):
    model = ScriptedModel()
    (answer,) = answers("self-consistency", model, base=name, samples=3, policy_epochs=1)
    assert len(answer.solution.view.ballots) == len({request.sample for request in model.requests} - {""}) == 3
    assert not any(call.request.temperature for demo in answer.demos if demo.chain for call in demo.chain.calls)


@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_a_chat_server_can_serve_it(name, server):
    def chat(body):
        prompt = body["messages"][0]["content"]
        return "Sure:\n```python\nans = 0 + 100\n```" if "```" in prompt else f"**Step 1**\n{adder(prompt)}"

    server.script = chat
    (answer,) = answers(name, open_model("m", base_url=server.url), samples=2, policy_epochs=1)
    assert answer.outcome == "right"
    assert any(body["temperature"] == 0.7 for _, body in server.requests) == (
        all_methods()[name].votes or name == "checked-auto"
    )


def test_the_majority_wins_and_chains_without_an_answer_do_not_vote():
    replies = cycle([" So 7.", " I give up.", " So 100.", " I give up.", " So 100."])
    (answer,) = answers("self-consistency", ScriptedModel(lambda prompt: next(replies)))
    assert (answer.answer, answer.output, answer.solution.view.tally) == ("100", " So 100.", [("100", 2), ("7", 1)])


def test_complexity_takes_the_most_steps_and_drops_the_shortest_chain():
    questions = [Question(str(n), f"What is {n} plus 100{' then' * n}?") for n in range(12)]
    sampled = iter([" So 1.", " A step. So 2.", " A step. So 1.", " A step. So 2.", " A step. So 3."])

    def script(prompt):
        if prompt.count("Q: ") > 1:
            return next(sampled)
        return (" A step." * 3 if re.search(r"is (8|10) plus", prompt) and prompt.endswith("step.") else "") + adder(
            prompt
        )

    (answer,) = answers("complexity", ScriptedModel(script), atlas_of(questions))
    assert ({demo.question.id for demo in answer.demos}, answer.answer) == ({"8", "10"}, "2")


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("few-shot", "A: The answer is 9.\n"),
        ("manual-cot", "A: She has 4 + 5 = 9 pens. The answer is 9.\n"),
        ("equation-only", "A: 4 + 5 = 9. The answer is 9.\n"),
        ("dots-only", "A: ......... The answer is 9.\n"),
        ("rationale-after", "A: The answer is 9. She has 4 + 5 = 9 pens.\n"),
    ],
)
def test_written_demonstrations_in_each_style(name, example):
    written = parse_written("My set\r\n\r\nq : How many pens?\r\na: She has 4 + 5 = 9\r\npens. The Answer is: 9")
    assert answers(name, written=written)[0].prompt.startswith(f"Q: How many pens?\n{example}")


@pytest.mark.parametrize("answer_type", ANSWER_TYPES)
def test_the_labs_written_demonstrations_are_of_their_type_and_add_up(answer_type):
    demos = usual_demos(answer_type)
    assert {demo.question.answer_type for demo in demos} == {answer_type}
    assert parse_written(as_written(demos)) == demos
    for sum_, result in re.findall(r"(\d[\d +*/-]+) = (\d+)", as_written(demos)):
        assert evaluate(f"ans = {sum_}").value == result


@given(
    st.lists(st.sampled_from(["Q:", "A:", "\n", " ", "Why?", "The answer is", "4", ".", "(A) x (B) y"])).map("".join)
)
def test_any_text_gives_written_demonstrations_or_a_plain_error(text):
    try:
        demos = parse_written(text)
    except InputError:
        return
    assert all(demo.question.text and demo.rationale and demo.answer for demo in demos)


def test_least_to_most_shows_each_part_the_earlier_answers():
    def script(prompt):
        if prompt.endswith("know:"):
            return "\n1. **What is first?** (easy)\n2) What is next?\n3. What is next?\n4. The rest."
        return {"first?\nA:": " It is 40.", "next?\nA:": " It is 60."}.get(prompt.rpartition("What is ")[2], " So 100.")

    (answer,) = answers("least-to-most", ScriptedModel(script))
    assert answer.solution.view.solved == (
        ("What is first?", "It is 40."),
        ("What is next?", "It is 60."),
        ("The rest.", "So 100."),
    )
    assert re.search(r"It is 40.*It is 60.*What is 0 plus 100", answer.calls[-1].request.prompt, re.S)
    assert answer.correct


def test_streaming_draws_only_on_earlier_batches():
    found = answers("streaming", limit=9, batch_size=3)
    assert [len(answer.demos) for answer in found] == [0] * 3 + [2] * 6
    assert all(demo.position < at // 3 * 3 for at, answer in enumerate(found) for demo in answer.demos)


def test_self_prompting_keeps_only_the_pairs_that_it_can_answer_again():
    def script(prompt):
        ending = prompt.rpartition("\n")[2]
        if ending == "Question:":
            return " Where is it?" if "Answer: Norway" in prompt else " When was it founded?"
        replies = {
            "1.": " Oslo - a port",
            "Text:": " Oslo lies in Norway. It began in 1040. And",
            "Short answer:": " Norway.",
        }
        return replies.get(ending, " Sweden and Norway." if ending.endswith(" is") else " Oslo is in Norway.")

    facts = QuestionSet("facts", (Question("1", "Where is Bergen?", "text", gold="Norway"),))
    (answer,) = answers("self-prompting", ScriptedModel(script), build_atlas(facts, embed(facts.questions)), passages=1)
    (passage,) = answer.solution.view.passages
    assert (passage.entity, passage.text) == ("Oslo", "Oslo lies in Norway. It began in 1040.")
    assert [(pair.answer, pair.explanation) for pair in passage.pairs] == [
        ("Norway", "Oslo is in Norway."),
        ("1040", None),
    ]
    assert answer.prompt.startswith(
        "Q: Where is it?\nA: The answer is Norway. Oslo is in Norway.\n\nQ: Where is Bergen?"
    )
    assert (exact_match(answer.answer, "Norway"), f1(answer.answer, "Norway")) == (False, 0.5)
    assert exact_match("The  U.S.", "us")


def test_prompt_pg_learns_which_examples_help_and_never_trains_on_what_it_answers():
    """The model is right only if the example next to the question has the question's parity."""
    questions, random = sums(240), np.random.default_rng(0)
    vectors = random.normal(size=(2, 384))[np.arange(240) % 2] + random.normal(size=(240, 384)) * 0.3
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    def script(prompt):
        *examples, asked = map(int, re.findall(r"What is (\d+)", prompt))
        return adder(prompt) if not examples or examples[-1] % 2 == asked % 2 else " So 0."

    atlas = build_atlas(QuestionSet("parity", tuple(questions)), vectors, 2)
    found = answers("prompt-pg", ScriptedModel(script), atlas, 40, policy_questions=80, policy_epochs=12)
    curve = found[0].solution.view.curve
    assert (curve[0] < curve[-1] - 0.15, curve[-1] > 0.85, sum(answer.correct for answer in found) >= 38) == (
        True,
        True,
        True,
    )
    for answer in found:
        assert not any(answer.question.text in call.request.prompt for call in answer.solution.preparation)
    with pytest.raises(InputError, match="needs at least 8"):
        answers("prompt-pg", atlas=atlas_of([question.without_gold() for question in sums()]))


def test_spellings_of_one_answer_vote_together():
    ballots = tuple(Ballot(answer, "", 1) for answer in ("Congo", "the Nile", "Nile."))
    assert Votes(ballots, "").tally == [("the Nile", 2), ("Congo", 1)]


@pytest.mark.parametrize(("closing", "answer"), [(" 100 or 101.", None), (" unclear.", "100")])
def test_the_rationales_answer_stands_in_for_a_missing_one_but_not_for_a_hedge(closing, answer):
    model = ScriptedModel(lambda prompt: closing if prompt.endswith(" is") else adder(prompt))
    assert answers("zero-shot-cot", model)[0].answer == answer


def test_a_question_that_the_model_invents_is_in_no_second_call_and_no_demonstration():
    def script(prompt):
        own = adder(prompt)
        if prompt.endswith(" is"):
            return " 450." if "apples" in prompt else own
        return f"{own} The answer is {own.split()[-1]}\nQuestion: What do 15 apples cost?\nAnswer: The answer is 450."

    atlas = atlas_of(sums(4))
    comparison = carried_out(spec_on(atlas, ["zero-shot-cot", "retrieval"]), atlas, ScriptedModel(script)).comparison
    assert comparison.accuracy("zero-shot-cot").value == 1
    assert not any("apples" in answer.prompt for answer in comparison.answers("retrieval"))
