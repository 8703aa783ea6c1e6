"""What a user does on the page, step by step. The browser tests and bench/ share it."""

import re
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from helpers import sums_csv
from playwright.sync_api import expect

PATIENCE = 120_000  # a lab that has just started is still importing its libraries
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first
_AN_HOUR = 3_600_000


def settle(page):
    """Until the lab has all that was done, and the page shows it."""
    expect(page.locator("#lab")).to_have_attribute("aria-busy", "false")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()
    settle(getattr(place, "page", place))


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def unfold(place, title):
    summary = place.locator("summary", has_text=re.compile(rf"^\s*{title}")).filter(visible=True)
    if not summary.evaluate("summary => summary.parentElement.open"):
        summary.click()


def choose(page, label, option):
    page.get_by_label(label, exact=True).select_option(label=option)
    settle(page)


def upload(page, button, path):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button).click()
    chooser.value.set_files(path)
    settle(page)


def upload_questions(page, path):
    upload(page, "Upload questions", path)


def set_k(page, k):
    page.get_by_label("Clusters (k)").fill(str(k))
    page.keyboard.press("Enter")
    expect(page.locator(".explorer .chip .badge")).to_have_count(k)


def apply_model(page, name, url=None, key="", max_tokens=0):
    unfold(page, "Model")
    if url:
        page.get_by_label("On an OpenAI-compatible server").check()
        page.get_by_label("Server address").fill(url)
        page.get_by_label("Model on the server").fill(name)
        page.get_by_label("API key").fill(key)
    else:
        page.get_by_label("Model", exact=True).fill(name)
    page.get_by_label("Token limit for a reply").fill(str(max_tokens))
    press(page, "Apply")


def use_model(page, name, url=None, **options):
    apply_model(page, name, url, **options)
    expect(page.locator("#model-status")).to_contain_text(f"now come from {name.rpartition('/')[2]}")
    page.locator("#model-panel summary").click()


def until_done(page, place):
    """Gives the place's closing notice."""
    status = page.locator(f"#{place}-status")
    expect(status.locator(".busy")).to_have_count(0, timeout=_AN_HOUR)
    return status


def build_demos(page):
    press(page, "Build demonstrations")
    expect(until_done(page, "demos")).to_contain_text("Done", timeout=1)


def open_methods(page):
    unfold(page, "Choose methods")


def run_comparison(page):
    open_methods(page)
    press(page, "Run comparison")


def compare_many(page, count):
    open_methods(page)
    page.get_by_label("How many questions", exact=True).fill(str(count))
    press(page, "Run comparison")
    expect(until_done(page, "many")).to_contain_text("Done", timeout=1)


def ask(page, question, expected=""):
    page.get_by_label("Your question").fill(question)
    page.get_by_label("Its answer (optional)").fill(expected)
    press(page, "Ask")
    expect(until_done(page, "one")).to_be_hidden(timeout=1)


def edit_card(card, rationale):
    unfold(card, "Edit")
    card.get_by_label("Rationale").fill(rationale)
    press(card, "Save")


def choose_engines(page, first, second=""):
    for label, engine in (("Answered by", first), ("Beside it", second)):
        page.locator("#picture-question").get_by_label(label, exact=True).select_option(engine)
        settle(page)


def open_the_papers_models(page):
    open_tab(page, "Multimodal")
    choose(page, "Or pick an example", "Magnets, north to north")
    choose_engines(page, "fusion", "text-only")


def run_both_stages(page):
    press(page, "Run both stages")
    until_done(page, "image")
    expect(page.locator("#picture-answers .columns > article:last-child > .verdict")).to_be_visible(timeout=1)


def ask_about_image(page, path, question, options):
    upload(page, "Upload an image", path)
    page.get_by_label("Question about the image").fill(question)
    page.get_by_label("Options", exact=True).fill("\n".join(options))
    run_both_stages(page)


def take_lesson(page, name, prediction):
    page.locator("#ways").get_by_role("button", name="Lessons").click()
    page.locator(f"#lesson-list .entry[data-lesson={name}]").click()
    press(page, prediction)


def open_class(page):
    page.locator("#ways").get_by_role("button", name="Hand in", exact=True).click()
    settle(page)


def hand_in(page):
    page.locator("#classroom").get_by_role("button", name="Hand in", exact=True).click()
    settle(page)


def sign_in(page, password):
    open_class(page)
    unfold(page, "I am the lecturer")
    page.get_by_label("Lecturer's password").fill(password)
    press(page, "Sign in")


def log_in(page, password):
    page.get_by_label("username").fill("anyone")
    page.get_by_label("password").fill(password)
    page.get_by_role("button", name="Login").click()
    settle(page)


@contextmanager
def visit(browser, url, query="", expected=(), password=None, **options):
    page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}, **options})
    page.set_default_timeout(PATIENCE)
    errors, elsewhere = [], []
    page.on("pageerror", lambda error: errors.append(error))
    outside = re.compile(f"^(?!{re.escape(url)})http")
    page.route(outside, lambda route: elsewhere.append(route.request.url) or route.abort())
    try:
        page.goto(url + query)
        log_in(page, password) if password else settle(page)
        yield page
    finally:
        page.close()
    unexpected = [trouble for trouble in map(str, errors + elsewhere) if not trouble.startswith(expected)]
    assert not unexpected, unexpected


def squeezed(page):
    """Texts that have been pressed into a column of single letters. A plot's upright axis title is none."""
    return page.evaluate("""() => [...document.querySelectorAll("#lab :not(svg *)")]
        .flatMap(part => [...part.childNodes])
        .filter(node => node.nodeType === Node.TEXT_NODE).filter(node => {
            const range = new Range();
            range.selectNode(node);
            const box = range.getBoundingClientRect();
            return box.width < 40 && box.height > 80;
        }).map(node => node.data)""")


def barriers(page):
    """What axe-core finds serious or critical."""
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    return [(each["id"], each["nodes"][0]["html"][:200]) for each in found if each["impact"] in ("serious", "critical")]


def paste(page, text):
    unfold(page, "Or paste questions")
    page.get_by_role("textbox", name="Questions", exact=True).fill(text)
    press(page, "Use these questions")
    until_done(page, "questions")


def use_sums(page, server, count=12):
    paste(page, sums_csv(count).replace(",", "\t"))
    use_model(page, "m", server.url)


def only_methods(page, *titles):
    open_methods(page)
    unfold(page, "More methods")
    for box in page.locator("#variants [name^='method:']:checked").element_handles():
        box.uncheck()
    for title in titles:
        page.locator("#variants").get_by_label(title, exact=True).check()
    settle(page)


def download(page, button, folder):
    if not page.get_by_role("button", name=button, exact=True).is_visible():
        unfold(page, "Your work")
    with page.expect_download() as started:
        press(page, button)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path
