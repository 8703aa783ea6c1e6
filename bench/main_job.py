"""Time the lab's main job in a real browser, with the default model and an empty cache.

python bench/main_job.py [FOLDER_FOR_SCREENSHOTS]
"""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labs import ROOT, browser_tab, new_lab, walk
from playwright.sync_api import Page, expect
from workload import multiarith


@contextmanager
def timed(step: str, page: Page | None = None) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"| {step} | {time.perf_counter() - started:.1f} s |", flush=True)
    if page and sys.argv[1:]:
        page.screenshot(path=Path(sys.argv[1], re.sub(r"\W+", "-", step) + ".png"), full_page=True)


def main_job(page: Page) -> None:
    walk.set_k(page, 8)  # the paper's; the page starts with 4
    walk.upload_questions(page, multiarith())
    expect(page.locator(".explorer-map .trace").first.locator(".point")).to_have_count(600)
    expect(page.locator(".explorer-caption")).to_contain_text(re.compile("^UMAP"))
    walk.open_tab(page, "Demos")
    with timed("Load the model and build 8 demonstrations", page):
        walk.build_demos(page)
    walk.open_tab(page, "Compare")
    walk.only_methods(page, "Retrieval-Q-CoT", "Random-Q-CoT", "Auto-CoT")
    with timed("The three methods on one new question", page):
        walk.ask(page, "A club has 31 members. 7 leave, and the rest form teams of 4. How many teams?")
    with timed("The three methods on 3 questions", page):
        walk.compare_many(page, 3)
    with timed("The same comparison again"):
        walk.compare_many(page, 3)
    walk.open_the_papers_models(page)
    with timed("Load the fusion model, and run it with the picture and without", page):
        walk.run_both_stages(page)
    walk.choose_engines(page, "vlm")
    for step, shape in (("Load the vlm engine and run both stages", "shapes"), ("Another picture", "bar_chart")):
        with timed(step, page):
            walk.ask_about_image(page, ROOT / f"assets/images/{shape}.png", "Which colour is first?", ["blue", "red"])
    print(page.locator("#sides").inner_text(), flush=True)


if __name__ == "__main__":
    with browser_tab() as tab:
        launched = time.perf_counter()
        with new_lab() as lab:
            print(f"| Start, until the page answers | {time.perf_counter() - launched:.1f} s |", flush=True)
            tab.goto(lab.url)
            main_job(tab)
            print(lab.memory)
