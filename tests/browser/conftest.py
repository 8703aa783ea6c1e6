"""One browser and one lab serve these tests, and end with them."""

import shutil

import pytest
from helpers import DATA, lab_at
from playwright.sync_api import expect, sync_playwright
from walk import PATIENCE, visit


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=installed, args=quiet)


@pytest.fixture(scope="package")
def url(new_home):
    with lab_at(new_home(), COT_LAB_DATA=str(DATA)) as address:
        yield address


@pytest.fixture
def page(browser, url):
    with visit(browser, url) as opened:
        yield opened
