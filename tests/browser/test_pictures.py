"""People's own pictures, and runs with and without them, in a real browser."""

import re
import zipfile

import tiny
from helpers import ODD, ROOT
from PIL import Image
from playwright.sync_api import expect
from walk import (
    ask_about_image,
    barriers,
    choose,
    open_tab,
    press,
    squeezed,
    unfold,
    until_done,
    upload,
    use_model,
)

SHAPES = ROOT / "assets/images/shapes.png"


def use_the_servers_eyes(page, server):
    def reply(body):
        sees = isinstance(body["messages"][0]["content"], list)
        return (f"I see {ODD}" if sees else "I guess.") if len(body["messages"]) == 1 else "B" if sees else "A"

    use_model(page, "m", server.url)
    server.script = reply
    open_tab(page, "Multimodal")
    unfold(page, "Engines and models")
    page.get_by_label("It is on the server").check()


def test_an_upload_goes_to_the_vlm_and_the_papers_model_warns(page, server):
    use_the_servers_eyes(page, server)
    choose(page, "Or pick an example", "Magnets, north to north")
    ask_about_image(page, SHAPES, "What colour is the circle?", ["blue", "red"])
    expect(page.locator("#sides article")).to_have_attribute("data-engine", "vlm")
    expect(page.locator("#sides .rationale")).to_contain_text(ODD)
    press(page, "Ask the paper's model")
    until_done(page, "image")
    expect(page.locator("#sides .verdict")).to_have_count(2)
    expect(page.locator("#sides [data-engine=fusion] .unfamiliar")).to_contain_text("unlike those")
    press(page, "Try it on the picture above")
    until_done(page, "picture-run")
    expect(page.locator(".picture-case .verdict")).to_have_text([re.compile(x) for x in ("red", "blue", "blue", "red")])


def test_a_teachers_zip_is_run_and_kept(page, server, tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("quiz.csv", "picture;question;A;B;answer\n1.png;Which?;x;y;B\n2.png;Which?;x;y;B")
        for name, colour in (("1.png", "red"), ("2.png", "blue")):
            Image.new("RGB", (60, 40), colour).save(tmp_path / name)
            archive.write(tmp_path / name, name)
    use_the_servers_eyes(page, server)
    unfold(page, "Try it on a set")
    upload(page, "Upload a .zip of the sheet and pictures", SHAPES)
    expect(page.locator("#picture-run-status")).to_contain_text("one .zip file")
    upload(page, "Upload a .zip of the sheet and pictures", tmp_path / "set.zip")
    expect(page.locator("#picture-run-status")).to_contain_text("Done: 2 questions")
    page.reload()
    expect(page.locator("#picture-results .tally")).to_have_text([re.compile(f"^{n}/2") for n in (2, 0, 0, 2)])
    press(page, "Show the recorded run")
    expect(page.locator(".picture-case")).to_contain_text("The picture mends this answer")
    assert (squeezed(page), barriers(page)) == ([], [])
    asked = page.locator(".picture-case .lead").inner_text()
    press(page, "Try it yourself")
    expect(page.get_by_label("Question about the image")).to_have_value(asked.partition(" Answer Choices")[0])
    open_tab(page, "Compare")
    unfold(page, "Your runs")
    press(page.locator("#runs li", has_text="quiz.csv"), "Open")
    expect(page.locator("#picture-run")).to_contain_text("quiz.csv, by m")


def test_a_teachers_folder_is_not_taken_for_scienceqa(page, tmp_path):
    open_tab(page, "Multimodal")
    unfold(page, "Or browse")
    page.get_by_label("Folder", exact=True).fill(str(tiny.colour_questions(tmp_path)))
    press(page, "Open")
    choose(page, "Split", "train")
    press(page, "Open")
    expect(page.locator("#folder-status")).to_have_text("Question 1 of 8 in train, with the id 0.")
