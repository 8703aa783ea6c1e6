"""The methods that read the pool's answers."""

import re
from dataclasses import replace

import pytest
from helpers import ScriptedModel, atlas_of, carried_out, spec_on, sums

from cot_core import InputError, QuestionSet
from cot_core.models.protocol import Reply

READERS = ["verified-retrieval", "verified-auto", "pool-few-shot"]


class Learner(ScriptedModel):
    """Alone it is right only about 4, and when sampled about 7. It is right behind a right chain of equal parity."""

    def submit(self, request, listen, cancelled):
        *shown, last = re.findall(r"Q: What is (\d+) plus 100\?\nA:(.*?)(?=\n\nQ:|\Z)", request.prompt, re.DOTALL)
        number = int(last[0])
        helped = any(int(n) % 2 == number % 2 and str(int(n) + 100) in chain for n, chain in shown)
        total = number + 100 if helped or number == 4 or (number == 7 and request.temperature) else 999
        self.script = lambda prompt: (
            f" {total}."
            if prompt.endswith(" is")
            else f" It comes to {total}." + f" The answer is {total}." * bool(shown)
        )
        super().submit(request, listen, cancelled)


def test_right_chains_spread_from_round_to_round():
    atlas = atlas_of(sums(20))
    run = carried_out(spec_on(atlas, ["retrieval", "verified-retrieval", "verified-auto"], limit=4), atlas, Learner())
    answer = run.answers_of("verified-retrieval")["0"]
    rounds = [sorted(demo.position for demo in found) for found in answer.solution.view.rounds]
    assert rounds == [[4], list(range(6, 20, 2)), [7], [5, *range(9, 20, 2)]]
    assert [run.comparison.accuracy(name).right for name in run.comparison.methods] == [2, 4, 4]
    assert [demo.position for demo in answer.demos] == [6, 4], "the nearest comes last"
    assert "It comes to 106. The answer is 106.\n\nQ:" in answer.prompt
    assert sorted(demo.position % 2 for demo in run.answers_of("verified-auto")["0"].demos) == [0, 1]
    assert run.comparison.demo_cost("verified-retrieval").calls > 2 * 16


def test_a_chain_with_a_wrong_calculation_is_not_verified():
    def lucky(prompt):
        total = int(re.findall(r"is (\d+) plus", prompt)[-1]) + 100
        return f" {total}." if prompt.endswith(" is") else f" 2 + 2 = 5. So it is {total}."

    atlas = atlas_of(sums())
    run = carried_out(spec_on(atlas, ["verified-retrieval"], limit=2), atlas, ScriptedModel(lucky))
    view = run.results[0][2].solution.view
    assert (view.demos, view.tried) == ({}, 10)


@pytest.mark.parametrize("method", READERS)
@pytest.mark.parametrize("limit", [5, None])
def test_no_prompt_depends_on_the_gold_answer_of_a_question_that_is_asked(method, limit):
    def prompts(questions):
        atlas, model = atlas_of(questions), Learner()
        run = carried_out(spec_on(atlas, [method], limit=limit), atlas, model)
        return {each.identity for each in run.spec.asked.values()}, sorted(model.prompts)

    questions = sums(20) + [replace(each, id=f"copy {each.id}", text=each.text + " ") for each in sums(3)]
    questions = [replace(each, text=each.text.strip()) for each in questions]
    asked, sent = prompts(questions)
    assert len(asked) <= (limit or 11)
    assert prompts([replace(each, gold="999") if each.identity in asked else each for each in questions])[1] == sent
    assert prompts([each if each.identity in asked else replace(each, gold="999") for each in questions])[1] != sent


def test_a_run_is_not_extended_to_questions_whose_answers_were_read():
    atlas = atlas_of(sums())
    run = carried_out(spec_on(atlas, ["pool-few-shot"], limit=2), atlas)
    with pytest.raises(InputError, match="cannot be extended"):
        run.extended(4)
    whole = carried_out(spec_on(atlas, ["zero-shot"]), atlas)
    with pytest.raises(InputError, match="cannot be extended"):
        whole.extended(variants=run.spec.variants)
    apart = replace(
        run, spec=replace(run.spec, questions=QuestionSet("others", tuple(sums(20)[12:])), pool=atlas.question_set)
    )
    assert len(apart.extended(4).spec.asked) == 4


def test_a_pool_without_answers_is_refused():
    atlas = atlas_of([question.without_gold() for question in sums()])
    with pytest.raises(InputError, match="have a gold answer and are not asked"):
        carried_out(spec_on(atlas, ["verified-retrieval"], limit=2), atlas)


def test_a_failed_call_in_verifying_fails_the_answers_and_is_no_wrong_one():
    atlas = atlas_of(sums())
    model = ScriptedModel(lambda prompt: Reply.failure("scripted", "busy") if "is 9 plus" in prompt else " It is 5.")
    run = carried_out(spec_on(atlas, ["verified-retrieval"], limit=2), atlas, model)
    assert (run.comparison.failures(), run.comparison.accuracy("verified-retrieval").total) == ({"busy": 2}, 0)
