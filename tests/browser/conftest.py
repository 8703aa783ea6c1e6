"""One browser serves these tests. Each has a lab of its own, in this process, so UMAP starts once."""

import shutil

import pytest
from helpers import lab_here
from playwright.sync_api import expect, sync_playwright
from walk import BROWSERS, PATIENCE, visit


@pytest.fixture(scope="package")
def browser():
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        installed = next(filter(None, map(shutil.which, BROWSERS)), None)
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=installed, args=quiet)


@pytest.fixture
def url(home, no_logged_errors):
    with lab_here() as lab:
        yield lab.url


@pytest.fixture
def page(browser, url):
    with visit(browser, url) as opened:
        yield opened
