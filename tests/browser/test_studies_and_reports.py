"""Studies, reports and Spaces, in a real browser."""

import os
import re
import sys
from xml.etree import ElementTree

import pytest
from helpers import ODD, lab_at
from playwright.sync_api import expect
from walk import (
    build_demos,
    choose,
    compare_many,
    download,
    only_methods,
    open_tab,
    open_the_papers_models,
    paste,
    press,
    run_both_stages,
    unfold,
    upload,
    use_model,
    visit,
)

from cot_core.questions.benchmarks import BENCHMARKS


def test_a_study_opens_recorded_and_a_click_leads_to_its_questions(page, server):
    open_tab(page, "Experiments")
    expect(page.locator("#finding .heat-map tbody tr")).to_have_count(2 * len(BENCHMARKS))
    page.get_by_role("button", name="Recorded: Word problems").click()
    expect(page.locator("#finding")).to_contain_text("recorded · OLMo")
    bar = page.locator("#finding .plot .bars .point").first
    bar.click(force=True, delay=100, position={"x": 10, "y": 10})
    expect(page.locator("#cases")).to_contain_text("Zero-Shot · Word problems")
    expect(page.locator("#cases .cases > details")).to_have_count(48)
    use_model(page, "m", server.url)
    expect(page.locator("#finding .annotation")).to_have_count(6)
    expect(page.locator(".study-rows .origin")).to_have_count(8)
    page.get_by_role("button", name="Do earlier questions help").click()
    unfold(page, "Repeats")
    page.get_by_label("Cap on new calls").fill("7")
    expect(page.locator("#study-cost")).to_contain_text("over the cap")
    page.get_by_role("button", name="Run study").click()
    expect(page.locator("#study-status")).to_contain_text("cap of 7 new calls")
    page.get_by_label("Cap on new calls").fill("500")
    page.get_by_role("button", name="Run study").click()
    expect(page.locator("#finding .origin")).to_contain_text(re.compile("live.* · m"))
    page.get_by_role("button", name="Recorded: Look-alike problems").click()
    expect(page.locator("#finding .origin")).to_contain_text("recorded · granite")


def test_a_chart_is_downloaded_as_svg(page):
    def texts_of(place):
        with page.expect_download() as started:
            page.locator(place).get_by_role("button", name="Download the chart").first.click()
        return set(ElementTree.parse(started.value.path()).getroot().itertext())

    open_tab(page, "Experiments")
    assert {"StrategyQA", "The paper, with GPT-3", "Random-", "Q-CoT"} <= texts_of("#finding")  # a broken heading
    page.get_by_role("button", name="Recorded: Word problems").click()
    expect(page.locator("#finding .plot .bars .point").first).to_be_visible()
    assert "Accuracy" in texts_of("#finding")
    open_tab(page, "Compare")
    unfold(page, "Statistics")
    assert "Auto-CoT" in texts_of("#results")


@pytest.mark.slow
def test_a_benchmark_and_its_gpt3_run_are_a_click_away(page, data):
    choose(page, "Or pick a sample", f"Benchmark: {BENCHMARKS['aqua'].title}")
    page.get_by_role("button", name="Answer it with GPT-3").click()
    expect(page.locator("#results")).to_contain_text("84/254")
    expect(page.locator("#results")).to_contain_text("recorded · GPT-3")
    only_methods(page, "Manual-CoT")
    expect(page.locator("#one-cost")).to_contain_text("The recording lacks 1 of")


def test_each_method_shows_its_work_and_written_demonstrations_are_mine_to_edit(page, server):
    open_tab(page, "Compare")
    only_methods(page, "Self-Consistency", "Least-to-Most", "Program of Thoughts", "PromptPG")
    compare_many(page, 12)
    page.locator(".question-rows button").first.click()
    parts = {"self-consistency": ".scores", "least-to-most": ".steps", "program": "pre", "prompt-pg": ".curve"}
    for method, part in parts.items():
        expect(page.locator(f"#columns [data-variant={method}] {part}").first).to_be_visible()
    open_tab(page, "Demos")
    page.get_by_label("Written demonstrations").fill("Q: How many legs?\nA: Count them.")
    press(page, "Use this text")
    expect(page.locator("#written-status")).to_contain_text("Demonstration 1 is not of the form")
    page.get_by_label("Written demonstrations").fill("Q: How many legs?\nA: Count them. The answer is 4.")
    press(page, "Use this text")
    use_model(page, "m", server.url)
    open_tab(page, "Compare")
    only_methods(page, "Manual-CoT")
    press(page, "Ask")
    expect(page.locator("#columns [data-variant=manual-cot] pre")).to_contain_text("Q: How many legs?")


@pytest.mark.slow
def test_work_outlasts_a_reload_and_travels_in_a_file_and_a_report(page, browser, url, server, tmp_path):
    server.script = lambda body: f"{ODD}. The answer is 3."
    paste(page, "question\tanswer\n" + "".join(f"How many is {ODD} {n}?\t3\n" for n in range(3)))
    use_model(page, "m", server.url, key="my-key")
    open_tab(page, "Compare")
    only_methods(page, "Zero-Shot", "Auto-CoT")
    compare_many(page, 2)
    page.reload()
    expect(page.locator("#results")).to_contain_text("Accuracy on 2 questions")
    expect(page.get_by_label("How many questions", exact=True)).to_have_value("2")
    expect(page.locator("#methods").get_by_label("Zero-Shot-CoT")).not_to_be_checked()
    saved, report = (download(page, name, tmp_path) for name in ("Save experiment", "Report"))

    with visit(browser, url, extra_http_headers={"X-Forwarded-For": "192.0.2.1"}) as other:
        expect(other.locator("#summary")).to_contain_text("128 questions")
        unfold(other, "Your work")
        upload(other, "Open experiment", saved)
        expect(other.locator("#detail")).to_contain_text(ODD)
        open_tab(other, "Compare")
        expect(other.locator("#results")).to_contain_text("saved · m")

    offline = browser.new_context(offline=True).new_page()
    offline.goto(report.as_uri())
    expect(offline.locator(".plot .point").first).to_be_visible()
    offline.locator(".plot .point").first.hover(force=True)
    expect(offline.locator(".hovertext")).to_contain_text("<img src=x")
    expect(offline.locator(".cases .output").first).to_contain_text(ODD)
    expect(offline.locator("img[src=x]")).to_have_count(0)
    offline.context.close()


@pytest.mark.slow
def test_the_staged_files_alone_run_every_tab_as_a_space(browser, new_home, server, lab, tmp_path):
    """TEST_SPACE_PYTHON can name a new environment that was made from the staged requirements.txt."""
    lab("deploy", "test/lab", "--dry-run", "--stage", tmp_path / "space")
    program = [os.environ.get("TEST_SPACE_PYTHON", sys.executable), tmp_path / "space/app.py"]
    variables = {"SPACE_ID": "test/lab", "SYSTEM": "spaces", "COT_LAB_API_KEY": "host-key", "COT_LAB_MODEL": "m"}
    variables |= {"COT_LAB_BASE_URL": server.url, "GRADIO_SERVER_NAME": "127.0.0.1"}
    header = ("https://huggingface.co/", "https://fonts.googleapis.com/")  # on a Space, Gradio adds the hub's own
    with lab_at(new_home(), program=program, **variables) as url, visit(browser, url, expected=header) as page:
        unfold(page, "Model")
        expect(page.locator("#model-panel")).to_contain_text("its host chooses the model")
        expect(page.get_by_label("Server address")).to_be_hidden()
        paste(page, "question\tanswer\n" + "".join(f"What is {n} plus 1?\t{n + 1}\n" for n in range(6)))
        expect(page.locator("#summary")).to_contain_text("6 questions")
        open_tab(page, "Demos")
        build_demos(page)
        open_tab(page, "Compare")
        only_methods(page, "Auto-CoT", "Program of Thoughts")
        compare_many(page, 3)
        open_tab(page, "Experiments")
        page.get_by_role("button", name="Run study").click()
        expect(page.locator("#finding .sentence")).to_be_visible()
        open_the_papers_models(page)
        run_both_stages(page)
        assert download(page, "Excel", tmp_path).stat().st_size
        assert server.requests[0][0]["Authorization"] == "Bearer host-key"
        assert "host-key" not in page.request.get(f"{url}config").text() + page.content()
