"""Take the manual's screenshots, from the recorded runs and one live picture.

python docs/images/make.py
"""

import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1] / "bench"))

from labs import browser_tab, new_lab, walk  # noqa: E402
from PIL import Image  # noqa: E402
from playwright.sync_api import Page, expect  # noqa: E402


def save(page: Page, name: str) -> None:
    """With 256 colours, which makes the file a third of the size."""
    walk.settle(page)
    page.mouse.move(0, 0)
    page.screenshot(path=(path := HERE / f"{name}.png"))
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def main(page: Page, url: str) -> None:
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{url}?tab=compare")
    save(page, "compare")
    walk.unfold(page, "Find the best prompt")
    expect(page.locator(".race .trace").first).to_be_attached()
    save(page, "best-prompt")
    walk.open_tab(page, "Questions")
    expect(page.locator(".explorer-map .point").first).to_be_attached()
    save(page, "map")
    walk.open_tab(page, "Experiments")
    expect(page.locator("#finding .heat-map").first).to_be_attached()
    save(page, "table")
    walk.open_tab(page, "Multimodal")
    walk.run_both_stages(page)
    page.evaluate("scrollTo(0, 0)")
    save(page, "picture")
    walk.take_lesson(page, "verified", "It clearly rises")
    save(page, "lesson")


if __name__ == "__main__":
    with browser_tab() as tab, new_lab() as lab:
        main(tab, lab.url)
