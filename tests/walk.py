"""What a user does on the page, step by step. The browser tests and bench/main_job.py share it."""

import re
from contextlib import contextmanager

from helpers import sums
from playwright.sync_api import expect

PATIENCE = 120_000  # a lab that has just started is still importing its libraries
_AN_HOUR = 3_600_000


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def retype(box, text):
    """Replace the text of a box that has only just been drawn, once it is at rest."""
    box.click()
    box.page.wait_for_timeout(500)
    box.fill(text)
    box.blur()
    expect(box).to_have_value(text)


def upload(page, button, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(path)


def upload_questions(page, path):
    upload(page, "Upload questions", path)


def apply_model(page, name, url=None, key="", max_tokens=0):
    apply = page.get_by_role("button", name="Apply")
    if not apply.is_visible():
        page.locator("#model-panel > button").click()
    if url:
        page.get_by_label("On an OpenAI-compatible server").check()
        page.get_by_label("Server address").fill(url)
        page.get_by_label("Model on the server").fill(name)
        page.get_by_label("API key").fill(key)
    else:
        page.get_by_label("Model", exact=True).fill(name)
        page.keyboard.press("Enter")
    page.get_by_label("Most tokens for a rationale").fill(str(max_tokens))
    apply.click()


def _until_done(status):
    expect(status.locator(".error, .notice:has-text('Done')")).to_be_visible(timeout=_AN_HOUR)
    expect(status).to_contain_text("Done", timeout=1)


def build_demos(page):
    page.get_by_role("button", name="Build demonstrations").click()
    _until_done(page.locator("#demos-status"))


def compare_many(page, count):
    page.get_by_label("How many", exact=True).fill(str(count))
    expect(page.locator("#many-cost")).to_contain_text(
        re.compile(rf"^\s*{count} questions: .*model calls"), timeout=60_000
    )
    page.get_by_role("button", name="Run comparison").click()
    _until_done(page.locator("#many-status"))


def choose_engines(page, first, second="nothing"):
    for label, engine in (("Engine", first), ("Beside it", second)):
        page.get_by_label(label, exact=True).click()
        page.get_by_role("option", name=engine, exact=True).click()
    expect(page.locator("#sides article").first).to_have_attribute("data-engine", first)
    expect(page.locator("#sides article")).to_have_count(1 if second == "nothing" else 2)


def run_both_stages(page):
    page.get_by_role("button", name="Run both stages").click()
    expect(page.locator("#sides article:last-child .verdict")).to_be_visible(timeout=600_000)
    expect(page.get_by_role("button", name="Run both stages")).to_be_enabled()


def ask_about_image(page, path, question, options):
    before = page.locator("#picture .photo").get_attribute("src")
    upload(page, "Upload an image", path)
    expect(page.locator("#picture .photo")).not_to_have_attribute("src", before, timeout=60_000)
    page.get_by_label("Question about the image").fill(question)
    page.get_by_role("textbox", name="Options").fill("\n".join(options))
    run_both_stages(page)


@contextmanager
def visit(browser, url, query="", expected=(), **options):
    page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}, **options})
    page.set_default_timeout(PATIENCE)
    errors, elsewhere = [], []
    page.on("pageerror", lambda error: errors.append(error))
    outside = re.compile(f"^(?!{re.escape(url)})http")
    page.route(outside, lambda route: elsewhere.append(route.request.url) or route.abort())
    page.goto(url + query)
    expect(page.locator(".explorer-map .point").first).to_be_visible()
    yield page
    page.close()
    unexpected = [trouble for trouble in map(str, errors + elsewhere) if not trouble.startswith(expected)]
    assert not unexpected, unexpected


def squeezed(page):
    """Texts that have been pressed into a column of single letters. A plot's upright axis title is none."""
    return page.evaluate("""() => [...document.querySelectorAll(".lab :not(svg *)")]
        .flatMap(part => [...part.childNodes])
        .filter(node => node.nodeType === Node.TEXT_NODE).filter(node => {
            const range = new Range();
            range.selectNode(node);
            const box = range.getBoundingClientRect();
            return box.width < 40 && box.height > 80;
        }).map(node => node.data)""")


def paste(page, text):
    box = page.get_by_role("textbox", name=re.compile("^Questions"))
    if not box.is_visible():
        page.get_by_role("button", name="Or paste questions").click()
    box.fill(text)
    page.get_by_role("button", name="Use these questions").click()


def use_sums(page, server):
    paste(page, "question\tanswer\n" + "".join(f"{question.text}\t{question.gold}\n" for question in sums()))
    expect(page.locator("#summary")).to_contain_text("12 questions")
    apply_model(page, "m", server.url)
    expect(page.locator("#model-status")).to_contain_text("now come from m")


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def only_methods(page, *titles):
    boxes = page.get_by_test_id("checkbox-group").filter(visible=True)
    expect(boxes.get_by_label(titles[0], exact=True)).to_be_visible()
    for label in boxes.locator("label").all():
        label.get_by_role("checkbox").set_checked(label.inner_text().strip() in titles)


def download(page, button, folder):
    if not page.get_by_role("button", name=button, exact=True).is_visible():
        page.locator("#work-panel > button").click()
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path
