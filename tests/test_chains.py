"""Early answers, branches, and the methods and the study that are built on them."""

import re
from math import exp

import pytest
import torch
from helpers import (
    SMALLEST,
    ScriptedModel,
    atlas_of,
    carried_out,
    executing,
    prompt_of,
    slipping,
    spec_on,
    sums,
    sums_csv,
)
from sessions import TICKET, do, new_registry
from transformers import AutoModelForCausalLM, AutoTokenizer

import cot_core
from cot_core import InputError, ModelError, ModelSpec, Question
from cot_core.answers.turns import thinking_apart
from cot_core.models.protocol import Reply
from cot_core.studies.conducting import STUDIES, conduct, finding_of
from cot_core.studies.study import StudySettings
from cot_ui.session import inspections
from cot_ui.web import downloads  # noqa: F401

QUESTION = Question("q", "What is 7 plus 100?", gold="107")


def test_the_answer_after_each_step_shows_where_it_was_decided():
    trace = cot_core.trace(QUESTION, ScriptedModel(slipping))
    assert [trace.answer_after(count) for count in trace.cuts] == [("0", None)] * 2 + [("108", None)] * 2
    assert (trace.answer, trace.checked.first_wrong, trace.decided_after) == ("108", 1, 2)


@pytest.mark.parametrize(
    ("change", "start", "answer"),
    [
        ("mended", "We add. 7 + 100 = 107.", "107"),
        ("changed", "We add. Take 5.", "5"),
        ("deleted", "We add. So it is done.", "108"),
    ],
)
def test_the_model_writes_on_from_the_change(change, start, answer):
    model = ScriptedModel(slipping)
    branch = cot_core.write_on(cot_core.trace(QUESTION, model), 1, change, model, text="Take 5.")
    assert model.prompts[-2] == f"Q: {QUESTION.text}\nA: Let's think step by step. {start}"
    assert branch.answers == [answer]
    assert branch.rationales[0].startswith(start)


def test_trying_again_samples_and_gives_the_share_that_ends_right():
    trace, endings = cot_core.trace(QUESTION, ScriptedModel(slipping)), iter([107, 3, 107, 107])
    model = ScriptedModel(lambda prompt: slipping(prompt) if prompt.endswith(" is") else f" It is {next(endings)}.")
    assert trace.share_right(cot_core.write_on(trace, 1, "tried", model, tries=4)) == 0.75
    assert len({request for request in model.requests if request.temperature}) == 4


@pytest.mark.parametrize(
    ("step", "change", "cause"),
    [(9, "tried", "no such step"), (0, "mended", "no wrong calculation"), (0, "changed", "Type"), (0, "x", "“x”")],
)
def test_a_change_that_cannot_be_made_says_why(step, change, cause):
    model = ScriptedModel(slipping)
    with pytest.raises(InputError, match=cause):
        cot_core.write_on(cot_core.trace(QUESTION, model), step, change, model)


def test_a_failed_call_is_no_answer_and_a_long_rationale_is_refused():
    model = ScriptedModel(lambda prompt: Reply("", "error", "m", error="It broke."))
    with pytest.raises(InputError, match="at most 60"):
        cot_core.trace(QUESTION, model, rationale="A step.\n" * 61)
    assert not model.requests
    with pytest.raises(ModelError, match="It broke"):
        cot_core.trace(QUESTION, model, rationale="One step.")


def test_a_real_models_probability_is_that_of_the_answers_tokens_and_is_cached():
    asked = ("Tom has 3 bags of 4 pens. How many pens?", cot_core.open_model(SMALLEST))
    trace = cot_core.trace(*asked, rationale="Each bag has 4. So 3 * 4 = 12 pens.")
    answer, chance = trace.answer_after(2)
    call, tokenizer = trace.early[2].calls[0], AutoTokenizer.from_pretrained(SMALLEST)
    tokens = tokenizer(call.request.prompt + call.reply.text.partition("12")[0] + "12", return_tensors="pt").input_ids
    with torch.no_grad():
        scores = AutoModelForCausalLM.from_pretrained(SMALLEST, dtype=torch.float32)(tokens).logits[0].log_softmax(-1)
    assert (answer, chance) == ("12", pytest.approx(exp(scores[-3, tokens[0, -2]] + scores[-2, tokens[0, -1]]), 1e-3))
    again = cot_core.trace(*asked, rationale=trace.rationale)
    assert (again.answer_after(2), {call.reply.origin for call in again.calls}) == ((answer, chance), {"cached"})


def scored(body):
    tokens = [{"token": token, "logprob": -0.5} for token in ("It is ", "10", "7", ".")]
    said = [{"delta": {"content": each["token"]}, "logprobs": {"content": [each]}} for each in tokens]
    return [*said, {"delta": {}, "finish_reason": "stop"}]


@pytest.mark.parametrize(
    ("script", "chance"),
    [
        (scored, pytest.approx(exp(-1))),
        (lambda body: "107", None),
        (lambda body: (400, "Unsupported parameter: 'logprobs'") if "logprobs" in body else "107", None),
        (lambda body: (403, "You are not allowed to request logprobs") if "logprobs" in body else "107", None),
    ],
)
def test_a_server_gives_probabilities_or_the_answers_alone(lab, server, script, chance):
    server.script = script
    flags = "--question", QUESTION.text, "--rationale", "We add. 7 + 100 = 108.", "--model", "m"
    found = lab("trace", *flags, "--base-url", server.url)
    steps = [(step["check"], step["answer"], step["probability"]) for step in found["steps"]]
    assert (steps, found["first_wrong"]) == ([(None, "107", chance), ("wrong", "107", chance)], 1)


def test_a_servers_thinking_is_shown_and_never_graded_or_sent_back(server):
    said = [{"delta": {"reasoning_content": "Is 7 + 100 = 999? No."}}, {"delta": {"content": "7 + 100 = 107."}}]
    server.script = lambda body: [*said, {"delta": {}, "finish_reason": "stop"}]
    trace = cot_core.trace(QUESTION, cot_core.open_model("m", base_url=server.url))
    assert [step.thinking for step in trace.checked.steps] == [True, True, False]
    assert (trace.answer, trace.checked.first_wrong, trace.cuts) == ("107", None, [0, 3])
    assert thinking_apart(trace.rationale) == ("Is 7 + 100 = 999? No.", "7 + 100 = 107.")
    assert not any("999" in prompt_of(body) for _, body in server.requests)


def test_check_and_repair_mends_what_zero_shot_cot_gets_wrong():
    atlas = atlas_of(sums(4))
    run = carried_out(spec_on(atlas, ["zero-shot-cot", "repair"]), atlas, ScriptedModel(slipping))
    assert [run.comparison.accuracy(name).value for name in ("zero-shot-cot", "repair")] == [0, 1]
    assert {len(answer.calls) for answer in run.answers["repair"].values()} == {3}
    for answer in run.answers["repair"].values():
        assert f"= {answer.question.gold}" in answer.rationale
    sound = carried_out(spec_on(atlas, ["repair"]), atlas)
    assert {len(answer.calls) for answer in sound.answers["repair"].values()} == {2}


@pytest.mark.parametrize("fault", ["calculation", "samples"])
def test_checked_auto_cot_passes_over_the_candidates_that_auto_cot_takes(fault):
    atlas = atlas_of(sums(12))
    central = {atlas.questions[cluster.members[0]].text for cluster in atlas.clusters}

    def script(prompt):
        question, written = prompt.rpartition("Q: ")[2].split("\nA:")
        if prompt.endswith(" is"):
            return re.findall(r"\d+", written)[-1]
        first, is_off = int(re.search(r"\d+", question)[0]), question in central
        if fault == "calculation":
            return f" {first} + 100 = {first + 100 + is_off}."
        return f" It is {first + 100 + (is_off and bool(model.requests[-1].temperature))}."

    run = carried_out(spec_on(atlas, ["auto", "checked-auto"]), atlas, model := ScriptedModel(script))
    shown = {name: {d.question.text for a in own.values() for d in a.demos} for name, own in run.answers.items()}
    assert central <= shown["auto"]
    assert not central & shown["checked-auto"]
    assert {len(answer.demos) for answer in run.answers["checked-auto"].values()} == {2}


@pytest.mark.parametrize(("reads_its_chain", "share", "words"), [(True, 1, "mostly decides"), (False, 0, "not depend")])
def test_the_study_tells_a_model_that_reads_its_chain_from_one_that_does_not(reads_its_chain, share, words):
    def script(prompt):
        if prompt.endswith(" is") and not reads_its_chain:
            return " 5."
        return " We add. 3 + 100 = 103." if prompt.endswith("by step.") else slipping(prompt)

    settings = StudySettings(atlas_of(sums(12)), ModelSpec())
    finding = finding_of(conduct(STUDIES["faithfulness"], settings, executing(settings, ScriptedModel(script))))
    assert [point.value for point in finding.charts[0].points] == [share] * 6
    assert words in finding.sentence


def test_branches_outlast_removal_a_restart_and_an_export(server, no_logged_errors):
    server.script = lambda body: slipping(prompt_of(body))
    session = (lab := new_registry(server)).find(TICKET, is_owner=True)
    do(session, "upload-questions", {"k": "2"}, ("sums.csv", sums_csv(3).encode()))
    do(session, "run-comparison", {"count": "1"})
    (answer,) = session.run(session.workspace.run).answers["zero-shot-cot"].values()
    key = inspections.of_answer(answer).key
    do(session, "look-inside", inspection=key, question=answer.question.id)
    do(session, "answer-each-step", inspection=key)
    do(session, "write-on", inspection=key, step="1", changeTo="mended")
    trace = inspections.opened(session).trace
    assert (len(trace.early), trace.branches[0].answers) == (4, [answer.question.gold])
    do(session, "remove-branch", inspection=key, branch=trace.branches[0].key)
    assert not inspections.opened(session).trace.branches
    do(session, "undo")
    saved = do(session, "export-work", suffix=".cotlab").download.make()
    assert b"Step 2 fixed" in do(session, "export-work", suffix=".html").download.make()
    lab.close()
    lab = new_registry(server)
    other = lab.find("b" * 32, is_owner=False)
    do(other, "upload-experiment", file=("mine.cotlab", saved))
    for visitor in (lab.find(TICKET, is_owner=True), other):
        assert [branch.rationales for branch in inspections.kept(visitor, key).trace.branches] == [
            trace.branches[0].rationales
        ]
    lab.close()
