"""Sets of questions with pictures, in the layouts that people and data sets use."""

import base64
import io
import json
import stat
import zipfile
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import SHARED
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from cot_core import InputError, read_questions
from cot_core.questions import picture_loading
from cot_core.questions.build import build_set
from cot_core.questions.files import read_upload
from cot_core.questions.images import decoded, read_image, stored_form
from cot_core.questions.scienceqa import Folder
from cot_core.store.soundness import _is_image

COLOURS = {"red": (255, 0, 0), "blue": (0, 0, 255), "lime": (0, 255, 0)}
CASES = SHARED / "cases/pictures"
SHEET = "picture,question,answer\nred.png,Which colour?,red\n,Which is the sky's?,blue\nlime.png,And this?,lime"
SEEN = [["red"], [], ["lime"]]


def saved(image, kind="PNG", **options):
    image.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def png(colour):
    return saved(Image.new("RGB", (40, 30), colour))


def b64(colour):
    return base64.b64encode(png(colour)).decode()


PICTURES = {f"{name}.png": png(name) for name in COLOURS}


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def uploaded(files, **options):
    return build_set(read_upload("set.zip", zipped(files), **options))


def seen(questions):
    def name(image):
        pixel = np.array(decoded(image.data).getpixel((0, 0)))
        return min(COLOURS, key=lambda each: abs(pixel - COLOURS[each]).sum()) + image.option

    return [list(map(name, question.images)) for question in getattr(questions, "questions", questions)]


def grey(data):
    return np.asarray(decoded(data).convert("L")).astype(int)


@pytest.mark.skipif(not CASES.is_dir(), reason="the shared sets of pictures are not here")
def test_the_shared_sets():
    for name, expected in json.loads((CASES / "expected.json").read_text("utf-8")).items():
        found = read_questions(CASES / name)
        first, sent = found.questions[0], expected.get("sent", {})
        facts = {"text": first.text, "choices": list(first.choices), "gold": first.gold, "images": len(first.images)}
        assert (name, len(found), facts) == (name, expected["n"], expected["first"])
        assert np.ptp(pixels := grey(first.images[0].data)) >= sent.get("min_grey_range", 1)
        assert min(pixels.shape) >= sent.get("min_short_side", 1)


def test_a_folder_its_sheet_and_its_zip_are_one_set(tmp_path):
    files = {"q.csv": SHEET, "README.md": "Week 3", **{f"pictures/{name}": data for name, data in PICTURES.items()}}
    written(tmp_path / "set", files)
    (tmp_path / "set.zip").write_bytes(zipped({f"set/{n}": c for n, c in files.items()} | {"__MACOSX/._q.csv": "x"}))
    folder, *others = (read_questions(tmp_path / name) for name in ("set", "set/q.csv", "set.zip"))
    assert (seen(folder), folder.warnings, folder.questions[0].images[0].data) == (SEEN, (), png("red"))
    assert [other.questions for other in others] == [folder.questions] * 2


def rows(*pictures, **more):
    return json.dumps([{"question": "Which?", "answer": "red", "image": each, **more} for each in pictures])


def chat(*parts):
    return json.dumps([{"messages": [{"role": "user", "content": [*parts, {"type": "text", "text": "Which?"}]}]}])


LAYOUTS = {
    "capitals and semicolons": ({"q.csv": SHEET.upper().replace(",", ";").encode("utf-16")}, SEEN),
    "no endings": ({"q.csv": SHEET.replace(".png", "")}, SEEN),
    "another computer's paths": ({"q.csv": SHEET.replace("\nred", "\nC:\\Users\\me\\red")}, SEEN),
    "no usual name": ({"q.csv": SHEET.replace("picture", "Abbildung")}, SEEN),
    "two in a cell": ({"q.csv": "images,question\nred.png; blue.png,Which?"}, [["red", "blue"]]),
    "a printed list": ({"q.csv": "images,question\n\"['red.png', 'blue.png']\",Which?"}, [["red", "blue"]]),
    "named twice": ({"q.json": rows("a/red.png", image_id="red", image_url="https://x.org/1.png")}, [["red"]]),
    "a solution's picture": ({"q.json": rows("red.png", solution_image="blue.png")}, [["red"]]),
    "COCO's numbers": ({"q.json": rows(42), "COCO_val2014_000042.jpg": png("blue")}, [["blue"]]),
    "named after the id": ({"q.csv": "id,question\n7,Which?", "7.png": png("lime")}, [["lime"]]),
    "in the text": ({"q.txt": "1. Which? ![](red.png)\n2. Why?"}, [["red"], []]),
    "several on one": ({"q.json": '[{"image": "red.png", "qas": [{"q": "Why?"}, {"q": "How?"}]}]'}, [["red"]] * 2),
    "an address as data": ({"q.json": rows(f"data:image/png;base64,{b64('blue')}").replace("/", "\\/")}, [["blue"]]),
    "base 64 in lines": ({"q.json": rows(base64.encodebytes(png("lime")).decode())}, [["lime"]]),
    "another row's": ({"q.tsv": f"index\tquestion\timage\n5\tWhy?\t{b64('red')}\n6\tHow?\t5"}, [["red"]] * 2),
    "a chat": ({"q.json": chat({"type": "image_url", "image_url": {"url": "blue.png"}})}, [["blue"]]),
    "options": ({"q.csv": "question,A,B,answer\nWhich?,red.png,blue.png,blue.png"}, [["redA", "blueB"]]),
    "options' columns": ({"q.csv": "question,A image,B image,answer\nWhich?,red.png,blue.png,B"}, [["redA", "blueB"]]),
    "MMMU": ({"q.json": rows(["red.png", "blue.png"], options=["<image 2>", "<image 1>"])}, [["blueA", "redB"]]),
    "own split": ({"test/m.json": rows("1.png"), "test/1.png": png("red"), "train/1.png": png("blue")}, [["red"]]),
    "two parts": ({"test_a.json": rows("red.png"), "test_b.json": rows("blue.png")}, [["red"], ["blue"]]),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    files, expected = LAYOUTS[layout]
    found = uploaded(PICTURES | files)
    assert seen(found) == expected
    assert not [question for question in found.questions if ".png" in question.wording.lower()]
    assert not layout.startswith("options") or found.questions[0].gold == "B"


def test_a_hint_is_apart_only_beside_pictures():
    sheet = "picture,caption,context,question\n{},A field.,Look closely.,Which colour?"
    [shown], [plain] = (uploaded({"q.csv": sheet.format(name)} | PICTURES).questions for name in ("red.png", ""))
    assert (shown.text, shown.context, shown.images[0].caption) == ("Which colour?", "Look closely.", "A field.")
    assert (plain.text, plain.context) == ("Look closely. Which colour?", "")


def test_splits_shards_and_a_limit(tmp_path):
    shards = {"train-00000-of-00001": ["lime"], "test-00000-of-00002": ["red"], "test-00001-of-00002": ["blue", None]}
    for name, colours in shards.items():
        images = [{"bytes": png(colour) if colour else b"broken", "path": None} for colour in colours]
        pq.write_table(
            pa.table({"question": ["Which?"] * len(colours), "visual": images}), tmp_path / f"{name}.parquet"
        )
    assert seen(read_questions(tmp_path, limit=2)) == [["red"], ["blue"]]
    assert seen(read_questions(tmp_path, split="train")) == [["lime"]]
    assert seen(uploaded({file.name: file.read_bytes() for file in tmp_path.iterdir()}, for_pool=True)) == [["lime"]]
    with pytest.raises(InputError, match=r"row 2.*not a picture"):
        read_questions(tmp_path)
    with pytest.raises(InputError, match="Its splits are: test, train"):
        read_questions(tmp_path, split="val")


def test_the_pages_of_a_pdf():
    first, second = (Image.new("RGB", (90, 60), colour) for colour in ("red", "blue"))
    pdf = saved(first, "PDF", save_all=True, append_images=[second])
    files = {"a.pdf": pdf, "q.csv": "picture,page,question\na.pdf,,Both?\na.pdf#page=2,,Last?\na.pdf,1,First?"}
    assert seen(uploaded(files)) == [["red", "blue"], ["blue"], ["red"]]
    with pytest.raises(InputError, match="no page 3"):
        uploaded(files | {"q.csv": "picture,question\na.pdf#page=3,Which?"})


def test_scienceqas_layout(tmp_path):
    problem = {"question": "Which?", "choices": ["yes", "no"], "answer": 1, "hint": "Look.", "solution": "So."}
    problems = {"1": problem | {"image": "image.png", "grade": "grade4", "subject": "Art"}, "2": problem}
    files = {"problems.json": json.dumps(problems), "captions.json": '{"1": "A field."}'}
    files |= {f"train/1/{name}.png": png(c) for name, c in zip(("image", "choice_0", "choice_1"), COLOURS, strict=True)}
    folder = Folder(written(tmp_path, files))
    first, _ = questions = folder.questions("train")
    assert seen(questions) == [["red", "blueA", "limeB"], []]
    assert (first.gold, first.context, first.rationale, first.images[0].caption) == ("B", "Look.", "So.", "A field.")
    assert (folder.question("1", "train"), folder.grade_of("1"), folder.subject_of("1")) == (first, 4, "art")
    assert list(uploaded({f"a/{name}": content for name, content in files.items()}).questions) == questions


def test_no_name_leads_out_of_the_set(tmp_path):
    secret = written(tmp_path, {"secret.png": png("blue")}) / "secret.png"
    folder, link = written(tmp_path / "set", PICTURES), zipfile.ZipInfo("link.png")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with suppress(OSError):  # Windows may allow no links
        (folder / "link.png").symlink_to(secret)
        (folder / "up").symlink_to(tmp_path, target_is_directory=True)
    for name in ("../secret.png", str(secret), "link.png", "up/secret.png", secret.as_uri()):
        sheet = f"picture,question\nred.png,Which?\n{name},And this?"
        with pytest.raises(InputError, match="row 3"):
            read_questions(written(folder, {"q.csv": sheet}))
        with pytest.raises(InputError, match="row 3"):
            uploaded({"q.csv": sheet, link: str(secret), "../secret.png": png("blue")} | PICTURES)
        alone = build_set(read_upload("q.csv", sheet.encode()))
        assert (alone.has_images, "have no pictures" in alone.warnings[0]) == (False, True)
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><image href="{secret}"/></svg>'
    with pytest.raises(InputError, match="refers to another file"):
        stored_form("a.svg", svg.encode())


BAD = {
    "has no sheet": {},
    "2 sheets of questions: a.csv, b.csv": {"a.csv": SHEET, "b.csv": SHEET},
    "row 2.*any of 2": {"q.csv": SHEET.replace(".png", ""), "red.jpg": png("red")},
    "row 4.*lime.png is damaged": {"q.csv": SHEET, "lime.png": png("lime")[:60]},
    "row 2.*“gone.png” is not in": {"q.csv": "image 1,image 2,question\nred.png,gone.png,Which?"},
    "row 2.*“cats/1.png” is not in": {"q.csv": "image,question\ncats/1.png,Why?", "cats/2.png": "", "dogs/1.png": ""},
    "row 2.*fetches none": {"q.json": rows("red.png", "https://example.org/a.png")},
    "may have 30 pictures": {"q.json": rows(["red.png"] * 31)},
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_set_names_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        uploaded(PICTURES | BAD[cause])


def test_a_set_past_a_limit_is_refused_before_a_picture_is_decoded(monkeypatch):
    monkeypatch.setattr(picture_loading, "stored_form", lambda *_: pytest.fail("decoded"))
    large = saved(Image.new("1", (7000, 7000)))
    files = {f"{n}.png": large for n in range(103)} | {"q.json": rows(*(f"{n}.png" for n in range(103)))}
    with pytest.raises(InputError, match="5,000 megapixels"):
        uploaded(files)
    with pytest.raises(InputError, match="103 pictures, and the limit is 100"):
        build_set(read_upload("set.zip", zipped(files)), most_pictures=100)


@pytest.mark.parametrize(
    ("ground", "shape", "kind"),
    [(100, 4000, np.uint16), (0, 1, np.float32), (-1000, 400, np.int32), (np.nan, 1, np.float32), (3, 200, np.float32)],
)
def test_a_scan_shows_its_shape(ground, shape, kind):
    values = np.full((50, 50), ground, kind)
    values[20:30, 20:30], values[0, 0] = shape, 65535 if kind is np.uint16 else shape
    pixels = grey(stored_form("scan.tif", saved(Image.fromarray(values), "TIFF")))
    assert pixels[25, 25] - pixels[10, 10] > 200


@pytest.mark.parametrize("inks", [["white"], ["black"], ["white", "black"], ["white", "red"]])
def test_every_ink_shows_on_transparency(inks):
    image = Image.new("RGBA", (60, 60))
    for at, ink in enumerate(inks):
        ImageDraw.Draw(image).line([(0, 10 + 20 * at), (60, 10 + 20 * at)], ink, 3)
    pixels = grey(read_image(image).data)
    assert min(abs(pixels[10 + 20 * at, 30] - pixels[55, 30]) for at in range(len(inks))) > 40


def test_a_photo_is_upright_and_loses_its_metadata_and_a_bare_one_stays_as_it_is():
    photo, exif = Image.new("RGB", (200, 100), "red"), Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "A Teacher"
    stored = stored_form("a.jpg", saved(photo, "JPEG", exif=exif, comment="A Teacher"))
    assert (decoded(stored).size, b"A Teacher" in stored) == ((100, 200), False)
    assert stored_form("a.jpg", bare := saved(photo, "JPEG")) == bare


def test_a_long_screenshot_stays_legible_and_can_be_saved():
    long = saved(Image.new("L", (600, 9000)))
    stored = stored_form("a.png", long)
    assert (decoded(stored).width > 350, _is_image(stored), _is_image(long)) == (True, True, False)


CELLS = [
    "",
    "red.png",
    "/",
    "..",
    "A",
    "Why?",
    "1",
    '"',
    "![](red.png)",
    "[",
    "a.pdf#page=0",
    "\0.png",
    b64("red")[:61],
]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=4), st.integers(0, 900), st.booleans())
def test_any_sheet_and_any_damage_is_read_or_refused(cells, at, is_damaged):
    sheet = "\n".join(map(",".join, [["picture", "question", "A", "B", "answer"], *cells]))
    data = bytearray(zipped({"q.csv": sheet} | PICTURES))
    data[at % len(data)] ^= 255 * is_damaged
    with suppress(InputError):
        found = build_set(read_upload("set.zip", bytes(data)))
        assert all(_is_image(image.data) for question in found.questions for image in question.images)
