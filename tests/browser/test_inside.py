"""Looking inside a chain, and the run that a new visitor finds."""

import re

from helpers import lab_here, prompt_of, slipping
from playwright.sync_api import expect
from walk import ask, only_methods, open_tab, press, settle, squeezed, unfold, use_sums, visit


def test_a_slip_is_found_mended_and_kept(page, server):
    server.script = lambda body: slipping(prompt_of(body))
    use_sums(page, server)
    open_tab(page, "Compare")
    only_methods(page, "Zero-Shot-CoT")
    ask(page, "What is 7 plus 100?", "107")
    page.get_by_role("button", name="Look inside").filter(visible=True).first.click()
    inside = page.locator("#inside-dialog")
    expect(inside.locator("#inside-summary")).to_contain_text("Step 2 gives 108, and should give 107")
    press(inside, "Get the answer after each step")
    expect(inside.locator(".early b")).to_have_text(["✗ 0", "✗ 0", "✗ 108", "✗ 108"])
    press(inside, "Fix it and continue")
    expect(inside.locator(".branch .mark.right")).to_be_visible()
    unfold(step := inside.locator(".step").first, "Change this step")
    step.get_by_label("Step 1").fill("Take <b>5</b>.")
    press(step, "Continue from this")
    expect(inside.locator(".branch").first).to_contain_text("Take <b>5</b>. That makes 5.")
    press(step, "Try again from here")
    expect(inside.locator(".branch").first).to_contain_text("0 of 5 tries end in the right answer")
    calls = len(server.requests)
    press(step, "Try again from here")
    expect(inside.locator(".branch").first).to_contain_text("0 of 10 tries end in the right answer")
    assert (len(server.requests) >= calls + 5, squeezed(page)) == (True, [])
    press(inside.locator(".branch").last, "Look inside")
    expect(inside.locator(".branch")).to_have_count(0)
    press(inside, "← Back to the original chain")
    page.reload()
    settle(page)
    expect(inside.locator(".branch")).to_have_count(3)
    page.keyboard.press("Escape")
    expect(inside).to_be_hidden()
    unfold(page, "Your work")
    press(page.locator("#changed-chains"), "What is 7 plus 100?")
    expect(inside.locator(".branch")).to_have_count(3)


def test_the_opening_shows_its_finding_and_cards_worth_a_look(browser, monkeypatch, no_logged_errors):
    monkeypatch.delenv("COT_LAB_OPENING")
    with lab_here() as lab, visit(browser, lab.url) as page:
        open_tab(page, "Demos")
        expect(page.locator("#card-0 .veto")).to_contain_text("rejected this candidate: a calculation gives 4")
        press(page.locator("#card-0"), "Look inside")
        expect(page.locator("#inside-dialog .early")).to_have_count(4)
        expect(page.locator("#inside-dialog .origin").last).to_contain_text("recorded")
        page.keyboard.press("Escape")
        expect(page.locator("article .mark.wrong").filter(visible=True).first).to_be_visible()
        open_tab(page, "Compare")
        expect(page.locator("#run-bar .settings")).to_have_text("200 questions · k = 4 · seed 192")
        expect(page.locator(".on-choosing")).to_contain_text("made no clear difference")
        expect(page.locator("#many-cost")).to_have_text(re.compile("48 questions: .*all stored"))
        press(page, "See a mistake spread")
        expect(page.locator("#spreading")).to_contain_text("repeats")
