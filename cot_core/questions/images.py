"""Open a picture the way its owner sees it: upright, in RGB, and on white."""

import io
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from cot_core.errors import InputError
from cot_core.questions.question import Image

MAX_PIXELS = 50_400_000  # a "50 megapixel" phone camera has a few more
LONGEST_SIDE = 1536
_MOST_LOSSLESS_BYTES = 300_000  # a photograph takes ten times that as PNG
_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF")

register_heif_opener()


def read_image(source: str | Path | Pillow.Image) -> Image:
    """From a file, or from pixels."""
    return Image(encoded(as_seen(source) if isinstance(source, Pillow.Image) else open_image(source)))


def open_image(path: str | Path) -> Pillow.Image:
    name = Path(path).name
    too_large = f"{name} has more than {MAX_PIXELS // 10**6} megapixels, which is the limit. Make it smaller."
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            return as_seen(image)
    except Pillow.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{name} is not a picture that can be read. Give JPEG, PNG, WebP, HEIC or GIF.") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is damaged ({error}).") from error


def as_seen(image: Pillow.Image) -> Pillow.Image:
    image.load()
    try:
        image = ImageOps.exif_transpose(image)
    except Exception:  # broken EXIF fails in many ways, and is no reason to refuse the pixels
        image = image.copy()
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image = image.convert("RGBA")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return Pillow.alpha_composite(Pillow.new("RGBA", image.size, "white"), image).convert("RGB")


def encoded(image: Pillow.Image, longest_side: int = LONGEST_SIDE) -> bytes:
    """As it is stored: a drawing as PNG, and a photograph as JPEG."""
    small = image.copy()
    small.thumbnail((longest_side, longest_side))
    small.save(data := io.BytesIO(), "PNG")
    if data.tell() > _MOST_LOSSLESS_BYTES:
        small.save(data := io.BytesIO(), "JPEG", quality=92, subsampling=0)
    return data.getvalue()


@lru_cache(maxsize=8)
def decoded(image: bytes) -> Pillow.Image:
    return Pillow.open(io.BytesIO(image)).convert("RGB")
