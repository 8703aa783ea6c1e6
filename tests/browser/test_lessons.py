"""The first screen, the lessons and the class, in a real browser."""

import re

import pytest
from helpers import lab_here
from playwright.sync_api import expect
from walk import (
    barriers,
    download,
    hand_in,
    only_methods,
    open_class,
    open_tab,
    press,
    settle,
    sign_in,
    squeezed,
    unfold,
    until_done,
    upload,
    visit,
)

from cot_core.lessons.shipped import shipped_lessons

PHONE = {"viewport": {"width": 390, "height": 740}, "color_scheme": "dark"}


def tab_to(page, name, key="Tab"):
    for _ in range(40):
        page.keyboard.press(key)
        if page.evaluate("document.activeElement.textContent").strip() == name:
            page.keyboard.press("Enter")
            return settle(page)
    return pytest.fail(f"The keyboard does not reach “{name}”")


def test_a_newcomer_takes_every_lesson_on_a_phone_by_keyboard(browser, url):
    with visit(browser, url, **PHONE) as page:
        card = page.locator("#lesson .lesson")
        expect(page.locator(".welcome .verdict")).to_have_text([re.compile("✗ wrong"), re.compile("✓ right")])
        expect(page.get_by_role("button", name="Use my questions")).to_be_in_viewport()
        tab_to(page, "Take the lessons")
        for number, lesson in enumerate(shipped_lessons().values(), 1):
            expect(card.locator("h2")).to_have_text(f"{number}. {lesson.title}")
            expect(card.locator("h2")).to_be_in_viewport()
            expect(card.locator(".posed, .exhibits").first).to_be_visible()
            expect(page.get_by_role("tabpanel")).to_have_count(0)
            tab_to(page, lesson.options[1])
            expect(page.locator("#outcome")).to_be_focused()
            expect(page.locator("#outcome")).to_contain_text("✓ You" if lesson.answer == 1 else "✗ Not this time")
            expect(card.locator(".chart, .sample").first).to_be_in_viewport()
            expect(card.locator(".source")).to_have_text(re.compile("^recorded · "))
            assert (squeezed(page), page.evaluate("document.documentElement.scrollWidth")) == ([], 390)
            assert number not in (6, 7) or barriers(page) == []
            tab_to(page, "Next lesson" if number < len(shipped_lessons()) else "See how you did")
        tab_to(page, "What is a chain of thought?")
        tab_to(page, "Use my questions")
        expect(page.get_by_role("textbox", name="Questions", exact=True)).to_be_focused()
        expect(page.get_by_role("button", name="Upload questions")).to_be_in_viewport()


def test_compare_leads_with_its_result_and_shows_a_setting_only_with_its_method(page):
    assert barriers(page) == []
    open_tab(page, "Compare")
    expect(page.locator("#scores .tiles")).to_be_in_viewport(ratio=1)
    unfold(page, "Choose methods")
    expect(page.get_by_role("checkbox")).to_have_count(5)
    expect(page.locator("#results table").filter(visible=True)).to_have_count(0)
    expect(page.locator("#method-settings")).to_have_count(0)
    assert barriers(page) == []
    only_methods(page, "Streaming Auto-CoT")
    expect(page.locator("#method-settings label")).to_have_text(["Questions in a streaming batch"])
    page.get_by_label("Questions in a streaming batch").fill("0")
    only_methods(page, "Zero-Shot")
    expect(page.get_by_label("Questions in a streaming batch")).to_be_visible()


@pytest.mark.usefixtures("no_logged_errors")
@pytest.mark.slow
def test_a_lecturer_makes_a_lesson_and_teaches_it(browser, tmp_path):
    rules = {"shared": True, "password": "sesame", "lecturer_password": "only-mine"}
    with lab_here(**rules) as lab, visit(browser, lab.url, password="sesame") as lecturer:
        sign_in(lecturer, "only-mine")
        open_tab(lecturer, "Compare")
        press(lecturer, "Make this a lesson")
        lecturer.get_by_label("Title").fill("Who wins?")
        lecturer.get_by_label("Options, one to a line").fill("Steps\nNo steps")
        lecturer.get_by_label("The right option").select_option("Steps")
        lecturer.get_by_label("Explanation").fill("<b>Read</b> the replies.")
        assert barriers(lecturer) == []
        press(lecturer, "Save the lesson")
        press(lecturer, "Give it to them under Lessons")
        course = download(lecturer, "Save the course", tmp_path)
        press(lecturer, "Remove")
        upload(lecturer, "Open a course", course)
        until_done(lecturer, "course")
        press(lecturer, "Give it to the class")
        until_done(lecturer, "course")
        press(lecturer, "Your class")
        assert barriers(lecturer) == []
        press(lecturer.locator("#polls li").first, "Ask the class")
        link = "?" + lecturer.locator(".invitation a").inner_text().partition("?")[2]

        with visit(browser, lab.url, link, password="sesame", **PHONE) as student:  # the link outlasts the login
            press(student, "No steps")
            expect(lecturer.locator(".count")).to_contain_text("1 prediction")
            expect(student.locator("#outcome")).to_contain_text("when the lecturer reveals it")
            press(lecturer, "Reveal")
            expect(student.locator(".why-so")).to_contain_text("<b>Read</b>")
            expect(student.locator("#outcome")).to_be_focused()
            expect(student.locator(".tally-chart b")).to_have_text(["0", "1"])
            press(student, "Next lesson")
            student.reload()
            expect(student.locator(".lesson h2")).to_contain_text("1. ")
            for _ in ("once", "and again"):
                student.goto(lab.url + link)
                expect(student.locator(".lesson h2")).to_have_text("Who wins?")
                open_class(student)
            expect(student.get_by_label("Your name")).to_have_value("anyone")  # from the login
            student.get_by_label("Your name").fill("Seat 4")
            hand_in(student)
            expect(student.locator(".receipts")).to_contain_text("Seat 4")
            assert barriers(student) == []

        press(lecturer, "Your class")
        unfold(lecturer, "Hand-ins")
        unfold(lecturer, "Seat 4")
        expect(lecturer.locator("#hand-ins")).to_contain_text("✗ Who wins? No steps")
        assert download(lecturer, "Download the workbook", tmp_path).name == "class.xlsx"
