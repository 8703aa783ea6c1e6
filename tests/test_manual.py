"""The manual's notebook runs, and its links lead somewhere."""

import re

import nbformat
import pytest
from helpers import ROOT
from nbclient import NotebookClient

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "assets/weights/README.md"]


def test_the_notebook_runs(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", 4)
    first, *cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    first.source = first.source.replace("open_model()", f"open_model('m', base_url='{server.url}')")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert all(cell.outputs for cell in cells)
    assert "<table" in cells[2].outputs[-1].data["text/html"]
    assert cells[-1].outputs[-1].text.strip() == "7"


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_link_leads_to_a_file_and_a_heading_that_exist(page):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^#)]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
