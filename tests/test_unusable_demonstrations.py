"""A rationale that was cut off, or a question that the server refuses, is in no prompt and fails no other answer."""

from dataclasses import replace

import pytest
from helpers import ScriptedModel, adder, atlas_of, carried_out, prompt_of, spec_on, sums, sums_csv
from sessions import TICKET, do, finish, new_registry

import cot_core
from cot_core import ModelError, Question, QuestionSet, open_model
from cot_core.clustering.atlas import build_atlas
from cot_core.clustering.embedding import embed
from cot_core.methods.conditions import CONDITIONS
from cot_core.methods.registry import all_methods
from cot_core.models.protocol import Reply
from cot_ui.session.commands import Given, dispatch
from cot_ui.web import views

pytestmark = pytest.mark.usefixtures("no_logged_errors")
METHODS = [*(name for name, method in all_methods().items() if method.uses_demos), "streaming"]
SMALL = {"batch_size": 4, "policy_epochs": 1, "samples": 1}
CUT_OFF = Reply(" The sum is unfinished", "length", "scripted")
REFUSED = Reply.failure("scripted", "flagged", refused=True)


def asked_in(prompt):
    return prompt.rpartition("Q: ")[2].partition("\nA:")[0]


def troubled(atlas):
    """The questions that each method would take first."""
    positions = {0, 1, *(cluster.members[0] for cluster in atlas.clusters)}
    return {atlas.questions[at].text for at in positions}


@pytest.mark.parametrize("name", [*METHODS, *(name for name, each in CONDITIONS.items() if each.uses_demos)])
def test_a_rationale_that_was_cut_off_is_no_demonstration(name):
    atlas = atlas_of(sums(16))
    long = troubled(atlas)
    model = ScriptedModel(lambda p: CUT_OFF if asked_in(p) in long and p.endswith("step.") else adder(p))
    answers = carried_out(spec_on(atlas, [name], **SMALL), atlas, model).comparison.answers(name)
    assert not [prompt for prompt in model.prompts if "unfinished" in prompt.rpartition("Q: ")[0]]
    assert not [demo for answer in answers for demo in answer.demos if demo.rationale and demo.question.text in long]
    assert len(answers[-1].demos) == 2


@pytest.mark.parametrize("name", [*METHODS, *(name for name, each in CONDITIONS.items() if each.uses_demos)])
def test_a_refused_question_fails_only_its_own_answer(name):
    atlas = atlas_of(sums(16))
    flagged = troubled(atlas)
    model = ScriptedModel(lambda prompt: REFUSED if any(text in prompt for text in flagged) else adder(prompt))
    answers = carried_out(spec_on(atlas, [name], **SMALL), atlas, model).comparison.answers(name)
    assert {answer.question.text for answer in answers if answer.error} == flagged & {
        each.question.text for each in answers
    }
    assert len(answers[-1].demos) == 2


@pytest.mark.parametrize("name", ["auto", "retrieval", "checked-auto", "complexity", "prompt-pg"])
def test_with_every_rationale_refused_nothing_is_answered_without_demonstrations(name):
    atlas = atlas_of(sums())
    model = ScriptedModel(lambda prompt: adder(prompt) if asked_in(prompt) == "What is 0 plus 100?" else REFUSED)
    (answer,) = carried_out(spec_on(atlas, [name], limit=1, **SMALL), atlas, model).comparison.answers(name)
    assert answer.outcome == "failed" or answer.demos


@pytest.mark.parametrize("name", ["auto", "retrieval"])
def test_a_demonstration_by_another_author_is_left_out_if_the_model_refuses_it(name):
    atlas = atlas_of([replace(question, rationale="Add them.") for question in sums()])
    flagged = atlas.questions[atlas.clusters[0].members[0]]
    spec = spec_on(atlas, [name])
    (variant,) = spec.variants
    variant = replace(variant, demonstrations=replace(variant.demonstrations, author="gold"))
    model = ScriptedModel(lambda prompt: REFUSED if flagged.text in prompt else adder(prompt))
    comparison = carried_out(replace(spec, variants=[variant]), atlas, model).comparison
    assert (comparison.failed(name), comparison.accuracy(name).right) == ([flagged.id], 11)


def test_the_search_for_whole_rationales_is_bounded():
    atlas, model = atlas_of(sums(200)), ScriptedModel(lambda prompt: CUT_OFF)
    carried_out(spec_on(atlas, ["retrieval"], limit=1), atlas, model)
    assert len({asked_in(prompt) for prompt in model.prompts}) < 30


def test_the_best_candidate_is_not_one_that_was_cut_off():
    model = ScriptedModel(lambda prompt: " 7." if prompt.endswith(" is") else CUT_OFF)
    assert cot_core.build_demos(QuestionSet("sums", tuple(sums(2))), model, k=1, accept_best=True).demos == []


def test_least_to_most_builds_on_no_part_that_was_cut_off():
    def script(prompt):
        if prompt.endswith("know:"):
            return Reply("\n1. What is first?\n2. What is next?\n3. What is hal", "length", "scripted")
        return CUT_OFF if asked_in(prompt) == "What is first?" else " So 100."

    atlas = atlas_of(sums())
    run = carried_out(spec_on(atlas, ["least-to-most"], limit=1), atlas, ScriptedModel(script))
    assert run.answers["least-to-most"]["0"].solution.view.solved == (("What is next?", "So 100."),)


@pytest.mark.parametrize("trouble", [CUT_OFF, REFUSED])
def test_self_prompting_keeps_only_pairs_with_a_whole_explanation(trouble):
    def script(prompt):
        ending, is_year = prompt.rpartition("\n")[2], "When?" in prompt or "Answer: 1040" in prompt
        return {
            "1.": " Oslo",
            "Text:": " Oslo lies in Norway. It began in 1040.",
            "Question:": " When?" if is_year else " Where?",
            "Short answer:": " 1040" if is_year else " Norway",
            "Explanation in one sentence:": trouble if is_year else " It lies there.",
        }.get(ending, " Norway.")

    facts = QuestionSet("facts", (Question("1", "Where is Bergen?", "text", gold="Norway"),))
    atlas = build_atlas(facts, embed(facts.questions))
    run = carried_out(spec_on(atlas, ["self-prompting"], passages=1), atlas, ScriptedModel(script))
    answer = run.answers["self-prompting"]["1"]
    assert ([demo.rationale for demo in answer.demos], answer.outcome) == (["It lies there."], "right")


@pytest.mark.parametrize(
    "refusal",
    [
        (400, "The prompt was filtered"),
        (403, "flagged"),
        [{"delta": {}, "finish_reason": "content_filter"}],
        [{"delta": {"refusal": "I cannot help with that."}, "finish_reason": "stop"}],
    ],
)
def test_each_way_in_which_a_server_refuses_is_passed_by(server, refusal):
    """With a cluster for each question, the refused one leaves its cluster without a demonstration."""
    server.script = lambda body: refusal if "is 2 plus" in prompt_of(body) else adder(prompt_of(body))
    questions, model = QuestionSet("sums", tuple(sums(4))), open_model("m", base_url=server.url)
    assert len(cot_core.build_demos(questions, model, k=4).demos) == 3
    assert cot_core.compare(questions, ["auto"], model, k=4).failed("auto") == ["2"]
    server.script = lambda body: refusal
    with pytest.raises(ModelError):
        cot_core.build_demos(questions, open_model("other", base_url=server.url))


@pytest.mark.parametrize("status", [400, 500])
def test_a_card_passes_a_refusal_by_and_can_be_swapped_after_any_other_failure(server, status):
    registry = new_registry(server)
    session = registry.find(TICKET, is_owner=True)
    do(session, "upload-questions", {"k": "1"}, ("sums.csv", sums_csv(4).encode()))
    atlas = session.workspace.atlas
    first, second = atlas.clusters[0].members[:2]
    text = atlas.questions[first].text
    server.script = lambda body: (status, "no") if text in prompt_of(body) else adder(prompt_of(body))
    dispatch(session, "build-demos", {}, Given())
    finish(session)
    assert 'data-action="swap-card"' in views.demos.demo_cards(session)
    if status == 500:
        assert "could not be written" in session.jobs.notices.pop("demos").text
        do(session, "swap-card", slot="0")
    assert [demo.position for demo in session.workspace.cards.demos] == [second]
    registry.close()
