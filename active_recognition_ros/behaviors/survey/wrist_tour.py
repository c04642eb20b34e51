"""A survey by a wrist camera. It keeps the height at which it began, and visits a grid of places in its workspace."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from active_recognition_ros.behaviors.survey.listing import Listed
from active_recognition_ros.behaviors.survey.tour import Errand
from active_recognition_ros.geometry import OPTICAL, Pose, apply, bearing, passes_within, pitch_to, transform
from active_recognition_ros.object_map.cloud import cell_keys
from active_recognition_ros.object_map.pacing import SHORTEST_PAUSE
from active_recognition_ros.robot.arm import Arm
from active_recognition_ros.robot.interface import Robot
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.navigator import Ticks
from active_recognition_ros.robot.readings import Depth
from active_recognition_ros.robot.ticks import PERIOD

STATION_SPACING = 0.8  # times `object_distance`, which is about the width of the picture there
MOST_STATIONS = 5  # along each side of the workspace
GLANCES = (-0.6, -0.3, 0.0, 0.3, 0.6)  # radians about the vertical, from the direction in which the camera began
LONGEST_TURN = 0.5  # radians between two viewpoints, so that the controller cannot take another way round
SEEN_CELL = 0.05  # metres; one point is kept for each cube of this side that depth has shown
SEEN_SAMPLES = 40  # rows and columns of a depth image
SLOWEST_SPEED = 0.1  # m/s that an arm is expected to make


class WristTour:
    navigator = None

    def __init__(self, robot: Robot, limits: Limits, arm: Arm) -> None:
        self._clock = robot.clock
        self._sensors = robot.sensors
        self._limits = limits
        self._arm = arm
        self._home = robot.sensors.camera()
        self._seen = np.empty((0, 3))  # it keeps `stand_off` from all of these
        self._picture_stamp = -math.inf
        self.has_arrived = True
        self.why_limited = self._why_stuck(robot)
        self._stations = np.empty((0, 2)) if self.why_limited else self._lay_stations()
        self._unvisited = list(self._stations)

    @property
    def path(self) -> Sequence[Pose]:
        return self._arm.path

    @property
    def distance(self) -> float:
        return self._arm.distance

    def note_picture(self, depth: Depth) -> None:
        self._picture_stamp = depth.stamp
        points = apply(depth.camera, depth.intrinsics.unproject(depth.metres, samples=SEEN_SAMPLES))
        points = np.concatenate([self._seen, points])
        _, firsts = np.unique(cell_keys(points, SEEN_CELL), return_index=True)
        self._seen = points[firsts]

    def begin(self) -> Ticks:
        yield from self._pause() if self.why_limited else self._look_about()

    def errands(self, targets: Sequence[Listed]) -> list[Errand]:
        if self.why_limited:
            return []
        here = self._sensors.camera()[:3, 3]
        errands = [self._errand(here, place) for place in self._unvisited if self._is_free(here, self._at(place))]
        places = [here[:2], *(place for place in self._stations if self._is_free(here, self._at(place)))]
        best_range = self._limits.object_distance
        for target in (each for each in targets if each.is_fresh):
            place = min(places, key=lambda place: abs(math.dist(self._at(place), target.centre) - best_range))
            errands.append(self._errand(here, place, target))
        return errands

    def travel(self, errand: Errand) -> Ticks:
        position = self._at(errand.place)
        if errand.target:
            centre = errand.target.centre
            aimed = transform(position.tolist(), (0, pitch_to(position, centre), bearing(position, centre))) @ OPTICAL
            yield from self._go(aimed)
            return
        self._unvisited = [place for place in self._unvisited if place is not errand.place]
        yield from self._go(self._turned(position, GLANCES[0]))
        if self.has_arrived:
            yield from self._look_about()

    def rest(self) -> None:
        self._arm.finish()

    def seconds_home(self) -> float:
        return math.dist(self._sensors.camera()[:3, 3], self._home[:3, 3]) / SLOWEST_SPEED

    def go_home(self) -> Ticks:
        """The straight way may not be free, but one by a station may."""
        if self.why_limited:
            return
        here = self._sensors.camera()[:3, 3]
        home = self._home[:3, 3]
        stops = sorted([here, *map(self._at, self._stations)], key=lambda stop: math.dist(here, stop))
        stop = next((stop for stop in stops if self._is_free(here, stop) and self._is_free(stop, home)), here)
        yield from self._go(self._turned(stop, 0.0))
        yield from self._go(self._home)

    def _why_stuck(self, robot: Robot) -> str:
        if not robot.actuators.can_reach():
            return "nothing subscribes to viewpoint"
        return "" if self._limits.is_in_workspace(self._home[:3, 3]) else "the camera is outside its workspace"

    def _lay_stations(self) -> np.ndarray:
        """[N, 2]: the middles of equal parts of the workspace, as far as they are within range."""
        limits = self._limits
        axes = []
        for low, high in zip(limits.workspace_min[:2], limits.workspace_max[:2], strict=True):
            count = min(math.ceil((high - low) / (STATION_SPACING * limits.object_distance)), MOST_STATIONS)
            axes.append(low + (high - low) * (np.arange(count) + 0.5) / count)
        places = np.array(list(itertools.product(*axes)))
        return places[np.linalg.norm(places - self._home[:2, 3], axis=1) <= limits.max_range]

    def _look_about(self) -> Ticks:
        position = self._sensors.camera()[:3, 3]
        position = position.clip(self._limits.workspace_min, self._limits.workspace_max)
        for angle in GLANCES:
            yield from self._go(self._turned(position, angle))
            yield from self._pause()

    def _pause(self) -> Ticks:
        """Until the detector has looked at a picture from here."""
        arrived = self._sensors.stamp()
        while self._picture_stamp < arrived - SHORTEST_PAUSE / 2:
            yield
            self._clock.sleep(PERIOD)

    def _go(self, viewpoint: np.ndarray) -> Ticks:
        """In a straight line, and only as far as depth has shown nothing in the way."""
        start = self._sensors.camera()
        rotations = Rotation.from_matrix([start[:3, :3], viewpoint[:3, :3]])
        angle = (rotations[0].inv() * rotations[1]).magnitude()
        length = math.dist(start[:3, 3], viewpoint[:3, 3])
        count = max(math.ceil(length / self._arm.longest_step), math.ceil(angle / LONGEST_TURN), 1)
        self.has_arrived = False
        for share in np.linspace(0, 1, count + 1)[1:]:
            step = np.eye(4)
            step[:3, :3] = Slerp([0, 1], rotations)(share).as_matrix()
            step[:3, 3] = start[:3, 3] + share * (viewpoint[:3, 3] - start[:3, 3])
            if not self._is_free(self._sensors.camera()[:3, 3], step[:3, 3]):
                return
            yield from self._arm.reach(step, to_rest=share == 1)
        self._arm.end_move()
        self.has_arrived = True

    def _is_free(self, start: np.ndarray, end: np.ndarray) -> bool:
        if math.dist(start, end) < self._limits.arrival_tolerance:
            return True
        return self._limits.is_in_workspace(end) and not passes_within(self._seen, start, end, self._limits.stand_off)

    def _errand(self, here: np.ndarray, place: np.ndarray, target: Listed | None = None) -> Errand:
        return Errand(place, math.dist(here, self._at(place)), target)

    def _at(self, place: np.ndarray) -> np.ndarray:
        return np.append(place, self._home[2, 3])

    def _turned(self, position: np.ndarray, angle: float) -> np.ndarray:
        viewpoint = transform(rpy=(0, 0, angle)) @ self._home
        viewpoint[:3, 3] = position
        return viewpoint
