"""The map in a real browser: a first upload 20 s after the start, and 6,000 questions against 600.

python bench/maps.py
"""

import re
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from labs import browser_tab, new_lab, walk
from playwright.sync_api import Page, expect
from workload import multiarith

import cot_core

_FRAMES = """() => { window.frames_ = []; let last = performance.now();
    const tick = (now) => { frames_.push(now - last); last = now; requestAnimationFrame(tick); };
    requestAnimationFrame(tick); }"""


def upload(page: Page, folder: Path, copies: int, name: str) -> tuple[float, float]:
    """Seconds to the first map and to UMAP's. Each copy of MultiArith has other numbers, so that none repeats."""
    questions = cot_core.read_questions(multiarith()).questions
    offsets = range(len(name) * 10, len(name) * 10 + copies)
    lines = [re.sub(r"\d+", lambda n, by=by: str(int(n[0]) + by), q.text) for by in offsets for q in questions]  # type: ignore[misc]
    (folder / name).write_text("\n".join(lines))
    started = time.perf_counter()
    walk.upload_questions(page, folder / name)
    expect(page.locator(".explorer-count")).to_contain_text(re.compile(f"^{len(lines):,};"))
    expect(page.locator("#summary")).to_contain_text(name)
    first = time.perf_counter() - started
    while not page.locator(".explorer-caption").inner_text().startswith("UMAP"):
        page.wait_for_timeout(100)
    return first, time.perf_counter() - started


def change_k(page: Page, k: int) -> float:
    started = time.perf_counter()
    page.get_by_label("Clusters (k)").fill(str(k))
    page.keyboard.press("Enter")
    page.wait_for_function("k => document.querySelectorAll('.explorer-legend .chip').length === k", arg=k)
    return time.perf_counter() - started


def frame_times(page: Page) -> str:
    box = page.locator(".explorer-map").bounding_box()
    assert box
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.evaluate(_FRAMES)
    page.mouse.move(box["x"] + box["width"] - 20, box["y"] + box["height"] - 20, steps=120)
    frames = sorted(page.evaluate("frames_"))
    return f"median {statistics.median(frames):.0f} ms, 95th percentile {frames[len(frames) * 95 // 100]:.0f} ms"


if __name__ == "__main__":
    with browser_tab() as tab, ExitStack() as stack:
        started = time.perf_counter()
        lab = stack.enter_context(new_lab())
        tab.goto(lab.url)
        time.sleep(max(0, started + 20 - time.perf_counter()))
        print("First upload of 600: first map {:.1f} s, UMAP {:.1f} s".format(*upload(tab, lab.home, 1, "a.txt")))
        small = upload(tab, lab.home, 1, "bb.txt")
        print("Changing k:", ", ".join(f"{change_k(tab, k):.2f} s" for k in (5, 12, 8)))
        large = upload(tab, lab.home, 10, "ccc.txt")
        for step, few, many in zip(("First map", "UMAP"), small, large, strict=True):
            print(f"{step}: {few:.1f} s for 600, {many:.1f} s for 6,000: {many / few:.1f} times")
        print(f"With 6,000: changing k {change_k(tab, 6):.1f} s; frames under a moving pointer: {frame_times(tab)}")
