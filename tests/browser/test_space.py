"""The staged Space on ZeroGPU, behind a proxy that ends TLS: at its own address, and in a frame of another site."""

import io
import os
import re
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import psutil
import pytest
from helpers import ROOT, SMALLEST, free_port, serving, sums_csv
from playwright.sync_api import expect
from walk import (
    BROWSERS,
    PATIENCE,
    compare_many,
    download,
    hand_in,
    log_in,
    only_methods,
    open_class,
    open_tab,
    press,
    sign_in,
    unfold,
    until_done,
    upload_questions,
)

from browser.hub import Proxy, Scheduler
from cot_core import open_experiment
from cot_core.clustering.embedding import ENCODERS
from cot_core.models import hub
from cot_ui.cli.deploying import stage

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux" or not shutil.which("openssl"), reason="it needs Linux and openssl"),
]


class Framed:
    """A frame, with what only its page has, so that the steps of walk.py work in it."""

    def __init__(self, page, frame):
        self.locator, self.get_by_role, self.get_by_label = frame.locator, frame.get_by_role, frame.get_by_label
        self.expect_download, self.expect_file_chooser = page.expect_download, page.expect_file_chooser


@pytest.fixture
def space(home, tmp_path):
    stage(folder := tmp_path / "space", zero_gpu=True, course=ROOT / "tests/stored/format-1.cotcourse")
    for name in (SMALLEST, ENCODERS["english"]):
        hub.fetch(name, print)
    url = f"http://127.0.0.1:{(port := free_port())}/"
    command = [sys.executable, Path(__file__).with_name("hub.py"), "--max-tokens", "24"]
    with Scheduler() as scheduler, Proxy(url, tmp_path) as proxy:
        variables = {
            "PYTHONPATH": str(folder),
            "HOME": str(tmp_path),  # `spaces` deletes weights from the user's cache once it has packed them
            "HF_HUB_OFFLINE": "1",
            "SYSTEM": "spaces",
            "SPACE_ID": "me/lab",
            "SPACES_ZERO_GPU": "1",
            "SPACES_ZERO_DEVICE_API_URL": scheduler.url,
            "GRADIO_SERVER_NAME": "127.0.0.1",
            "GRADIO_SERVER_PORT": str(port),
            "COT_LAB_MODEL": SMALLEST,
            "COT_LAB_PASSWORD": "sesame",
            "COT_LAB_LECTURER_PASSWORD": "only-mine",
        }
        with serving(command, url, home / "log", cwd=folder, env=os.environ | variables) as process:
            try:
                yield proxy, scheduler, port
            finally:
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
    assert not re.search(r'File "[^"]*/(cot_core|cot_ui|spaces)/', log := (home / "log").read_text()), log


@pytest.fixture
def visit(browser):
    """In a browser that finds the two test names on loopback, and no other name anywhere."""
    installed = next(filter(None, map(shutil.which, BROWSERS)), None)
    rules = ["--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server", "--disable-gpu"]
    own = browser.browser_type.launch(executable_path=installed, args=rules)

    @contextmanager
    def visit(url):
        page, insecure = own.new_page(ignore_https_errors=True, viewport={"width": 1400, "height": 1000}), []
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: request.url.startswith("http:") and insecure.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        yield Framed(page, page.frames[-1])
        assert not insecure

    yield visit
    own.close()


def test_a_class_logs_in_uploads_runs_downloads_and_hands_in(space, visit, tmp_path):
    proxy, scheduler, port = space
    (questions := tmp_path / "sums.csv").write_text(sums_csv(3))
    with visit(proxy.space_url) as lecturer, visit(proxy.hub_url) as student:
        for each in (lecturer, student):
            log_in(each, "sesame")
        press(student, "Use my questions")
        upload_questions(student, questions)
        until_done(student, "questions")
        open_tab(student, "Compare")
        only_methods(student, "Zero-Shot-CoT")
        compare_many(student, 3)
        expect(student.locator("#results")).to_contain_text("live · SmolLM2-135M")
        assert scheduler.given("/schedule", "token") == {"the-visitors-token"}
        (worker,) = scheduler.given("/allow", "pid")
        assert not [each for each in psutil.Process(int(worker)).net_connections() if each.laddr.port == port]
        assert open_experiment(download(student, "Save experiment", tmp_path)).run.counts == (3, 0, 3)

        sign_in(lecturer, "only-mine")
        expect(lecturer.locator(".invitation a")).to_have_text(proxy.space_url)
        lecturer.get_by_role("button", name="Ask the class").first.click()
        press(student, "Go to it")
        press(student, "Neither")
        expect(lecturer.locator(".count")).to_contain_text("1 prediction")
        press(lecturer, "Reveal")
        expect(student.locator("#outcome")).to_contain_text("You predicted right")
        open_class(student)
        student.get_by_label("Your name").fill("Seat 4")
        hand_in(student)
        expect(student.locator(".receipts")).to_contain_text("Seat 4")
        press(lecturer, "Your class")
        book = openpyxl.load_workbook(io.BytesIO(download(lecturer, "Download the workbook", tmp_path).read_bytes()))
        assert [(row[1], row[7], row[9]) for row in list(book["Runs"].values)[1:]] == [("Seat 4", 3, "finished")]

        unfold(student, "Your work")
        student.get_by_role("button", name="Log out").click()
        log_in(student, "sesame")
        open_class(student)
        expect(student.get_by_label("Your name")).to_have_value("anyone")
        expect(student.locator(".receipts")).to_have_count(0)
