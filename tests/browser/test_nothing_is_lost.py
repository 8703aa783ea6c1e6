"""Orders of steps that could cost a visitor their work, in a real browser."""

import json
import re
from contextlib import ExitStack

import pytest
import tiny
from helpers import ROOT, free_port, lab_here, prompt_of, wait_until
from playwright.sync_api import expect
from walk import (
    ask_about_image,
    build_demos,
    choose,
    compare_many,
    download,
    edit_card,
    log_in,
    only_methods,
    open_tab,
    open_the_papers_models,
    press,
    run_comparison,
    set_k,
    settle,
    take_lesson,
    unfold,
    until_done,
    upload,
    upload_questions,
    use_model,
    use_sums,
    visit,
)

import cot_core

MAGNETS = ROOT / "assets/images/magnets.png"


def test_results_stay_when_the_next_run_gets_no_answer(page, server, data):
    use_sums(page, server)
    open_tab(page, "Compare")
    only_methods(page, "Zero-Shot", "Zero-Shot-CoT")
    compare_many(page, 7)
    server.script = lambda body: (500, "down")
    unfold(page, "Model")
    page.get_by_label("Reuse recorded").uncheck()
    for place in ("On an OpenAI-compatible server", "A recorded GPT-3 run"):
        server.script, failing = lambda body: "Hello", server.script
        page.get_by_label(place).check()
        press(page, "Apply")
        expect(page.locator("#model-status")).to_contain_text("now come from")
        server.script = failing
        run_comparison(page)
        expect(until_done(page, "many")).to_contain_text(
            "No question was answered, so your earlier result is still shown."
        )
        expect(page.locator("#results .tally")).to_have_text([re.compile("7/7")] * 2)
        expect(page.locator("#runs h3")).to_contain_text("Your runs (1)")


def test_good_cards_stay_when_building_again_fails(page, server):
    use_model(page, "m", server.url)
    server.script = lambda body: (500, "down")
    open_tab(page, "Demos")
    press(page, "Build demonstrations")
    expect(until_done(page, "demos")).to_contain_text("Your earlier demonstrations are kept.")
    expect(page.locator("#demo-cards article", has_text="recorded · OLMo")).to_have_count(8)


def test_correcting_the_gold_column_keeps_cards_edits_and_results(page, server, tmp_path):
    rows = "".join(f"What is {n} plus 1?;{n + 50};{n + 1}\n" for n in range(5))
    (tmp_path / "mine.csv").write_text(f"question;answer;checked\n{rows}")
    upload_questions(page, tmp_path / "mine.csv")
    expect(page.locator(".explorer .chip")).to_have_count(5)
    set_k(page, 2)
    use_model(page, "m", server.url)
    open_tab(page, "Compare")
    compare_many(page, 5)
    expect(page.locator("#results [data-variant=auto]")).to_contain_text("0/5")
    open_tab(page, "Demos")
    edit_card(page.locator("#card-0"), "Mine.")
    open_tab(page, "Questions")
    unfold(page, "Correct the columns")
    choose(page, "Gold answer column", "checked")
    press(page, "Read it this way")
    expect(page.locator(".explorer-row .gold")).to_have_text(["1", "2", "3", "4", "5"])
    open_tab(page, "Demos")
    expect(page.locator("#card-0 .steps")).to_have_text("Mine.")
    open_tab(page, "Compare")
    expect(page.locator("#results [data-variant=auto]")).to_contain_text("5/5")


def test_import_and_build_can_each_be_undone(page, tmp_path):
    demo = {"question": "Q: How many legs?\nA:", "rationale": "From a file.", "pred_ans": "4"}
    (tmp_path / "demos.json").write_text(json.dumps({"demo": [demo]}))
    steps = page.locator("#card-0 .steps")
    open_tab(page, "Demos")
    edit_card(page.locator("#card-0"), "Mine.")
    upload(page, "Import", tmp_path / "demos.json")
    expect(steps).to_have_text("From a file.")
    build_demos(page)
    expect(page.locator("#demo-cards article", has_text="recorded · OLMo")).to_have_count(8)
    press(page, "Undo")
    expect(steps).to_have_text("From a file.")
    unfold(page, "Your work")
    press(page, "Undo that")
    expect(steps).to_have_text("Mine.")


def test_typing_outlasts_a_change_to_another_card_and_a_slow_tab(page, server):
    use_model(page, "m", server.url)
    open_tab(page, "Demos")
    released, first, second = server.hold(), page.locator("#card-0"), page.locator("#card-1")
    press(second, "Swap")
    unfold(first, "Edit")
    first.get_by_label("Rationale").fill("Half a ")
    released.set()
    expect(second).to_contain_text("Chosen by you")
    page.keyboard.type("thought, typed on")
    expect(first.get_by_label("Rationale")).to_have_value("Half a thought, typed on")

    open_tab(page, "Compare")
    held = []
    page.route("**/lab/command", lambda route: held.append(route), times=1)
    page.get_by_role("tab", name="Demos").click()
    with page.expect_response("**/lab/views"):
        page.get_by_label("Written demonstrations").fill("Typed at once")
        held[0].continue_()
    settle(page)
    for _ in ("now", "after a reload"):
        expect(page.get_by_label("Written demonstrations")).to_have_value("Typed at once")
        expect(first.get_by_label("Rationale")).to_have_value("Half a thought, typed on")
        page.reload()


def test_quick_swaps_and_a_leave_out_all_happen(page, server):
    use_model(page, "m", server.url)
    open_tab(page, "Demos")
    released, cards = server.hold(), [page.locator(f"#card-{at}") for at in range(4)]
    for card, button in zip((*cards, cards[3]), ("Swap", "Swap", "Leave out", "Swap", "Leave out"), strict=True):
        card.get_by_role("button", name=button).click()
    settle(page)
    released.set()
    for card, text in zip(cards, ["live · m"] * 2 + ["You left this demonstration out"] * 2, strict=True):
        expect(card).to_contain_text(text)


def test_lessons_leave_my_work_alone_and_exploring_one_can_be_undone(page, server, tmp_path):
    use_sums(page, server, 3)
    take_lesson(page, "similarity", "The random ones")
    assert cot_core.open_experiment(download(page, "Save experiment", tmp_path)).questions.name == "Your text"
    press(page, "Explore this result")
    expect(page.locator("#finding")).to_contain_text("from 78% to 36%")
    press(page, "Undo")
    open_tab(page, "Questions")
    expect(page.locator(".explorer-row")).to_have_count(3)
    press(page, "← Back to the lesson")
    expect(page.locator("#outcome")).to_contain_text("The random ones")


def test_browsing_keeps_its_place_and_a_hint_stays_with_its_picture(page, tmp_path):
    folder = tiny.colour_questions(tmp_path)
    problems = json.loads((folder / "problems.json").read_text("utf-8"))
    (folder / "problems.json").write_text(json.dumps({key: p | {"hint": "A hint."} for key, p in problems.items()}))
    open_the_papers_models(page)
    unfold(page, "Or browse")
    page.get_by_label("Folder").fill(str(folder))
    press(page, "Next")
    page.reload()
    expect(page.get_by_label("Context (optional)")).to_have_value("A hint.")
    press(page, "Next")
    expect(page.locator("#folder-status")).to_contain_text("Question 3 of 4")
    upload(page, "Upload an image", MAGNETS)
    expect(page.get_by_label("Context (optional)")).to_have_value("")


@pytest.mark.usefixtures("no_logged_errors")
def test_a_restarted_lab_with_a_password_says_so_and_has_the_work_until_logout(browser):
    port, rules = free_port(), {"shared": True, "password": "sesame"}
    with ExitStack() as first:
        url = first.enter_context(lab_here(None, port, **rules)).url
        with visit(browser, url, password="sesame") as page:
            open_tab(page, "Demos")
            edit_card(page.locator("#card-0"), "Mine.")
            first.close()
            expect(page.locator("#connection")).to_be_visible()
            with lab_here(None, port, **rules):
                page.locator("#card-1").get_by_role("button", name="Spoil").click()
                expect(page.locator("#connection")).to_contain_text("no longer logged in")
                page.get_by_role("link", name="Log in again").click()
                log_in(page, "sesame")
                expect(page.locator("#card-0 .steps")).to_have_text("Mine.")
                unfold(page, "Your work")
                page.on("dialog", lambda dialog: dialog.accept())
                page.get_by_role("button", name="Log out").click()
                log_in(page, "sesame")
                open_tab(page, "Demos")
                expect(page.locator("#card-0")).not_to_contain_text("Mine.")


def test_an_error_appears_in_sight(browser, url, server):
    with visit(browser, url, viewport={"width": 800, "height": 600}) as page:
        use_model(page, "m", server.url)
        open_tab(page, "Demos")
        card = page.locator("#card-7")
        unfold(card, "Edit")
        card.get_by_label("Answer").fill("many")
        press(card, "Save")
        expect(card.locator(".error")).to_be_in_viewport(ratio=1)
        expect(card.get_by_label("Answer")).to_have_value("many")
        server.script = lambda body: (401, "expired")
        take_lesson(page, "steps", "Next to nothing")
        expect(page.locator("#lesson .source")).to_be_visible()
        press(page, "Run it again live")
        expect(page.locator("#lesson .error")).to_be_in_viewport(ratio=1)


def test_the_report_has_demonstrations_that_were_built_after_the_comparison(page, server, tmp_path):
    use_sums(page, server, 3)
    open_tab(page, "Compare")
    only_methods(page, "Zero-Shot")
    compare_many(page, 3)
    open_tab(page, "Demos")
    build_demos(page)
    report = download(page, "Report", tmp_path).read_text("utf-8")
    assert report.count('<p class="question">What is ') == 3


def test_a_study_on_gpt3_does_not_show_the_other_models_chart(page, data):
    open_tab(page, "Experiments")
    expect(page.locator("#finding .origin")).to_contain_text("granite")
    page.get_by_label("Run on").select_option("multiarith")
    expect(page.locator("#finding")).to_contain_text("No result yet")
    expect(page.locator("#finding [data-chart]")).to_have_count(0)
    choose(page, "Run on", "My questions and model")
    expect(page.locator("#finding .origin")).to_contain_text("granite")


@pytest.mark.usefixtures("no_logged_errors")
def test_a_run_goes_on_with_the_tab_closed_and_all_is_there_after_a_restart(browser, server):
    with lab_here() as lab:
        with visit(browser, lab.url) as page:
            use_sums(page, server, 3)
            open_the_papers_models(page)
            ask_about_image(page, MAGNETS, "Do these attract?", ["attract", "repel"])
            released = server.hold(lambda body: "A: The answer" in prompt_of(body))
            open_tab(page, "Compare")
            run_comparison(page)
            expect(page.locator("#many-status")).to_contain_text("12 of 15 answers")
        released.set()
        wait_until(lambda: [run.state for run in cot_core.list_runs()] == ["finished"])
    with lab_here() as lab, visit(browser, lab.url) as page:
        expect(page.locator("#results .tally")).to_have_text([re.compile("3/3")] * 5)
        open_tab(page, "Multimodal")
        expect(page.get_by_label("Question about the image")).to_have_value("Do these attract?")
        expect(page.locator("#picture-answers .verdict")).to_have_count(2)
