"""Takes a base to places in a room, by shortest paths on the floor map, and learns from the ways that were blocked."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from active_recognition_ros.behaviors.survey.coverage import Coverage
from active_recognition_ros.behaviors.survey.places import SAME_PLACE, Unreached
from active_recognition_ros.geometry import Body, floor_distances, segment
from active_recognition_ros.robot.floor_grid import CELL
from active_recognition_ros.robot.floor_map import FloorMap
from active_recognition_ros.robot.interface import Outcome, Stopped
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.navigator import Navigator, Ticks
from active_recognition_ros.robot.route import FloorPlan, Routes

SPARE_ROOM = 0.1  # metres beyond `clearance`, since the rules of driving keep farther from what was seen long ago
RANGE_MARGIN = 0.15  # metres inside `max_range`, since the base does not keep exactly to its route
THERE = 0.15  # metres from a place, within which no drive is needed
GAINED = 0.3  # metres; a drive that was blocked sooner got nowhere
BLOCKED_AHEAD = 0.3  # metres before the body, where such a drive is taken to have been blocked
MOST_FAILURES = 8  # drives in a row that got nowhere, after which the goal ends


class Travel:
    def __init__(self, navigator: Navigator, floor: FloorMap, coverage: Coverage, body: Body, limits: Limits) -> None:
        self._navigator = navigator
        self._floor = floor
        self._coverage = coverage
        self._body = body
        self._limits = limits
        self._start = navigator.sense_at_rest().xy
        steps = np.arange(-math.ceil(limits.max_range / CELL), math.ceil(limits.max_range / CELL) + 1) * CELL
        self._places = self._start + np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)
        self._was_clear = np.zeros(len(steps) ** 2, bool)  # the floor map forgets that after some metres
        self._blocks: list[np.ndarray] = []  # places at which drives were refused, for no reason that a map shows
        self._failures = 0
        self.unreached: list[Unreached] = []  # the destinations of those drives
        self.has_arrived = True

    def routes(self) -> Routes:
        here = self._navigator.sense_at_rest().xy
        margin = 0.0 if self._limits.uses_nav2 else self._limits.clearance + SPARE_ROOM  # Nav2 keeps its own
        return Routes(self._plan(), here, self._body.radius + margin)

    def to(self, place: np.ndarray, gaze: Callable[[], np.ndarray | None], facing: np.ndarray | None = None) -> Ticks:
        """`gaze` and `facing` are as for `Navigator.follow`."""
        navigator = self._navigator
        self.has_arrived = False
        if math.dist(navigator.sense_at_rest().xy, place) < THERE:
            if facing is not None:
                self._face(facing)
            self.has_arrived = True
            return
        routes = self.routes()
        route = routes.route_to(routes.nearest(place))
        if math.dist(route[-1], place) > GAINED:
            self.unreached.append(Unreached(place))
            return
        distance_before = navigator.distance
        yield from navigator.follow(route, gaze, facing)
        self.has_arrived = not navigator.refusal
        if self.has_arrived or navigator.distance - distance_before >= GAINED:
            self._failures = 0
        else:
            self._note_failure(route)

    def _face(self, point: np.ndarray) -> None:
        if not self._navigator.why_no_base():
            self._navigator.face(point)

    def _note_failure(self, route: np.ndarray) -> None:
        self._failures += 1
        if self._failures == MOST_FAILURES:
            raise Stopped(Outcome.BLOCKED, f"{MOST_FAILURES} drives in a row were blocked: {self._navigator.refusal}")
        if self._limits.uses_nav2:  # it has refused the destination, by whatever way
            radius = SAME_PLACE * self._failures  # refusals in a row suggest a keep-out zone, which may be a whole room
            self.unreached.append(Unreached(route[-1], radius))
            return
        if self._failures == 1:  # the look down that route has changed the map, so the next route may do
            return
        self.unreached.append(Unreached(route[-1]))
        points = np.concatenate([segment(*leg) for leg in pairwise(route)])
        beyond = points[floor_distances(points, route[0]) > self._body.radius + BLOCKED_AHEAD]
        self._blocks.extend(beyond[:1])

    def _plan(self) -> FloorPlan:
        """What the floor map has not shown to be clear is judged by the survey's own coarser heights."""
        places = self._places.reshape(-1, 2)
        cells = self._floor.grid.cells_at(places)
        hits = self._navigator.obstacles
        self._coverage.add_hits(hits)
        self._was_clear |= self._floor.is_clear(cells)
        is_blocked = self._floor.is_suspect(cells) | (self._coverage.is_solid(places) & ~self._was_clear)
        is_seen = self._was_clear | self._coverage.is_seen_floor(places)
        is_allowed = floor_distances(places, self._start) <= self._limits.max_range - RANGE_MARGIN
        shape = self._places.shape[:2]
        plan = FloorPlan(self._places, is_blocked.reshape(shape), is_seen.reshape(shape), is_allowed.reshape(shape))
        plan.block(np.vstack([hits, *self._blocks]))
        return plan
