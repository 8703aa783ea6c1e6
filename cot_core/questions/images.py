"""Open a picture the way its owner sees it: upright, in RGB, and on a ground that shows it."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageFilter, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from cot_core.errors import InputError
from cot_core.questions import rendering
from cot_core.questions.folders import read_bytes
from cot_core.questions.question import Image

MAX_PIXELS = 50_400_000  # a "50 megapixel" phone camera has a few more
MAX_PICTURE_BYTES = 200_000_000  # as many pixels, uncompressed
KEPT_SIDE = 1536  # a picture is shrunk to the area of this square, so that a long one stays legible
_LONGEST_SIDE = 16_000
_MOST_LOSSLESS_BYTES = 300_000  # a photograph takes ten times that as PNG
_MOST_UNCHANGED_BYTES = 1_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF")
_HARMLESS_METADATA = {"dpi", "aspect", "gamma", "srgb", "chromaticity", "interlace", "icc_profile", "Software"}
_HARMLESS_SEGMENTS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")

register_heif_opener()
warnings.filterwarnings("ignore", category=Pillow.DecompressionBombWarning)  # MAX_PIXELS is lower
warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # about broken EXIF


def read_image(source: str | Path | Pillow.Image) -> Image:
    """From a file, or from pixels."""
    if isinstance(source, Pillow.Image):
        return Image(encoded(as_seen(source)))
    return Image(stored_form(Path(source).name, read_bytes(Path(source), MAX_PICTURE_BYTES)))


def open_image(path: str | Path) -> Pillow.Image:
    with _opened(Path(path).name, read_bytes(Path(path), MAX_PICTURE_BYTES)) as image:
        return as_seen(image)


def pixels_by_page(name: str, data: bytes) -> list[int]:
    """The size of each picture in a file, from its header. Only a PDF has several."""
    if rendering.is_pdf(data) or rendering.is_svg(data):
        return [rendering.SIDE**2] * (rendering.page_count(name, data) if rendering.is_pdf(data) else 1)
    with _opened(name, data) as image:
        return [image.width * image.height]


def stored_form(name: str, data: bytes, page: int = 1) -> bytes:
    """What the model is given: the file itself if that needs no change, and else its pixels as PNG or JPEG."""
    with _opened(name, data, page) as image:
        if len(data) <= _MOST_UNCHANGED_BYTES and _needs_no_change(image, data):
            return data
        is_lossy = image.format in ("JPEG", "MPO", "HEIF", "AVIF") or data[8:16] == b"WEBPVP8 "
        return _as_jpeg(as_seen(image)) if is_lossy else encoded(as_seen(image))


def as_seen(image: Pillow.Image) -> Pillow.Image:
    is_deep_colour = _is_deep_colour(image)
    image.draft(None, kept_size(image.size))  # a large JPEG decodes faster at a fraction of its size
    image.load()
    try:
        image = ImageOps.exif_transpose(image)
    except Exception:  # broken EXIF fails in many ways, and is no reason to refuse the pixels
        image = image.copy()
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to black or white
        values = np.asarray(image, np.float32)
        image = _in_eight_bits(values, white=1 if image.mode == "F" else 65535)
    elif is_deep_colour and np.asarray(image).max() < 64:
        image = _in_eight_bits(np.asarray(image, np.float32), white=255)
    image = _shrunk(image.convert("RGBA" if image.has_transparency_data else "RGB"), KEPT_SIDE)
    if image.mode == "RGBA":
        image = Pillow.alpha_composite(Pillow.new("RGBA", image.size, _ground(image)), image).convert("RGB")
    image.info = {}  # it may say who took the picture, and where
    return image


def encoded(image: Pillow.Image, side: int = KEPT_SIDE) -> bytes:
    """A drawing as PNG, and a photograph as JPEG, with no more pixels than a square of this side."""
    small = _shrunk(image, side)
    small.save(data := io.BytesIO(), "PNG")
    return data.getvalue() if data.tell() <= _MOST_LOSSLESS_BYTES else _as_jpeg(small)


@lru_cache(maxsize=8)
def decoded(image: bytes) -> Pillow.Image:
    return Pillow.open(io.BytesIO(image)).convert("RGB")


def kept_size(size: tuple[int, int], side: int = KEPT_SIDE) -> tuple[int, int]:
    width, height = size
    scale = min(1, side / math.sqrt(width * height), _LONGEST_SIDE / max(size))
    return max(1, int(width * scale)), max(1, int(height * scale))


@contextmanager
def _opened(name: str, data: bytes, page: int = 1) -> Iterator[Pillow.Image]:
    """Pillow decodes late, so this also turns the errors of its caller's block into messages."""
    too_large = f"{name} has more than {MAX_PIXELS // 10**6} megapixels, which is the limit. Make it smaller."
    if rendering.is_pdf(data) or rendering.is_svg(data):
        yield rendering.draw_page(name, data, page) if rendering.is_pdf(data) else rendering.draw_svg(name, data)
        return
    try:
        with Pillow.open(io.BytesIO(data), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except Pillow.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture that can be read. Give JPEG, PNG, WebP, HEIC or GIF.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is damaged ({error}).") from error


def _needs_no_change(image: Pillow.Image, data: bytes) -> bool:
    if image.format not in ("PNG", "JPEG") or kept_size(image.size) != image.size or _is_deep_colour(image):
        return False
    if image.mode not in ("1", "L", "P", "RGB", "RGBA"):
        return False
    if image.format == "JPEG":
        segments = (content for _, content in getattr(image, "applist", ()))
        is_bare = data.endswith(b"\xff\xd9") and all(content.startswith(_HARMLESS_SEGMENTS) for content in segments)
        return is_bare and bool(image.load())
    image.load()  # which finds damage, and the metadata behind the pixels
    is_opaque = image.mode != "RGBA" or image.getchannel("A").getextrema() == (255, 255)
    return is_opaque and image.info.keys() <= _HARMLESS_METADATA and data[-8:-4] == b"IEND"


def _is_deep_colour(image: Pillow.Image) -> bool:
    """Of colour in 16 bits, Pillow keeps the upper 8. It tells so only before it has decoded them."""
    return any("RGB;16" in str(tile.args) for tile in getattr(image, "tile", ()))


def _in_eight_bits(values: np.ndarray, white: float) -> Pillow.Image:
    """A scan that uses little of its range, or has no fixed range, is stretched as a viewer would stretch it."""
    finite = values[np.isfinite(values)]
    low, high = 0.0, white
    if finite.size:
        spare = min(finite.size // 1000, 20)  # a few hot or dead pixels do not set the range
        finite.partition((spare, -1 - spare))
        least, most = float(finite[spare]), float(finite[-1 - spare])
        if least == most:
            least, most = float(finite.min()), float(finite.max())
        if least < most and (least < 0 or most > white or most - least < white / 2):
            low, high = least, most
    levels = np.nan_to_num(np.clip(values, low, high), nan=low) / (high - low) - low / (high - low)
    return Pillow.fromarray((levels * 255).round().astype(np.uint8))


def _ground(image: Pillow.Image) -> str:
    """White, unless that would hide what borders on the transparent part."""
    clear = image.getchannel("A").point(lambda alpha: 255 * (alpha < 32))
    is_clear = np.asarray(clear) > 0
    if is_clear.mean() < 0.2:  # such as the round corners of a screenshot
        return "white"
    is_outline = (np.asarray(clear.filter(ImageFilter.BoxBlur(1))) > 0) & ~is_clear
    outline = np.asarray(image.convert("L"))[is_outline]
    if not outline.size or (outline > 230).mean() < 0.25:
        return "white"
    return "#202020" if (outline < 64).mean() < 0.1 else "gray"


def _shrunk(image: Pillow.Image, side: int) -> Pillow.Image:
    size = kept_size(image.size, side)
    return image if size == image.size else image.resize(size, Pillow.Resampling.BICUBIC, reducing_gap=2)


def _as_jpeg(image: Pillow.Image) -> bytes:
    image.save(data := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    return data.getvalue()
