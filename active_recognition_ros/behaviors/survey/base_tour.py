"""A survey on wheels. A base that may not drive turns where it stands."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from active_recognition_ros.behaviors.survey.coverage import BEARINGS, Coverage
from active_recognition_ros.behaviors.survey.listing import Listed
from active_recognition_ros.behaviors.survey.places import Places
from active_recognition_ros.behaviors.survey.sweeping import HASTE, STEP, Sweeper, narrowest_arc
from active_recognition_ros.behaviors.survey.tour import Errand
from active_recognition_ros.behaviors.survey.travel import Travel
from active_recognition_ros.geometry import Body, Pose, bearing, wrap
from active_recognition_ros.robot.floor_map import FloorMap
from active_recognition_ros.robot.interface import Robot
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.navigator import Navigator, Ticks
from active_recognition_ros.robot.readings import Depth

LOOKED_AT_HEIGHT = 0.4  # metres, at LOOKED_AT_RANGE; the picture then holds the near floor, and what stands on tables
LOOKED_AT_RANGE = 2.0
SWEPT_SHARE = 0.9  # of what a place has to show; the rest is seldom worth the turn
GLANCE = 2.0  # seconds for which a driving robot's head stays on one point
LEAST_GLANCE_GAIN = 0.4  # square metres of floor
HOME_TRIES = 4  # routes to the start, each planned with what blocked the last
DETOUR = 2.0  # times the straight way home at top speed, that the real one may take
HOME_TURNS = 15.0  # seconds, for looking at the way and turning at both ends


class BaseTour:
    def __init__(self, robot: Robot, body: Body, limits: Limits, navigator: Navigator, floor: FloorMap) -> None:
        self._clock = robot.clock
        self._sensors = robot.sensors
        self._body = body
        self._limits = limits
        self.navigator = navigator
        self._home = navigator.sense_at_rest()
        self._coverage = Coverage(self._home.xy, limits.max_range, body.camera_height)
        self._sweeper = Sweeper(robot, body, navigator)
        self._travel = Travel(navigator, floor, self._coverage, body, limits)
        self._pitch = math.atan2(body.camera_height - LOOKED_AT_HEIGHT, LOOKED_AT_RANGE)
        self._targets: Sequence[Listed] = ()
        self._glanced_at: np.ndarray | None = None
        self._next_glance = 0.0
        self.why_limited = ""

    @property
    def path(self) -> Sequence[Pose]:
        return self.navigator.path

    @property
    def distance(self) -> float:
        return self.navigator.distance

    @property
    def has_arrived(self) -> bool:
        return self._travel.has_arrived

    def note_picture(self, depth: Depth) -> None:
        self._coverage.add_picture(depth)
        self._sweeper.note_picture(depth)

    def begin(self) -> Ticks:
        yield from self._look_about()

    def errands(self, targets: Sequence[Listed]) -> list[Errand]:
        self._targets = targets
        here = self.navigator.sense_at_rest().xy
        self.why_limited = self.navigator.why_no_base() or self.navigator.why_immobile()
        if self.why_limited:
            return [Errand(here, 0.0, target) for target in targets if target.is_fresh]
        routes = self._travel.routes()
        places = Places(routes, self._coverage, self._travel.unreached)
        stand_off = self._body.radius + self._limits.stand_off
        choices: list[tuple[int | None, Listed | None]] = [(index, None) for index in places.lookouts()]
        choices += [(places.viewpoint(target, stand_off), target) for target in targets]
        return [Errand(routes.places[at], routes.costs[at], target) for at, target in choices if at is not None]

    def travel(self, errand: Errand) -> Ticks:
        target = errand.target
        facing = None if target is None else target.centre
        yield from self._travel.to(errand.place, lambda: self._gaze(target), facing)
        if target is None and self.has_arrived:
            yield from self._look_about()
            self._coverage.give_up(errand.place)

    def rest(self) -> None:
        self.navigator.settle()

    def seconds_home(self) -> float:
        return HOME_TURNS + DETOUR * math.dist(self._sensors.pose().xy, self._home.xy) / self._limits.max_speed

    def go_home(self) -> Ticks:
        for _ in range(HOME_TRIES):
            yield from self._travel.to(self._home.xy, lambda: self._gaze(None))
            if self.has_arrived:
                if not self.navigator.why_no_base():
                    yield from self.navigator.turn(wrap(self._home.yaw - self._sensors.pose().yaw), HASTE)
                return

    def _look_about(self) -> Ticks:
        here = self.navigator.sense_at_rest().xy
        self._coverage.add_hits(self.navigator.obstacles)
        middle, arc = narrowest_arc(self._coverage.gains(here[None])[0], SWEPT_SHARE)
        yield from self._sweeper.sweep(middle, max(arc, self._sweeper.width / 2), self._pitch)

    def _gaze(self, target: Listed | None) -> np.ndarray | None:
        """On the way, the head looks at the target once that is near, and until then at what is least known."""
        pose = self._sensors.pose()
        if target and math.dist(pose.xy, target.centre[:2]) < LOOKED_AT_RANGE + target.radius:
            return target.centre
        if self._clock.seconds() >= self._next_glance:
            self._next_glance = self._clock.seconds() + GLANCE
            unknown = self._least_known(pose)
            self._glanced_at = self._unsure_nearby(pose) if unknown is None else unknown
        return self._glanced_at

    def _least_known(self, pose: Pose) -> np.ndarray | None:
        right, left = self._sweeper.pan_limits
        pans = np.array([wrap(each - pose.yaw - self._body.camera_yaw) for each in BEARINGS])
        in_view = round(self._sweeper.width / STEP)
        gains = in_view * ndimage.uniform_filter1d(self._coverage.gains(pose.xy[None])[0], in_view, mode="wrap")
        gains[(pans < right) | (pans > left)] = 0
        if gains.max() >= LEAST_GLANCE_GAIN:
            looking = Pose(pose.x, pose.y, BEARINGS[gains.argmax()])
            return np.append(looking.ahead(LOOKED_AT_RANGE), LOOKED_AT_HEIGHT)
        return None

    def _unsure_nearby(self, pose: Pose) -> np.ndarray | None:
        """The nearest one that the head can turn to, but for the one that it has just looked at."""
        right, left = self._sweeper.pan_limits
        centres = [
            each.centre
            for each in self._targets
            if each.centre is not self._glanced_at
            and math.dist(pose.xy, each.centre[:2]) < LOOKED_AT_RANGE + each.radius
            and right <= wrap(bearing(pose.xy, each.centre) - pose.yaw - self._body.camera_yaw) <= left
        ]
        return min(centres, key=lambda centre: math.dist(centre[:2], pose.xy), default=None)
