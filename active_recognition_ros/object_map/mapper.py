"""Brings the map up to date with one picture."""

import itertools
import math
from collections.abc import Mapping

import numpy as np

from active_recognition_ros.object_map import drift
from active_recognition_ros.object_map.association import associate
from active_recognition_ros.object_map.entry import MapEntry
from active_recognition_ros.object_map.expectation import DepthCheck, Expectation
from active_recognition_ros.object_map.inventory import Inventory
from active_recognition_ros.object_map.kept_views import KeptView, is_worth_keeping, quality_of
from active_recognition_ros.object_map.merging import is_row, merge_neighbours
from active_recognition_ros.object_map.observation import FARTHEST, SIDE_BY_SIDE, Observation, nesting, observe
from active_recognition_ros.object_map.odometer import MapOdometer
from active_recognition_ros.object_map.wholes import judge_parts
from owod_ros.camera import Rotation
from owod_ros.detection.detections import Detections
from owod_ros.inputs.posed import PosedPicture

JUST_NOW = 3  # pictures; an object that is vacating its place after a longer while has been moved, or has drifted
PLAINLY_SHOWN = 0.7  # of a surface, for a picture with no box on it to count against it
ABOUT_AS_NEAR = 1.5  # times the nearest range at which it was seen; from farther, boxes and thin parts get lost
JUDGED = 0.25  # of a surface: depth must show this much of its place to say anything of it
# The share of that which may be seen through although the object is there. From afar, depth misses thin parts.
THROUGH_IF_THERE = 0.3
THROUGH_FROM_AFAR = 0.45
MOST_FROM_ONE_LOOK = 0.35  # of the excess over that, since one picture may have had a wrong pose
GONE = 0.45  # the sum of the excesses
MUCH_MORE = 1.5  # times the evidence that a name rests on, from which it is worked out again
HOPELESS = 5  # misses, after which an entry that is not plausible is forgotten
PICTURES_A_SWEEP = 100
PATIENCE = 600  # pictures for which an entry that is no object yet waits for its next sighting
MOST_GONE = 200  # objects that are remembered


class Mapper:
    def __init__(self, inventory: Inventory, odometer: MapOdometer, rotation: Rotation) -> None:
        self._inventory = inventory
        self._odometer = odometer
        self._rotation = rotation

    def update(self, picture: PosedPicture, detections: Detections) -> None:
        inventory = self._inventory
        inventory.pictures += 1
        self._odometer.advance(picture.stamp, picture.pose)
        check = DepthCheck(picture)
        camera = picture.pose.in_frame
        observations = observe(picture, detections)

        expected = self._expect(check, camera)
        matches = associate(observations, expected, check, camera)
        strangers = [observation for observation in observations if observation not in matches]
        if drift.realign(inventory, strangers, list(matches.values()), expected, self._odometer.reading):
            expected = self._expect(check, camera)
            matches = associate(observations, expected, check, camera)

        for entry, expectation in expected.items():
            if entry not in matches.values() and not entry.is_gone:
                self._not_detected(entry, expectation)
        for observation in observations:
            if entry_seen := matches.get(observation):
                self._seen_again(entry_seen, observation, expected[entry_seen], picture, check)
            else:
                matches[observation] = self._first_seen(observation, picture)
        _note_which_are_apart(matches)
        for entry in matches.values():
            if not inventory.get(entry.key):
                continue  # another has just absorbed it
            if not entry.given_name and is_row(inventory, entry):
                inventory.delete(entry)
            else:
                judge_parts(inventory, entry)
                merge_neighbours(inventory, entry)
        if inventory.pictures % PICTURES_A_SWEEP == 0:
            self._forget_the_stale()

    def _forget_the_stale(self) -> None:
        inventory = self._inventory
        gone = sorted((entry for entry in inventory if entry.is_gone), key=lambda entry: -entry.last_picture)
        unproven = [entry for entry in inventory if not entry.id and inventory.pictures - entry.last_picture > PATIENCE]
        for entry in {*gone[MOST_GONE:], *unproven}:
            inventory.delete(entry)

    def _expect(self, check: DepthCheck, camera: np.ndarray) -> dict[MapEntry, Expectation]:
        entries = self._inventory.before(camera, check.half_angle, FARTHEST)
        return {entry: check.expect(entry.cloud) for entry in entries}

    def _first_seen(self, observation: Observation, picture: PosedPicture) -> MapEntry:
        entry = MapEntry(
            key=self._inventory.new_key(),
            frame=picture.pose.frame,
            is_frame_lasting=picture.pose.is_lasting,
            cloud=observation.cloud,
            appearance=observation.appearance,
            views=[self._view(observation, picture, self._quality(observation, observation.span))],
            first_seen=picture.stamp,
            last_seen=picture.stamp,
            first_picture=self._inventory.pictures,
            last_picture=self._inventory.pictures,
            travelled=self._odometer.reading,
            first_travelled=self._odometer.reading,
            nearest=observation.distance,
            support=observation.support,
            spans=[observation.span],
        )
        self._inventory.put(entry)
        return entry

    def _seen_again(
        self,
        entry: MapEntry,
        observation: Observation,
        expectation: Expectation,
        picture: PosedPicture,
        check: DepthCheck,
    ) -> None:
        inventory = self._inventory
        error = math.dist(observation.cloud.centre, entry.cloud.centre)
        drift.confirm_neighbours(inventory, entry, error, self._odometer.reading)
        was_just_seen = inventory.pictures - entry.last_picture <= JUST_NOW
        entry.note_motion(expectation.through if was_just_seen else 0.0)

        margin = check.slack_in_pixels(observation.distance)
        pixels = expectation.pixels
        is_in_box = ((pixels >= observation.box[:2] - margin) & (pixels <= observation.box[2:] + margin)).all(1)
        is_disproved = expectation.is_through | (expectation.is_on & ~is_in_box)
        entry.reshape(entry.cloud.joined(observation.cloud, is_disproved), [observation.span])
        entry.appearance.add(observation.appearance)
        quality = self._quality(observation, entry.span)
        if is_worth_keeping(entry.views, picture.pose.in_frame, quality, entry.cloud.centre):
            entry.keep([self._view(observation, picture, quality)])
        entry.sightings += 1
        entry.support += observation.support
        if entry.naming and entry.support > MUCH_MORE * entry.naming.support:
            entry.is_named = False
        entry.emptiness = 0.0
        entry.nearest = min(entry.nearest, observation.distance)
        entry.last_seen = picture.stamp
        entry.last_picture = inventory.pictures
        entry.travelled = self._odometer.reading
        inventory.put(entry)

    def _not_detected(self, entry: MapEntry, expectation: Expectation) -> None:
        judged = expectation.on + expectation.through
        if judged < JUDGED or expectation.distance > FARTHEST:
            return
        was_listed = entry.is_listed
        is_about_as_near = expectation.distance <= ABOUT_AS_NEAR * entry.nearest
        excess = expectation.through / judged - (THROUGH_IF_THERE if is_about_as_near else THROUGH_FROM_AFAR)
        entry.emptiness = max(entry.emptiness + min(excess, MOST_FROM_ONE_LOOK), 0.0)
        if entry.emptiness >= GONE:
            entry.is_gone = True
            entry.is_named = False  # so that its new place is looked for
        if expectation.on >= PLAINLY_SHOWN:
            entry.last_standing = self._inventory.pictures
        if is_about_as_near and expectation.on >= PLAINLY_SHOWN and self._odometer.has_moved:
            entry.miss()
        is_hopeless = entry.misses >= HOPELESS and not entry.is_plausible
        if not entry.id and (entry.emptiness >= MOST_FROM_ONE_LOOK or is_hopeless):
            self._inventory.delete(entry)
        elif entry.is_listed != was_listed or entry.is_gone:
            self._inventory.put(entry)

    def _quality(self, observation: Observation, usual_span: float) -> float:
        return quality_of(observation, self._odometer.turn_speed, usual_span)

    def _view(self, observation: Observation, picture: PosedPicture, quality: float) -> KeptView:
        camera = picture.pose.in_frame
        return KeptView.cut_from(picture.rgb, observation.box, self._rotation, camera, picture.stamp, quality)


def _note_which_are_apart(matches: Mapping[Observation, MapEntry]) -> None:
    for (observation, entry), (other_observation, other) in itertools.permutations(matches.items(), 2):
        if math.dist(entry.cloud.centre, other.cloud.centre) < entry.cloud.length + other.cloud.length:
            entry.seen_with[other.key] += 1
            if nesting(observation.box, other_observation.box) < SIDE_BY_SIDE:
                entry.seen_beside[other.key] += 1
