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
    build_demos,
    choose,
    choose_engines,
    compare_many,
    only_methods,
    open_tab,
    press,
    set_k,
    squeezed,
    unfold,
    upload_questions,
    use_model,
)

SHAPES = ROOT / "assets/images/shapes.png"


def use_a_server_that_sees(page, server):
    def reply(body):
        sees = isinstance(body["messages"][0]["content"], list)
        return f"I see {ODD}. The answer is B." if sees else "I guess. The answer is A."

    use_model(page, "m", server.url)
    server.script = reply


def test_an_upload_goes_to_the_vision_model_and_the_papers_model_warns(page, server):
    use_a_server_that_sees(page, server)
    open_tab(page, "Multimodal")
    unfold(page, "Use another vision-language model")
    page.get_by_label("It is on the server").check()
    choose_engines(page, "vlm", "fusion")
    ask_about_image(page, SHAPES, "What colour is the circle?", ["blue", "red"])
    expect(page.locator("#picture-answers .output").first).to_contain_text(ODD)
    expect(page.locator("#picture-answers .unfamiliar")).to_contain_text("unlike those")


def test_a_teachers_zip_is_mapped_and_compared_with_its_pictures(page, server, tmp_path):
    colours = ("red", "blue", "green")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        rows = "".join(f"\n{colour}.png;Which?;x;y;B" for colour in colours)
        archive.writestr("quiz.csv", f"picture;question;A;B;answer{rows}")
        for colour in colours:
            Image.new("RGB", (60, 40), colour).save(tmp_path / "one.png")
            archive.write(tmp_path / "one.png", f"{colour}.png")
    use_a_server_that_sees(page, server)
    upload_questions(page, tmp_path / "set.zip")
    expect(page.locator("#detail img")).to_be_visible()
    page.locator(".explorer-map .trace").first.locator(".point").first.hover(force=True)
    expect(page.locator(".explorer-thumbnail")).to_be_visible()
    set_k(page, 2)
    open_tab(page, "Demos")
    build_demos(page)
    expect(page.locator("#demo-cards .question img")).to_have_count(2)
    open_tab(page, "Compare")
    only_methods(page, "Multimodal-CoT", "Auto-CoT")
    page.get_by_label("without the picture").check()
    compare_many(page, 3)
    page.reload()
    expect(page.locator("#results .tally")).to_have_text([re.compile(f"^{n}/3") for n in (3, 3, 0)])
    expect(page.locator("#columns .asked img")).to_be_visible()
    assert (squeezed(page), barriers(page)) == ([], [])
    open_tab(page, "Multimodal")
    press(page, "a recorded run on 100 drawn pictures")
    expect(page.locator("#results")).to_contain_text("Without the picture")


def test_a_teachers_folder_is_not_taken_for_scienceqa(page, tmp_path):
    open_tab(page, "Multimodal")
    unfold(page, "Or browse")
    page.get_by_label("Folder", exact=True).fill(str(tiny.colour_questions(tmp_path)))
    press(page, "Open")
    choose(page, "Split", "train")
    press(page, "Open")
    expect(page.locator("#folder-status")).to_have_text("Question 1 of 8 in train, with the id 0.")
