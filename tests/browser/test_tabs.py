"""The tabs in a real browser."""

import json
import re

import pytest
import tiny
from helpers import ODD, ROOT, free_port, lab_at, prompt_of
from playwright.sync_api import expect
from walk import (
    apply_model,
    ask,
    ask_about_image,
    barriers,
    build_demos,
    choose,
    compare_many,
    download,
    edit_card,
    only_methods,
    open_tab,
    open_the_papers_models,
    paste,
    press,
    run_both_stages,
    run_comparison,
    set_k,
    squeezed,
    unfold,
    until_done,
    upload,
    upload_questions,
    use_model,
    use_sums,
    visit,
)

from cot_core.store.recording.shipped import DEFAULT_ASKED
from cot_ui.session.opening import opening_work


def test_it_opens_on_the_recorded_run(page):
    expect(page.locator(".explorer-map .trace").first.locator(".point")).to_have_count(128)
    open_tab(page, "Demos")
    expect(page.locator("#demo-cards article", has_text="recorded · OLMo")).to_have_count(8)
    open_tab(page, "Compare")
    expect(page.locator("#columns article", has_text="recorded · OLMo")).to_have_count(5)
    expect(page.locator("#results")).to_contain_text(f"Accuracy on {DEFAULT_ASKED} questions")
    expect(page.locator("#many-cost")).to_contain_text("all stored")
    press(page, "See a mistake spread")
    expect(page.locator("#spreading article").first.locator(".used .mark.wrong").first).to_be_visible()
    press(page, "Next case")
    expect(page.locator("#spreading")).to_contain_text("Case 2 of")
    press(page.locator("#spreading"), "Close")
    expect(page.locator("#spreading")).to_be_hidden()


def test_map_search_table_and_tabs_are_linked(page):
    open_tab(page, "Questions")
    atlas = opening_work().workspace.atlas
    point = page.locator(".explorer-map .trace").first.locator(".point").nth(5)
    expect(page.locator(".explorer-map .trace").last.locator(".point")).to_be_visible()
    box = point.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    for place in ("#detail", ".explorer-row[aria-current=true]"):
        expect(page.locator(place)).to_contain_text(atlas.questions[5].text)
    page.get_by_label("Search the questions").focus()
    for key in ("Tab", "ArrowDown", "Enter", "Tab"):  # the table is one stop
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_contain_text(atlas.questions[6].text)
    expect(page.locator("#detail :focus")).to_have_count(1)
    page.get_by_label("Search the questions").fill("SNAIL")
    expect(page.locator(".explorer-row")).to_have_count(1)
    page.locator(".explorer-row").click()
    expect(page.locator("#detail .lead")).to_contain_text("A snail climbs")
    page.get_by_role("button", name="Make this one the demonstration").click()
    expect(page.locator("#demo-cards article", has_text="A snail climbs")).to_contain_text("Chosen by you")
    open_tab(page, "Questions")
    page.locator("#detail [data-tab=compare]").click()
    expect(page.locator("#columns .asked")).to_contain_text("A snail climbs")
    expect(page.locator("#run-bar")).to_contain_text("The demonstrations have changed")


def test_demonstrations_can_be_changed_and_exported(page, tmp_path):
    open_tab(page, "Demos")
    unfold(page, "The exact prompt")
    first, second, third = (page.locator(f"#card-{at}") for at in range(3))
    press(first, "Spoil")
    expect(first).to_contain_text("wrong, should be")
    edit_card(second, "I simply know.")
    expect(page.locator("#demos-prompt")).to_contain_text("A: I simply know. The answer is")
    before = third.locator(".question").inner_text()
    press(third, "Swap")
    expect(third.locator(".question")).not_to_have_text(before)
    assert json.loads(download(page, "Export", tmp_path).read_text("utf-8"))["demo"][1]["rationale"] == "I simply know."
    press(third, "Restore")
    expect(third.locator(".question")).to_have_text(before)

    unfold(page, "Rules")
    page.get_by_label("Most words in the question").fill("5")
    build_demos(page)
    expect(third).to_contain_text("No candidate passes the rules")
    expect(third).to_contain_text("words (at most 5)")
    press(third, "Use the best candidate")
    expect(third).to_contain_text("Chosen by you, though")


def test_trouble_gets_a_plain_message(page, server, tmp_path):
    (tmp_path / "bad.json").write_text('[{"question": "How')
    upload_questions(page, tmp_path / "bad.json")
    expect(page.locator("#questions-status")).to_contain_text("bad.json: Line 1")
    with (tmp_path / "big.csv").open("wb") as big:
        big.truncate(200_000_001)
    upload_questions(page, tmp_path / "big.csv")
    expect(page.locator("#refusal")).to_contain_text("larger than 200 MB")
    apply_model(page, "m", f"http://127.0.0.1:{free_port()}/v1")
    expect(page.locator("#model-status")).to_contain_text("cannot be reached")
    server.script = lambda body: (401, "no")
    apply_model(page, "m", server.url, key="wrong")
    expect(page.locator("#model-status")).to_contain_text("refused the API key")
    page.get_by_label("Server address").fill("http://127.0.0.1:2/v1")
    expect(page.get_by_label("API key")).to_have_value("")


def test_the_header_row_can_be_set_over_a_preview_and_an_id_is_found(page, tmp_path):
    rows = "".join(f"Q{n};What is {n} plus 1?;{n + 1}\n" for n in range(10, 13))
    (tmp_path / "mine.csv").write_text(f"id;question;answer\n{rows}")
    upload_questions(page, tmp_path / "mine.csv")
    expect(page.locator(".explorer-row")).to_have_count(3)
    unfold(page, "Correct the columns")
    expect(page.locator("#preview .strong")).to_contain_text("question")
    press(page, "There is no header")
    expect(page.locator(".explorer-row")).to_have_count(4)
    press(page, "Row 1 is the header")
    expect(page.locator(".explorer-row")).to_have_count(3)
    page.get_by_label("Search the questions").fill("q12")
    expect(page.locator(".explorer-row")).to_have_text([re.compile("What is 12 plus")])


def test_a_generated_sample_opens_and_identical_questions_make_one_cluster(page):
    page.get_by_label("Or pick a sample").select_option("coin-flip")
    expect(page.locator("#summary")).to_contain_text("100 questions")
    page.get_by_label("Questions to generate").fill("7")
    press(page, "Generate")
    expect(page.locator(".explorer-row")).to_have_count(7)
    for count in (1, 3, 100):
        paste(page, "How many is 2 and 2?\n" * count)
        expect(page.locator(".explorer-row")).to_have_count(count)
        expect(page.locator(".explorer .chip")).to_have_count(1)


def test_markup_in_questions_and_replies_stays_text(page, server):
    server.script = lambda body: f"<think>hm</think>{ODD}. The answer is 3."
    paste(page, f"Is {ODD} 1 or 2?\nHow many is 3 and 4?")
    for place in ("#detail", ".explorer-rows"):
        expect(page.locator(place)).to_contain_text(ODD)
    use_model(page, "m", server.url)
    open_tab(page, "Compare")
    expect(page.locator("#columns .asked")).to_contain_text(ODD)
    unfold(page, "Choose methods")
    unfold(page, "Add a column")
    page.get_by_label("Column name").fill(f'"{ODD}')
    page.get_by_label("System prompt").fill(f"</textarea>{ODD}")
    press(page, "Add column")
    ask(page, "How many is <b>1</b> and 2?", "3")
    expect(page.locator("#columns .verdict", has_text="right")).to_have_count(6)
    expect(page.locator("#columns [data-variant=auto] .output")).to_contain_text(ODD)
    expect(page.locator("#columns [data-variant=auto] .thinking")).to_contain_text("hm")
    expect(page.locator("#columns .asked")).to_contain_text("<b>1</b>")
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_typed_question_has_its_own_type_and_a_mark_can_be_overruled(page, server):
    open_tab(page, "Compare")
    right = page.locator("#results [data-variant=auto]")
    expect(right).to_contain_text("39/48")
    press(page.locator("#columns [data-variant=auto]"), "Mark it right")
    expect(right).to_contain_text(re.compile("40/48.*1 marked by you", re.S))
    expect(page.locator("#scores [data-variant=auto]")).to_contain_text("40/48")
    press(page, "Use the lab's mark")
    expect(right).to_contain_text("39/48")

    use_model(page, "m", server.url)
    only_methods(page, "Zero-Shot")
    ask(page, "What is the capital of France?")
    expect(page.get_by_label("Its type of answer").locator(":checked")).to_have_text("Recognised: text")
    assert prompt_of(server.requests[-1][1]).endswith("A: The answer is")
    choose(page, "Its type of answer", "yes or no")
    ask(page, "What is the capital of France?")
    assert prompt_of(server.requests[-1][1]).endswith("(Yes or No) is")


def test_stop_keeps_the_answers_and_the_run_goes_on(page, server):
    use_sums(page, server)
    released = server.hold(lambda body: prompt_of(body).startswith("Q: What is 11 plus 100?\nA: The answer"))
    open_tab(page, "Compare")
    expect(page.locator("#many-cost")).to_contain_text("12 questions: at least 72 model calls")
    run_comparison(page)
    expect(page.locator("#many-status")).to_contain_text("59 of 60 answers")
    press(page, "Stop")
    expect(page.locator("#run-bar")).to_contain_text("it has 59 of 60 answers")
    expect(page.locator("#many-cost")).to_contain_text("1 of them new")
    released.set()
    press(page, "Continue")
    expect(page.locator("#results")).to_contain_text("Accuracy on 12 questions")


def test_with_and_without_vision_side_by_side(page):
    open_the_papers_models(page)
    seeing, blind = (page.locator("#picture-answers .columns > article").nth(at) for at in (0, 1))
    run_both_stages(page)
    expect(seeing.locator(".verdict")).to_have_text(re.compile(r"\(B\) repel.*right", re.S))
    page.get_by_label("Show where stage 1 looked").check()
    expect(page.locator("#picture .shade")).to_be_visible()
    assert squeezed(page) == barriers(page) == []
    invented = blind.locator(".output").inner_text()
    page.get_by_label("Question about the image").fill("Another question?")
    expect(page.locator("#picture-answers .verdict")).to_have_count(0)
    ask_about_image(
        page,
        ROOT / "assets/images/magnets.png",
        "Will these magnets attract or repel each other?",
        ["attract", "repel"],
    )
    expect(blind.locator(".output")).to_have_text(invented)
    for side, text in ((seeing, "<b>Like</b> poles repel. So, the magnets repel."), (blind, "Not sent yet.")):
        unfold(side, "Edit the rationale")
        side.get_by_label("Rationale").fill(text)
    press(seeing, "Answer from this rationale")
    expect(seeing.locator(".verdict b")).to_have_text(["(A) attract", "(B) repel"])
    expect(seeing.locator(".branch")).to_contain_text("<b>Like</b>")
    expect(blind.get_by_label("Rationale")).to_have_value("Not sent yet.")
    seeing.get_by_role("button", name="Look inside").first.click()
    press(page, "Get the answer after each step")
    expect(page.locator("#inside .early").last).to_contain_text("A")


def test_a_folder_can_be_browsed_and_bad_images_get_a_message(page, tmp_path):
    folder = tiny.colour_questions(tmp_path)
    (folder / "images/test/9/image.png").write_text("no picture")
    open_the_papers_models(page)
    upload(page, "Upload an image", folder / "images/test/9/image.png")
    expect(page.locator("#picture-status")).to_contain_text("not a picture")
    unfold(page, "Or browse")
    page.get_by_label("Folder").fill(str(folder))
    press(page, "Open")
    expect(page.get_by_label("Question about the image")).to_have_value("Which colour is it?")
    run_both_stages(page)
    expect(page.locator("#picture-answers .asked")).to_contain_text("(A) red")
    press(page, "Next")
    expect(page.locator("#folder-status")).to_contain_text("Question 9")
    press(page, "Next")
    expect(page.locator("#folder-status")).to_contain_text("Question 3 of 4")


@pytest.mark.slow
def test_every_tab_fits_a_phone(browser, url):
    with visit(browser, url, viewport={"width": 375, "height": 740}, color_scheme="dark") as page:
        for tab, part in (
            ("Demos", "#demo-cards"),
            ("Compare", "#scores"),
            ("Experiments", "#finding .sentence"),
            ("Multimodal", "#picture"),
            ("Questions", "#detail"),
        ):
            open_tab(page, tab)
            expect(page.locator(part)).to_be_visible()
            page.evaluate("document.querySelectorAll('.fold, .menu').forEach(d => (d.name = '', d.open = true))")
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
            assert squeezed(page) == barriers(page) == []


def test_the_start_command_runs_the_four_main_tabs_on_an_upload_with_the_default_model(browser, home, tmp_path):
    rows = "".join(f"Ann has {n} pens and buys 3 more. How many has she?,{n + 3}\n" for n in (2, 5, 9))
    (tmp_path / "pens.csv").write_text(f"question,answer\n{rows}")
    with lab_at(home) as url, visit(browser, url) as page:
        upload_questions(page, tmp_path / "pens.csv")
        expect(page.locator(".explorer-map .trace").first.locator(".point")).to_have_count(3)
        set_k(page, 1)
        open_tab(page, "Demos")
        build_demos(page)
        expect(page.locator("#demo-cards article", has_text="live · granite-4.0-350m")).to_have_count(1)
        open_tab(page, "Compare")
        only_methods(page, "Retrieval-Q-CoT", "Random-Q-CoT", "Auto-CoT")
        press(page, "Ask")
        expect(page.locator("#columns .writing").first).to_be_visible()
        until_done(page, "one")
        compare_many(page, 1)
        expect(page.locator(".question-rows .right")).to_have_count(3)
        open_the_papers_models(page)
        ask_about_image(
            page,
            ROOT / "assets/images/magnets.png",
            "Will these magnets attract or repel each other?",
            ["attract", "repel"],
        )
        expect(page.locator("#picture-answers .verdict b").first).to_have_text("(A) attract")
