"""Keeps an entry off the list while it seems to be only a part of another: a seat, a wheel, or a table's top."""

import numpy as np

from active_recognition_ros.object_map.appearance import SAME_KIND
from active_recognition_ros.object_map.entry import MapEntry
from active_recognition_ros.object_map.inventory import Inventory
from active_recognition_ros.object_map.parts import CLEAR_KIND, SUPPORTS
from owod_ros.detection.vocabulary import name_key

BOUNDS_MARGIN = 0.05  # metres

# A detector boxes a wheel or a table's top only now and then, and mostly from close by. A thing in its own right is
# boxed about as often as the one that it lies on.
RARELY = 0.35  # of the whole's support
PROVEN_WHOLE = 8.0  # the support from which that ratio means something
OWN_RIGHT = 30.0  # the support from which a thing is listed anyway, since it may have been put there later
LARGE_PART = 0.28  # of the whole's length; a smaller thing is boxed rarely for being small
IN_ITS_BOUNDS = 0.9  # of the part's surface
ON_ITS_SURFACE = 0.8

# Once both are named, their crops tell more. A part's show much of the whole, and those of a thing on it do not.
MOSTLY_IN_ITS_BOUNDS = 0.8
PARTLY_ON_ITS_SURFACE = 0.5
SAME_MEANING = 0.85  # the cosine between two entries' likely names
MORE_OFTEN = 2.5  # times the whole's support. A chair's seat is boxed as a chair more often than all of the chair is.
SAME_LOOK = 0.84  # the cosine between two entries' views
LESS_OFTEN = 0.5  # of the whole's support, for a part that only looks like it


def judge_parts(inventory: Inventory, changed: MapEntry) -> None:
    """Of an entry that has just been seen or named, and of its neighbours. A part keeps its sightings."""
    neighbours = [entry for entry in inventory.near(changed.cloud.centre, changed.cloud.length) if entry is not changed]
    verdicts = {entry: True for entry in neighbours if entry.is_listed and _is_part_of(entry, changed)}
    verdicts[changed] = any(_is_part_of(changed, whole) for whole in neighbours)
    for entry, is_part in verdicts.items():
        if entry.is_part != is_part:
            entry.is_part = is_part
            inventory.put(entry)


def _is_part_of(part: MapEntry, whole: MapEntry) -> bool:
    if not whole.is_listed or part.cloud.length >= whole.cloud.length:
        return False
    in_its_bounds = part.cloud.share_inside(whole.cloud, BOUNDS_MARGIN)
    if in_its_bounds < MOSTLY_IN_ITS_BOUNDS:
        return False
    on_its_surface = part.cloud.share_within(whole.cloud, whole.cloud.spacing)
    if on_its_surface < PARTLY_ON_ITS_SURFACE:
        return False
    if _have_one_name(part, whole):
        return part.support < MORE_OFTEN * whole.support
    if part.answer:  # a close look has found it to be something else
        return False
    lies_on_it = in_its_bounds >= IN_ITS_BOUNDS and on_its_surface >= ON_ITS_SURFACE
    return _only_looks_like(part, whole) or (lies_on_it and _is_rarely_boxed(part, whole))


def _have_one_name(part: MapEntry, whole: MapEntry) -> bool:
    if not (part.naming and whole.naming):
        return False
    if part.answer and whole.is_called(name_key(part.answer[0])):
        return True
    first, second = part.naming.meaning, whole.naming.meaning
    return bool(first @ second > SAME_MEANING * np.linalg.norm(first) * np.linalg.norm(second))


def _only_looks_like(part: MapEntry, whole: MapEntry) -> bool:
    """It has no confident name of its own, and its crops show the whole."""
    if not (part.naming and whole.naming):
        return False
    looks_alike = part.naming.feature @ whole.naming.feature >= SAME_LOOK
    return bool(looks_alike and not part.naming.label and part.support < LESS_OFTEN * whole.support)


def _is_rarely_boxed(part: MapEntry, whole: MapEntry) -> bool:
    if whole.support < PROVEN_WHOLE or part.support >= min(RARELY * whole.support, OWN_RIGHT):
        return False
    is_clear_kind = part.appearance.likeliest_noun[1] >= CLEAR_KIND
    is_alike = part.appearance.kinship(whole.appearance) >= SAME_KIND
    if is_clear_kind and not is_alike and whole.appearance.likeliest_noun[0] in SUPPORTS:
        return False
    return part.cloud.length >= LARGE_PART * whole.cloud.length
