"""Uploading a folder, and several files at once."""

from PIL import Image
from playwright.sync_api import expect
from walk import barriers, press, unfold, until_done, upload


def choose(page, button, files):
    upload(page, button, files)
    until_done(page, "questions")


def test_a_sheet_comes_with_its_pictures_and_a_pool_is_corrected(page, tmp_path):
    (pictures := tmp_path / "Week 3" / "Bilder ä").mkdir(parents=True)
    for colour in ("red", "blue"):
        Image.new("RGB", (40, 30), colour).save(pictures / f"{colour}.png")
    sheet, summary = pictures.parent / "colours.csv", page.locator("#summary")
    sheet.write_text("picture,question,answer\nred.png,Which colour?,red\nblue.png,And this?,blue")
    choose(page, "Upload questions", sheet)
    expect(summary).to_contain_text("The questions have no pictures")
    choose(page, "Upload a folder", sheet.parent)
    expect(summary.locator("h2")).to_have_text("Week 3")
    expect(summary.locator(".warning")).to_have_count(0)
    choose(page, "Upload questions", [sheet, pictures / "red.png"])
    expect(page.locator("#questions-status")).to_contain_text("row 3: the picture “blue.png” is not in")
    # A pool's columns are corrected apart from the set's.
    (pool := tmp_path / "pool.csv").write_text("question,Label,Final figure\nHow many is 1 + 1?,7,2\nAnd 2 + 2?,8,4")
    unfold(page, "Demonstrations come")
    choose(page, "Upload a pool", pool)
    expect(summary).to_contain_text("The pool: “Label” was taken for the gold answers, but “Final figure”")
    unfold(page, "Correct the pool's columns")
    page.locator("#pool-roles").get_by_label("Gold answer column").select_option("Final figure")
    press(page.locator("#pool-roles"), "Read it this way")
    expect(summary).not_to_contain_text("was taken for")
    assert not barriers(page)
