"""A survey's copy of the object map. It is renewed on the map's thread, so that driving never waits for a name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from active_recognition_ros.behaviors.mapped import MappedObjects, to_goal_frame
from active_recognition_ros.geometry import apply
from active_recognition_ros.object_map.entry import MapEntry
from active_recognition_ros.object_map.naming import Namer
from active_recognition_ros.object_map.object_map import ObjectMap
from active_recognition_ros.object_map.records import FoundObject, ObjectRecord
from active_recognition_ros.robot.interface import Clock, Job
from active_recognition_ros.robot.ticks import Check

RENEWAL = 0.5  # seconds from one listing to the request for the next
NAMED_AT_ONCE = 1  # objects for each listing; with more, the map would miss pictures meanwhile


@dataclass(frozen=True, eq=False)
class Listed:
    """An object, as an upright cylinder in the frame of a goal's positions."""

    record: ObjectRecord
    centre: np.ndarray  # [3]
    is_fresh: bool  # it has been seen during this survey

    @property
    def radius(self) -> float:
        return float(self.record.size[:2].max() / 2)

    @property
    def height(self) -> float:
        return float(self.record.size[2])


@dataclass(frozen=True)
class Listing:
    seconds: float = 0.0  # on the goal's clock, when it was asked for
    objects: Sequence[Listed] = ()  # those that are current
    matches: Sequence[FoundObject] = ()  # of the description, best first
    pictures: int = 0  # that the map has taken during this survey
    waiting: int = 0  # objects that this survey has seen, whose names are out of date
    labels: Sequence[str] = ()  # from which the map takes its names; with none, the vocabulary

    def get(self, object_id: int) -> Listed | None:
        return next((each for each in self.objects if each.record.id == object_id), None)


class MapWatch:
    def __init__(self, objects: MappedObjects, clock: Clock, check: Check, description: str) -> None:
        self._objects = objects
        self._clock = clock
        self._check = check
        self._description = description
        self._first_picture: int | None = None  # the map's count as the survey began; only the map's thread uses it
        self._asked: Job[Listing] | None = None
        self._next_request = 0.0
        self.listing = Listing()

    def poll(self) -> bool:
        """Returns at once, with whether `listing` is new."""
        now = self._clock.seconds()
        if self._asked is None and now >= self._next_request:
            self._asked = self._ask(wanted_id=0)
        if self._asked is None or not self._asked.done():
            return False
        self.listing = self._asked.result()
        self._asked = None
        self._next_request = now + RENEWAL
        return True

    def renew(self, wanted_id: int = 0) -> None:
        """Waits for a listing of the present, in which the object with that id is named first."""
        self._asked = None
        self.listing = self._objects.wait_for(self._ask(wanted_id), self._check)

    def name_all(self) -> None:
        """New pictures may put names out of date meanwhile, and those are not waited for."""
        self.renew()
        for _ in range(self.listing.waiting):
            self.renew()

    def _ask(self, wanted_id: int) -> Job[Listing]:
        origin = self._objects.origin()
        now = self._clock.seconds()

        def work(object_map: ObjectMap, namer: Namer) -> Listing:
            return replace(self._list(object_map, namer, origin, wanted_id), seconds=now)

        return self._objects.ask(work)

    def _list(self, object_map: ObjectMap, namer: Namer, origin: np.ndarray, wanted_id: int) -> Listing:
        inventory = object_map.inventory
        if self._first_picture is None:
            self._first_picture = inventory.pictures
        first_picture = self._first_picture

        def waiting() -> list[MapEntry]:
            return [entry for entry in object_map.unnamed() if entry.last_picture > first_picture]

        object_map.name(namer, sorted(waiting(), key=lambda entry: entry.id != wanted_id)[:NAMED_AT_ONCE])
        embed = namer.encoder.embed_names
        matches = object_map.find(self._description, embed, field="description") if self._description else []
        motion = to_goal_frame(object_map, origin)
        if motion is None:
            return Listing(labels=namer.labels)
        fresh_ids = {entry.id for entry in inventory.listed() if entry.last_picture > first_picture}
        records = [record for record in object_map if record.is_current]
        centres = apply(motion, np.array([record.position for record in records]).reshape(-1, 3))
        return Listing(
            objects=[
                Listed(record, centre, record.id in fresh_ids) for record, centre in zip(records, centres, strict=True)
            ],
            matches=[match for match in matches if match.object.is_current],
            pictures=inventory.pictures - first_picture,
            waiting=len(waiting()),
            labels=namer.labels,
        )
