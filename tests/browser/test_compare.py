"""The Compare tab's layout and list, the address and the messages, in a real browser."""

import re

from playwright.sync_api import expect
from walk import barriers, choose, open_tab, paste, press, settle, take_lesson, unfold, visit


def test_the_answers_are_in_sight_and_the_list_is_searched_filtered_and_walked(browser, url):
    with visit(browser, url, "?tab=compare", viewport={"width": 1280, "height": 800}) as page:
        expect(page.locator("#columns .thumbnail")).to_have_count(3)
        for part in ("#f-typed", "#scores .sentence", "#columns [data-variant=auto] .thumbnail"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert page.locator(".top").bounding_box()["height"] < 60
        rows, asked = page.locator(".question-rows button"), page.locator("#columns .asked")
        first = rows.first.inner_text()
        choose(page, "Which questions to list", "The methods with demonstrations disagree")
        expect(rows.first).to_have_text(first, use_inner_text=True)  # so those came first
        expect(rows.filter(has_not=page.locator("i:not(.right)"))).to_have_count(0)
        rows.first.focus()
        page.keyboard.press("ArrowDown")
        expect(rows.nth(1)).to_have_attribute("aria-current", "true")
        expect(rows.nth(1)).to_be_focused()
        expect(asked).to_contain_text(rows.nth(1).locator(".excerpt").inner_text()[:40])
        choose(page, "Which questions to list", "All, disagreements first")
        page.get_by_label("Search these questions").fill("SNAIL climbs")
        expect(rows).to_have_count(1)
        rows.click()
        expect(asked).to_contain_text("A snail climbs")
        unfold(page, "Statistics")
        expect(page.locator("#results .differences table")).to_be_visible()
        assert barriers(page) == []


def test_back_retraces_the_steps_and_a_link_opens_the_same_place(page, browser, url):
    open_tab(page, "Compare")
    asked, row = page.locator("#columns .asked"), page.locator(".question-rows button").nth(3)
    before, text = asked.locator(".lead").inner_text()[2:40], row.locator(".excerpt").inner_text()[:40]
    row.click()
    expect(asked).to_contain_text(text)
    settle(page)
    link = page.url.removeprefix(url)
    take_lesson(page, "steps", "Next to nothing")
    expect(page).to_have_url(f"{url}?lesson=steps")
    for part, said in (("#lesson-list", "Lessons"), ("#columns", text), ("#columns", before), (".welcome", "What is")):
        page.go_back()
        expect(page.locator(part).filter(visible=True)).to_contain_text(said)
        settle(page)
    page.go_forward()
    expect(page.get_by_role("tab", name="Compare")).to_have_attribute("aria-selected", "true")

    with visit(browser, url, link, extra_http_headers={"X-Forwarded-For": "192.0.2.1"}) as other:
        expect(other.locator("#columns .asked")).to_contain_text(text)
        other.goto(url + re.sub("run=[^&]*", "run=gone", link))
        expect(other.locator("#alerts")).to_contain_text("The run in this link is not here")


def test_the_paste_box_closes_and_a_message_goes_away_but_undo_stays(page):
    page.clock.install()
    paste(page, "How many is 1 and 2?\nHow many is 3 and 4?")
    expect(page.locator("#undo")).to_be_visible()
    expect(page.locator("#f-pasted")).to_be_hidden()
    page.mouse.move(0, 0)
    page.clock.fast_forward(20_000)
    expect(page.locator("#undo")).to_have_count(0)
    unfold(page, "Your work")
    press(page, "Undo that")
    expect(page.locator("#summary")).to_contain_text("128 questions")
