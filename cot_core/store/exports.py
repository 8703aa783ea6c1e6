"""A comparison for other tools: as CSV, as a workbook, and as Python that repeats it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cot_core.answers.grading import Outcome
from cot_core.questions.question import Image
from cot_core.questions.thumbnails import thumbnail
from cot_core.runs.run import Run
from cot_core.runs.scores import Score, score_rows

_HEADER = """id question gold cluster method answer outcome output prompt model origin variant rationales_from overruled
    cut_off marked_by judges_reason run seed accuracy_of_seed sd_over_seeds"""
_PICTURE_SIDE = 240  # pixels
_CELL_LIMIT = 32_767  # Excel's
_CUT = " […cut at Excel's limit; the CSV has it all]"
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
Cell = str | int | float | Outcome | None


class Sheet(NamedTuple):
    """`widths` are by a column's letter. `images` go into the second column, one to a row, below the header."""

    title: str
    rows: Iterable[Sequence[Cell]]
    widths: Mapping[str, int]
    images: Sequence[Image] = ()


def as_csv(*runs: Run) -> bytes:
    return _csv(_answers(runs))


def scores_as_csv(scores: Sequence[Score]) -> bytes:
    rows = score_rows(scores)
    return _csv([list(rows[0]), *(list(row.values()) for row in rows)])


def _csv(rows: Iterable[Sequence[Cell]]) -> bytes:
    """With a byte-order mark, for Excel. An apostrophe keeps a spreadsheet from running a text as a formula."""

    def harmless(cell: Cell) -> Cell:
        is_formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell) and not re.fullmatch(r"-[\d.]+", cell)
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(list(map(harmless, row)) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def as_workbook(*runs: Run) -> bytes:
    """If the questions have pictures, a third sheet shows each beside the tag that stands for it."""
    answers = [answer for run in runs for _, _, answer in run.results]
    shown = (each for answer in answers for each in (answer.question, *(demo.question for demo in answer.demos)))
    images = list({image.tag: image for question in shown for image in question.images}.values())
    pictures = Sheet("Pictures", [["tag", "picture"], *([image.tag] for image in images)], {"A": 36, "B": 40}, images)
    return workbook_of(
        Sheet("Accuracy", _accuracy(runs), {"A": 18, **dict.fromkeys("BHI", 12)}),
        Sheet("Answers", _answers(runs), {"A": 18, **dict.fromkeys("BHI", 60)}),
        *([pictures] if images else []),
    )


def workbook_of(*sheets: Sheet) -> bytes:
    """A text stays a text, whatever it begins with."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.drawing.image import Image as Drawing

    book, data = Workbook(write_only=True), io.BytesIO()
    for title, rows, widths, images in sheets:
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for letter, width in widths.items():
            sheet.column_dimensions[letter].width = width
        for number, image in enumerate(images, 2):
            sheet.row_dimensions[number].height = _PICTURE_SIDE * 0.8  # points, and a little to spare
            sheet.add_image(Drawing(io.BytesIO(thumbnail(image.data, _PICTURE_SIDE, "JPEG"))), f"B{number}")
        for row in rows:
            cells = [WriteOnlyCell(sheet, None if isinstance(value, str) else value) for value in row]
            for cell, value in zip(cells, row, strict=True):
                if isinstance(value, str):
                    text = _NOT_XML.sub("\ufffd", value)
                    cell.value = text if len(text) <= _CELL_LIMIT else text[: _CELL_LIMIT - len(_CUT)] + _CUT
                    cell.data_type = "s"  # or openpyxl takes "=…" for a formula
            sheet.append(cells)
    book.save(data)
    return data.getvalue()


def as_python(runs: Sequence[Run], saved_as: str) -> str:
    """Of one run, or of two side by side."""
    return f"""import os

import cot_core

# Your key goes only to the server that you name in COT_LAB_BASE_URL, whichever ones the experiment names.
server = os.environ.get("COT_LAB_BASE_URL")
keys = {{server: os.environ.get("COT_LAB_API_KEY", "")}} if server else {{}}

experiment = cot_core.open_experiment({saved_as!r})  # save it beside this script
runs = [cot_core.run(experiment.open_run(run_id).spec, keys=keys) for run_id in {[run.id for run in runs]!r}]
comparison = {"cot_core.side_by_side(*runs)" if runs[1:] else "runs[0]"}.comparison
for name in comparison.methods:
    rate = comparison.accuracy(name)
    print(name, rate.value, rate.interval, len(comparison.cut_off(name)), "cut off")
"""


def _accuracy(runs: Sequence[Run]) -> Iterator[list[Cell]]:
    figures = "right", "graded", "accuracy", "95% from", "95% to"
    yield ["method", *figures, "model", "variant", "failed", "cut off", "marked by", "run"]
    for run, variant in ((each, own) for each in runs for own in each.spec.variants):
        rate = run.comparison.accuracy(variant.name)
        lost = len(run.comparison.failed(variant.name)), len(run.comparison.cut_off(variant.name))
        model = next((answer.calls[0].reply.model for answer in run.comparison.answers(variant.name)), None)
        scores = rate.right, rate.total, rate.value, *rate.interval
        yield [variant.method, *scores, model, variant.title, *lost, run.spec.marking.title, run.name]


def _answers(runs: Sequence[Run]) -> Iterator[list[Cell]]:
    yield [*_HEADER.split()]
    for run, row in ((each, own) for each in runs for own in each.comparison.rows):
        asked: list[Cell] = [row.question.id, row.question.wording, row.question.gold, (row.cluster or 0) + 1]
        for name, answer in row.answers.items():
            variant, overruled = run.spec.variant(name), None if answer.overruled is None else "yes"
            said = [answer.answer, answer.outcome, answer.error or answer.output, answer.prompt]
            source = [answer.calls[0].reply.model, " + ".join(answer.origins)]
            flags = [overruled, "yes" if answer.cut_off else None]
            marked = [run.spec.marking.title, answer.judgement.reason if answer.judgement else None]
            seed, score = variant.demonstrations.seed, run.score_of[name]
            spread: list[Cell] = [run.name, seed, score.by_seed.get(seed), score.sd]
            yield [*asked, variant.method, *said, *source, variant.title, run.authors[name], *flags, *marked, *spread]
