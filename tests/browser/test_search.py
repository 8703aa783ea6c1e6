"""The search for the best prompt, in a real browser."""

from helpers import prompt_of
from playwright.sync_api import expect
from test_search import needs_right_chains
from walk import barriers, download, open_tab, press, unfold, until_done, use_sums

import cot_core


def test_a_search_is_stopped_goes_on_and_its_winner_is_saved(page, server, tmp_path):
    use_sums(page, server, 32)
    server.script = lambda body: needs_right_chains(prompt_of(body))
    open_tab(page, "Compare")
    unfold(page, "Find the best prompt")
    expect(page.locator("#search-plan")).to_contain_text("keeps 16 questions aside")
    page.get_by_label("Price of a million tokens").fill("100 400")
    held = server.hold(lambda body: "carefully" in prompt_of(body))
    press(page, "Start the search")
    expect(page.locator("#search-result")).to_contain_text("Round 1 of the race")
    page.locator("#stop-search").click()
    expect(page.locator("#search-result")).to_contain_text("not finished")
    held.set()
    press(page, "Start the search")
    until_done(page, "search")
    expect(page.locator("#search-verdict")).to_contain_text("100.0% of 16 test questions right")
    expect(page.locator("#search-result")).to_contain_text("at your price")
    expect(page.locator("#search-result .race .trace").first).to_be_attached()
    assert barriers(page) == []
    saved = download(page, "Save “Verified Retrieval, k = 2”", tmp_path)
    assert cot_core.load_prompt(saved)("What is 500 plus 100?").answer == "600"
    open_tab(page, "Demos")
    expect(page.locator("#verified h2")).to_contain_text("16 of 16 questions")
    open_tab(page, "Questions")
    page.get_by_role("button", name="With a verified rationale").click()
    expect(page.locator(".explorer-count")).to_have_text("16 of 32")
