"""Makes one entry of two that turn out to be one thing: its parts, its sides, or its old place and its new."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from active_recognition_ros.object_map.appearance import SAME_KIND
from active_recognition_ros.object_map.drift import MOST_DOUBT, doubt_after
from active_recognition_ros.object_map.entry import MapEntry
from active_recognition_ros.object_map.expectation import slack_at
from active_recognition_ros.object_map.inventory import Inventory
from active_recognition_ros.object_map.kept_views import SAME_SPAN
from active_recognition_ros.object_map.observation import CLEARLY_WEAKER
from active_recognition_ros.object_map.parts import may_be_part

# Shares of the rarer one's sightings. Entries that had a box each in one picture this often are two things.
OFTEN_WITH = 0.25
OFTEN_BESIDE = 0.1
# The share of the smaller surface that must lie on the larger.
SHARED_IF_ALIKE = 0.55
SHARED_IF_UNLIKE = 0.75
# A chair's seat is often boxed as a chair. It is at most this long beside the whole, with this share inside its bounds.
MINOR = 0.6
INSIDE = 0.85
REACH = 0.2  # of the smaller one's length: the most by which surfaces that count as one may differ

# An object that has turned up elsewhere is known by these.
SAME_LOOK = 0.8  # the cosine of the two most alike views
SAME_SIZE = 0.5  # the shorter length over the longer
LEAST_LIKENESS = 0.5  # see `Appearance.likeness`


def merge_neighbours(inventory: Inventory, entry: MapEntry) -> None:
    for other in inventory.near(entry.cloud.centre, entry.cloud.length):
        if other is not entry and inventory.get(other.key) and not other.is_gone and _are_one(entry, other):
            stronger, weaker = sorted((entry, other), key=lambda each: -each.support)
            _absorb(inventory, stronger, weaker)
            entry = stronger


def is_row(inventory: Inventory, entry: MapEntry) -> bool:
    """Whether it is only a box about several objects of its kind, which are mapped one by one."""
    members = [
        other
        for other in inventory.near(entry.cloud.centre, entry.cloud.length / 2)
        if other.is_listed
        and other.cloud.length < MINOR * entry.cloud.length
        and other.mean_score >= CLEARLY_WEAKER * entry.mean_score
        and other.appearance.kinship(entry.appearance) >= SAME_KIND
        and other.cloud.share_within(entry.cloud, entry.cloud.spacing) >= SHARED_IF_ALIKE
    ]
    return any(first.seen_beside[second.key] for first, second in itertools.permutations(members, 2))


def reunite(inventory: Inventory, named: Sequence[MapEntry]) -> None:
    """Gives each object that is lost or has drifted its new place. One of the two has just been named."""
    lost = [entry for entry in inventory if entry.naming and _is_lost(entry)]
    pairs = {(old, new) for new in named if new.is_listed and new.is_current for old in lost}
    for old in filter(_is_lost, named):
        pairs |= {(old, new) for new in inventory if new.naming and new.is_listed and new.is_current}
    for new in filter(lambda entry: entry.is_listed and entry.is_current, named):
        pairs |= {(old, new) for old in inventory.near(new.cloud.centre, MOST_DOUBT) if _has_drifted_from(new, old)}
    scored = [(_sameness(old, new), old, new) for old, new in pairs if _may_follow(old, new)]
    taken: set[MapEntry] = set()
    for sameness, old, new in sorted(scored, key=lambda pair: (-pair[0], pair[1].key, pair[2].key)):
        if sameness >= SAME_LOOK and taken.isdisjoint((old, new)):
            taken |= {old, new}
            new.take_identity(old)
            inventory.put(new)
            inventory.delete(old)


def _has_drifted_from(new: MapEntry, old: MapEntry) -> bool:
    """Drift may put an old place inside a wall, where depth never shows it to be empty."""
    if not (old.naming and old.is_listed) or old.last_standing >= new.first_picture:
        return False
    travel = new.first_travelled - old.travelled
    return math.dist(old.cloud.centre, new.cloud.centre) <= doubt_after(travel, new.nearest)


def _is_lost(entry: MapEntry) -> bool:
    """One in a frame that lasts is only out of reach while that frame is missing."""
    if entry.is_gone:
        return not entry.is_removed
    return not (entry.is_current or entry.is_frame_lasting)


def _are_one(first: MapEntry, second: MapEntry) -> bool:
    smaller, larger = sorted((first, second), key=lambda entry: entry.cloud.length)
    rarer = min(first.sightings, second.sightings)
    if rarer < 2 or (first.given_name and second.given_name) or not may_be_part(smaller, larger):
        return False
    if max(first.seen_beside[second.key], second.seen_beside[first.key]) >= OFTEN_BESIDE * rarer:
        return False
    is_alike = first.appearance.kinship(second.appearance) >= SAME_KIND
    reach = min(slack_at(max(first.nearest, second.nearest)) + larger.cloud.spacing, REACH * smaller.cloud.length)
    is_minor = (
        smaller.cloud.length < MINOR * larger.cloud.length and smaller.mean_score < CLEARLY_WEAKER * larger.mean_score
    )
    if is_alike and is_minor and smaller.cloud.share_inside(larger.cloud, reach) >= INSIDE:
        return True
    if max(first.seen_with[second.key], second.seen_with[first.key]) >= OFTEN_WITH * rarer:
        return False
    return smaller.cloud.share_within(larger.cloud, reach) >= (SHARED_IF_ALIKE if is_alike else SHARED_IF_UNLIKE)


def _absorb(inventory: Inventory, stronger: MapEntry, weaker: MapEntry) -> None:
    # A picture in which one had the box and the other had none was no miss.
    stronger.misses = max(min(stronger.misses - weaker.sightings, weaker.misses - stronger.sightings), 0)
    shorter, longer = sorted((stronger.span, weaker.span))
    if shorter >= SAME_SPAN * longer:  # or else its views show only a part, or the neighbours too
        stronger.keep([replace(view) for view in weaker.views])
    stronger.take_identity(weaker)
    stronger.reshape(stronger.cloud.joined(weaker.cloud), weaker.spans[: len(stronger.spans) // 2])
    stronger.nearest = min(stronger.nearest, weaker.nearest)
    stronger.travelled = max(stronger.travelled, weaker.travelled)
    stronger.seen_with += weaker.seen_with
    stronger.seen_beside += weaker.seen_beside
    inventory.put(stronger)
    inventory.delete(weaker)


def _may_follow(old: MapEntry, new: MapEntry) -> bool:
    if new.first_picture <= old.last_picture:  # both were there at once
        return False
    shorter, longer = sorted((old.cloud.length, new.cloud.length))
    return shorter >= SAME_SIZE * longer and old.appearance.likeness(new.appearance) >= LEAST_LIKENESS


def _sameness(old: MapEntry, new: MapEntry) -> float:
    before = [view.feature for view in old.views if view.feature is not None]
    after = [view.feature for view in new.views if view.feature is not None]
    return float(np.inner(before, after).max()) if before and after else 0.0
