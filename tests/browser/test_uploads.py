"""Uploading a folder, and several files at once."""

from PIL import Image
from playwright.sync_api import expect
from walk import barriers, until_done, upload


def choose(page, button, files):
    upload(page, button, files)
    until_done(page, "questions")


def test_a_sheet_comes_with_its_pictures(page, tmp_path):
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
    assert not barriers(page)
