"""A reply that the limit on tokens cuts off is asked for again. What stays cut off is shown, and decides nothing."""

import csv
import io

import openpyxl
import pytest
from helpers import ScriptedModel, adder, atlas_of, carried_out, prompt_of, spec_on, sums, sums_csv

import cot_core
from cot_core.models.protocol import Reply
from cot_core.store.exports import as_csv, as_workbook
from cot_ui.cli.main import main
from cot_ui.web.views.results import results_html

BOTH = ("--methods", "zero-shot,zero-shot-cot", "--k", 2)


def thinker(needed, *, room=10**6, hidden=False):
    """It thinks for that many tokens when it is asked for steps, and is always right once it has finished."""

    def script(body):
        prompt, limit = prompt_of(body), body["max_tokens"]
        if limit > room:
            return 400, f"This model's maximum context length is {room} tokens."
        if prompt.endswith("step.") and limit < needed:
            return [{"delta": {} if hidden else {"reasoning_content": "Hmm, 7"}, "finish_reason": "length"}]
        return adder(prompt)

    return script


@pytest.fixture
def asking(server, tmp_path):
    """A file and a model, as a command's arguments."""
    (tmp_path / "sums.csv").write_text(sums_csv(30))
    return tmp_path / "sums.csv", "--model", "m", "--base-url", server.url


def limits(server):
    return sorted({body["max_tokens"] for _, body in server.requests if prompt_of(body).endswith("step.")})


@pytest.mark.parametrize(
    ("script", "tried", "accuracy"),
    [
        (thinker(1500), [1024, 4096], 1),
        (thinker(9000, hidden=True), [1024, 4096, 16_384], 1),
        (thinker(1500, room=3000), [1024, 2048, 4096], 1),
        (thinker(1500, room=1200), [1024, 2048, 4096], 0),
        (thinker(10**6), [1024, 4096, 16_384], 0),
    ],
)
def test_the_limit_rises_until_the_reply_ends_or_a_cap_is_reached(script, tried, accuracy, lab, asking, server):
    server.script = script
    found = lab("compare", *asking, "--methods", "zero-shot-cot")["methods"]["zero-shot-cot"]
    assert (limits(server), found["accuracy"], found["failed"]) == (tried, accuracy, [])
    assert len(found["cut_off"]) == 30 * (1 - accuracy)


def test_every_try_is_in_the_cost_and_in_the_cache(lab, asking, server):
    server.script = thinker(1500)
    first, again = (lab("compare", *asking, "--methods", "zero-shot-cot", "--limit", 2) for _ in range(2))
    assert (first["model_calls"], first["methods"]["zero-shot-cot"]["cost"]["output_tokens"]) == (6, 6 * 3)
    assert (again["model_calls"], again["methods"]["zero-shot-cot"]["accuracy"]) == (0, 1)


def test_a_longer_call_that_fails_is_a_failed_call(lab, asking, server):
    short = thinker(1500)
    server.script = lambda body: (429, "busy") if body["max_tokens"] > 1024 else short(body)
    assert lab("compare", *asking, *BOTH, "--limit", 1)["methods"]["zero-shot-cot"]["failed"] == ["1"]


def test_a_model_that_continues_text_gets_more_tokens_only_to_think():
    def limits_for(text):
        model, atlas = ScriptedModel(lambda prompt: Reply(text, "length", "m")), atlas_of(sums(2))
        model.budget = cot_core.open_model().budget
        carried_out(spec_on(atlas, ["manual-cot"], limit=1), atlas, model)
        return [request.max_tokens for request in model.requests]

    assert (limits_for(" 1, 2, 3"), limits_for("<think>1, 2, 3")) == ([256], [256, 1024, 4096])


def test_the_users_limit_stands_and_what_it_cuts_off_names_no_winner(lab, asking, server, capsys):
    server.script = thinker(1500)
    found = lab("compare", *asking, *BOTH, "--max-tokens", 600)
    (difference,) = found["differences"]
    assert (limits(server), difference["cut_off_could_explain"], difference["winner"]) == ([600], True, None)
    main(["runs", found["run"]])
    printed, run = capsys.readouterr().out, cot_core.open_run(found["run"])
    assert ("30 cut off" in printed, "no winner" in printed, "p <" in printed) == (True, True, False)
    page = results_html(run)
    assert ("30 cut off" in page, "No winner" in page, "largest share" in page) == (True, True, False)
    rows = csv.DictReader(io.StringIO(as_csv(run).decode("utf-8-sig")))
    assert {(row["method"], row["cut_off"]) for row in rows} == {("zero-shot", ""), ("zero-shot-cot", "yes")}
    sheet = openpyxl.load_workbook(io.BytesIO(as_workbook(run)))["Accuracy"]
    assert [row[9] for row in sheet.values] == ["cut off", 0, 30]
    assert "could explain its lead over Zero-Shot-CoT" in cot_core.template_of(run).script


@pytest.mark.parametrize(("cut", "winner"), [(2, "zero-shot"), (15, None)])
def test_a_wrong_answer_from_unfinished_reasoning_counts_as_cut_off(cut, winner):
    def script(prompt):
        if prompt.endswith("step."):
            return Reply(" First 7", "length" if int(prompt.split()[3]) < cut else "stop", "m")
        return " 7." if "First" in prompt else adder(prompt)

    model, atlas = ScriptedModel(script), atlas_of(sums(20))
    comparison = carried_out(spec_on(atlas, ["zero-shot", "zero-shot-cot"]), atlas, model).comparison
    assert (len(comparison.cut_off("zero-shot-cot")), comparison.differences()[0].winner) == (cut, winner)


def test_a_study_draws_no_conclusion_from_answers_that_were_cut_off(lab, asking, server):
    server.script = thinker(1500)
    found = lab("study", "reasoning", *asking, *BOTH, "--limit", 12, "--max-tokens", 600)
    assert found["sentence"].endswith("but answers that were cut off could explain the difference.")
    assert (found["cut_off"], [point["cut_off"] for point in found["charts"][0]["points"][:2]]) == (12, [0, 12])
    assert "p <" not in found["details"]
