"""A browser that several students use in turn."""

from contextlib import ExitStack

import pytest
from helpers import free_port, lab_here
from playwright.sync_api import expect
from walk import PATIENCE, hand_in, log_in, open_class, settle, unfold

pytestmark = pytest.mark.usefixtures("no_logged_errors")
RULES = {"shared": True, "password": "sesame", "lecturer_password": "only-mine"}


def test_a_logout_fails_aloud_while_the_lab_is_off_and_clears_every_tab_after_its_restart(browser):
    port = free_port()
    with browser.new_context() as context, ExitStack() as first:
        context.set_default_timeout(PATIENCE)
        url, page, other = (
            first.enter_context(lab_here(None, port, **RULES)).url,
            context.new_page(),
            context.new_page(),
        )
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        log_in(page, "sesame")
        open_class(page)
        page.get_by_label("Your name").fill("Ann Abel")
        page.get_by_label("Your answer").fill("My own words")
        hand_in(page)
        other.goto(url)
        settle(other)
        expect(other.locator(".receipts")).to_contain_text("Ann Abel")
        unfold(page, "Your work")
        first.close()
        page.get_by_role("button", name="Log out").click()
        expect(page.locator("#refusal")).to_contain_text("nothing was deleted")
        with lab_here(None, port, **RULES):
            page.get_by_role("button", name="Log out").click()
            expect(other.get_by_label("username")).to_be_visible()
            log_in(page, "sesame")
            open_class(page)
            expect(page.get_by_label("Your answer")).to_have_value("")
            expect(page.locator("#classroom")).not_to_contain_text("Ann")
