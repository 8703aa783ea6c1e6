"""Columns of one's own, stored runs and failing servers, in a real browser."""

import re

from helpers import FakeServer, adder, prompt_of
from playwright.sync_api import expect
from walk import (
    apply_model,
    choose,
    compare_many,
    download,
    only_methods,
    open_tab,
    press,
    run_comparison,
    unfold,
    until_done,
    use_model,
    use_sums,
)


def test_two_models_and_my_own_prompt_side_by_side_on_a_held_out_test(page, server, tmp_path):
    server.script = lambda body: "The answer is 0." if body["model"] == "weak" else adder(prompt_of(body))
    use_model(page, "weak", server.url)
    use_sums(page, server, 20)
    unfold(page, "Demonstrations come from")
    page.get_by_label("Test questions").fill("8")
    press(page, "Split into pool and test")
    expect(page.locator("#summary")).to_contain_text("8 to test, and a pool of 12")
    open_tab(page, "Compare")
    only_methods(page, "Auto-CoT")
    unfold(page, "Add a column")
    choose(page, "Method", "Auto-CoT")
    choose(page, "Answered by", "weak")
    choose(page, "Demonstrations written by", "m")
    page.get_by_label("Trigger sentence").fill("Go line by line.")
    page.get_by_label("Column name").fill("Mine")
    press(page, "Add column")
    expect(page.get_by_label("Column name")).to_have_value("")
    compare_many(page, 8)
    expect(page.locator("#results .who").last).to_contain_text("weak · rationales by m · trigger “Go line by line.”")
    cells = [re.compile("Auto-CoT over Mine"), "+100.0", re.compile(r"^\+\d"), "0.008", "8", "0", "8", "settled"]
    expect(page.locator("#results .differences td")).to_have_text(cells)
    unfold(page, "Take a prompt away")
    expect(page.locator("#take-away")).to_contain_text("Auto-CoT on m: 8 of 8 right")
    choose(page, "The prompt of", "Mine")
    unfold(page, "Use it without the lab")
    assert "A: Go line by line." in download(page, "Download as a script", tmp_path).read_text("utf-8")


def test_runs_are_named_extended_compared_deleted_and_brought_back(page, server):
    use_sums(page, server)
    open_tab(page, "Compare")
    only_methods(page, "Zero-Shot")
    compare_many(page, 3)
    unfold(page, "History")
    page.get_by_label("Name of the run").fill("First try")
    press(page, "Rename")
    press(page, "Extend")
    expect(page.locator("#results")).to_contain_text("Accuracy on 6 questions")
    only_methods(page, "Zero-Shot-CoT")
    compare_many(page, 12)
    expect(page.locator("#scores .tiles")).to_be_in_viewport()
    unfold(page, "History")
    first = page.locator("#runs li", has_text="First try")
    press(first, "Compare")
    expect(page.locator("#results .who")).to_have_text([re.compile("^A: Zero-Shot-CoT"), re.compile("^B: Zero-Shot")])
    page.locator(".question-rows button").nth(5).click()
    unfold(page, "History")
    expect(page.locator("#columns .verdict")).to_have_count(2)
    press(first, "Delete")
    expect(first).to_have_count(0)
    press(page, "Undo")
    press(first, "Open")
    unfold(page, "History")
    press(page, "Add the chosen methods to it")
    expect(page.locator("#results .tally")).to_have_text([re.compile("6/6")] * 2)


def test_a_server_that_limits_half_of_the_long_prompts_makes_no_winner(page, server):
    def script(body):
        *demonstrations, asked = re.findall(r"What is (\d+)", prompt_of(body))
        return (429, "slow down") if demonstrations and int(asked) % 2 else adder(prompt_of(body))

    use_sums(page, server, 16)
    server.script, working = script, server.script
    open_tab(page, "Compare")
    only_methods(page, "Zero-Shot", "Auto-CoT")
    run_comparison(page)
    expect(until_done(page, "many")).to_contain_text("Not complete: 8 of 32 answers failed")
    expect(page.locator("#run-bar .failures")).to_contain_text(re.compile("8 × .*slow down"))
    expect(page.locator("#results [data-variant=auto]")).to_contain_text(re.compile("8/8.*8 failed, left out", re.S))
    expect(page.locator("#scores .sentence")).to_contain_text("All methods got the same share right.")
    server.script, server.requests = working, []
    press(page.locator("#run-bar"), "Retry")
    expect(page.locator("#results [data-variant=auto]")).to_contain_text("16/16")
    assert len(server.requests) == 8


def test_apply_on_a_silent_server_can_be_cancelled_overtaken_or_waited_out(page, server, monkeypatch):
    with FakeServer() as silent:
        released = silent.fall_silent()
        apply_model(page, "first", silent.url)
        press(page, "Cancel")
        expect(page.locator("#model-status")).to_have_text("Cancelled.")
        apply_model(page, "second", silent.url)
        use_model(page, "m", server.url)
        monkeypatch.setattr("cot_ui.session.commands.models.SECONDS_FOR_A_GREETING", 1)
        apply_model(page, "third", silent.url)
        expect(page.locator("#model-status")).to_contain_text("did not answer within 1 s")
        released.set()
    expect(page.locator("#model-in-use")).to_have_text("New answers come from m, on a server.")
