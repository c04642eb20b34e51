"""Tells a part of a thing from a thing that lies on it. A detector gives boxes to both."""

from typing import Protocol

from active_recognition_ros.object_map.appearance import SAME_KIND, Appearance
from active_recognition_ros.object_map.cloud import Cloud

SUPPORTS = ("table", "bookcase", "cabinet", "bed", "sofa", "bench", "rug", "tray", "sink")  # things lie on these
# The least length of a part, as a share of the whole's. A smaller thing of another kind is taken to lie on it.
PART_OF_A_SUPPORT = 0.45
PART_OF_ANOTHER = 0.2
CLEAR_KIND = 0.6  # the chance of a noun, from which a thing is something in its own right


class Placed(Protocol):
    @property
    def cloud(self) -> Cloud: ...

    @property
    def appearance(self) -> Appearance: ...


def may_be_part(part: Placed, whole: Placed) -> bool:
    """By their kinds and sizes, if the one lies within the other."""
    if part.appearance.kinship(whole.appearance) >= SAME_KIND:
        return True
    if part.appearance.likeliest_noun[1] >= CLEAR_KIND:
        return False
    least = PART_OF_A_SUPPORT if whole.appearance.likeliest_noun[0] in SUPPORTS else PART_OF_ANOTHER
    return part.cloud.length >= least * whole.cloud.length
