import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from cot_core import InputError
from cot_core.questions.images import open_image


def circle(colour):
    image = Image.new("RGBA", (300, 300))
    ImageDraw.Draw(image).ellipse((50, 50, 250, 250), fill=colour)
    return image


def test_a_transparent_diagram_lies_on_white(tmp_path):
    for name, image in (
        ("a.png", circle("black")),
        ("a.gif", circle("black")),
        ("b.png", circle("black").convert("LA")),
    ):
        image.save(tmp_path / name)
        opened = open_image(tmp_path / name)
        assert (opened.getpixel((0, 0)), opened.getpixel((150, 150))) == ((255, 255, 255), (0, 0, 0))


@pytest.mark.parametrize("name", ["photo.jpg", "photo.heic", "photo.webp"])
def test_a_phone_photo_stands_upright(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (200, 100), "red").save(tmp_path / name, exif=exif.tobytes())
    assert open_image(tmp_path / name).size == (100, 200)


def test_unusual_pixels_keep_their_colour(tmp_path):
    Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    Image.new("CMYK", (8, 8), (0, 255, 255, 0)).save(tmp_path / "print.jpg", exif=b"Exif\0\0broken")
    assert open_image(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)
    assert open_image(tmp_path / "print.jpg").getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=3)


def test_bad_images_name_their_cause(tmp_path):
    circle("red").save(whole := io.BytesIO(), "PNG")
    (tmp_path / "cut.png").write_bytes(whole.getvalue()[:300])
    (tmp_path / "words.png").write_text("hello")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    causes = {"cut.png": "damaged", "words.png": "not a picture", "huge.png": "50 megapixels", "no.png": "Cannot open"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            open_image(tmp_path / name)
