"""Decide how finely SmolVLM reads a picture. Each tile costs as much as a whole picture does."""

import numpy as np
from PIL.Image import Image as Pixels
from scipy import ndimage

_MOST_STRETCH = 3  # a picture that is longer than this against its width is read in a row of tiles
_MOST_TILES_IN_A_ROW = 8
_INSPECTED_SIDE = 1024
_LEAST_GROUND, _FEWEST_CHARACTERS = 0.45, 70  # these tell the pilot's charts from its photographs


def grid_for(image: Pixels) -> tuple[int, int]:
    """The tiles across and down. The model also gets one view of the whole."""
    stretch = max(image.size) / min(image.size)
    if stretch > _MOST_STRETCH:
        tiles = min(_MOST_TILES_IN_A_ROW, round(stretch))
        return (tiles, 1) if image.width > image.height else (1, tiles)
    return (2, 2) if has_small_print(image) else (1, 1)


def has_small_print(image: Pixels) -> bool:
    """Whether many marks of a character's size stand on a plain ground, as in a chart, a table or a page."""
    grey = image.convert("L")
    grey.thumbnail((_INSPECTED_SIDE,) * 2)
    levels = np.asarray(grey, np.int16)
    contrast = np.abs(levels - (np.bincount(levels.ravel() // 8).argmax() * 8 + 4))
    if (contrast < 16).mean() < _LEAST_GROUND:
        return False
    marks = ndimage.find_objects(ndimage.label(contrast > 64, np.ones((3, 3)))[0])
    return sum(4 <= rows.stop - rows.start <= max(levels.shape) / 25 for rows, _ in marks) >= _FEWEST_CHARACTERS
