"""What one file says about one picture, whatever its format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROW_OF_NUMBERS = re.compile(rb"\d(?:[ \t,;]++[-+]?\d[\d.e+-]*+){3}")  # four in a row, as a box is in any format


@dataclass(frozen=True)
class Shape:
    label: str  # empty if it belongs to no class
    corners: np.ndarray  # left, top, right and bottom
    unused: str = ""  # why it is not an object to learn or to find: one of the reasons in `account`


@dataclass(frozen=True)
class Labels:
    source: Path
    format: str
    shapes: Callable[[], Sequence[Shape]]  # a call, so that the other splits' files need not be read
    size: tuple[float, float] | None = None  # if the corners are pixels: the size that the file states, or zeros
    stated: str = ""  # the picture's name or path, if the file gives it
    shared: bool = False  # the file labels many pictures, so its own name is not the picture's
    split: str = ""
    picture: Path | None = None  # if it needs no search


def enclose(points: Any) -> np.ndarray:
    """The corners of the box around (x, y) pairs in any order."""
    pairs = np.array(points, float).reshape(-1, 2)
    if not len(pairs) or not np.isfinite(pairs).all():
        raise ValueError("a box is not four numbers")
    return np.concatenate([pairs.min(0), pairs.max(0)])


def is_set(flag: object) -> bool:
    """Tools write a flag as 1, "1", 1.0, true or "True"."""
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def cause_of(error: Exception) -> str:
    return f"an entry has no {error}" if isinstance(error, KeyError) else str(error)
