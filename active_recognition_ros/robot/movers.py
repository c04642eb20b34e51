"""The policy's moves on a base or a head."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from active_recognition_ros.geometry import Body, Pose, passes_within
from active_recognition_ros.recognition import orbit
from active_recognition_ros.robot.driver import Driver
from active_recognition_ros.robot.floor_map import FloorMap
from active_recognition_ros.robot.interface import Outcome, Robot, Stopped
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.target import Target

CENTRE = "centre"
OFF_CENTRE = 0.1  # radians
MOST_BLOCKS = 3  # moves in a row
SAME_PLACE = 0.2  # metres


class Mover(Protocol):
    """One kind of robot. Cameras are optical frames [4, 4]."""

    names: Sequence[str]  # of the moves, as last planned
    destinations: Sequence[np.ndarray | None]  # [3] for each move, or None where it is not allowed
    why_stuck: str

    @property
    def path(self) -> Sequence[Pose]: ...

    @property
    def distance(self) -> float: ...

    @property
    def obstacles(self) -> np.ndarray: ...

    def proprioception(self, target: Target, cameras: Sequence[np.ndarray], fill: float) -> np.ndarray:
        """p_t, from the cameras of all views so far and the share of the image's height that the target fills."""

    def plan(self, target: Target, camera: np.ndarray) -> None: ...

    def move(self, index: int, target: Target, camera: np.ndarray) -> float:
        """Returns the stamp from which images show the new view."""

    def halt(self) -> None:
        """Command a stop at once, from any thread."""

    def finish(self) -> None:
        """Leave the robot still."""


class OrbitMover:
    """Drives about the target. A robot that may not drive has one move, which centres the target in the image."""

    def __init__(
        self, robot: Robot, body: Body, limits: Limits, check: Callable[[], None], floor: FloorMap | None = None
    ) -> None:
        self._robot, self._body, self._limits = robot, body, limits
        self._driver = Driver(robot, body, limits, check, floor)
        self._refused: list[np.ndarray] = []  # the destinations of the last moves, if those were blocked
        self._centred = False
        self.halt, self.finish, self.path = self._driver.halt, self._driver.finish, self._driver.path
        self.names: Sequence[str] = list(orbit.MOVES)
        self.destinations: Sequence[np.ndarray | None] = [None] * len(self.names)
        self.why_stuck = ""

    @property
    def distance(self) -> float:
        return self._driver.distance

    @property
    def obstacles(self) -> np.ndarray:
        return self._driver.way.obstacles

    def proprioception(self, target: Target, cameras: Sequence[np.ndarray], fill: float) -> np.ndarray:
        circle = _orbit(target)
        polar = np.array([circle.polar(camera[:2, 3]) for camera in cameras])
        return orbit.proprioception(
            polar[:1], polar[-2:][:1], polar[-1:], np.array([circle.nearest]), np.array([fill])
        )[0]

    def plan(self, target: Target, camera: np.ndarray) -> None:
        count, height = len(orbit.MOVES), camera[2, 3]
        self.names, self.destinations = list(orbit.MOVES), [None] * count
        self.why_stuck = self._robot.why_unmovable()
        if self.why_stuck:
            return
        self.why_stuck = self._why_no_base()
        if not self.why_stuck:
            position = self._driver.survey().xy
            self.why_stuck = self._driver.way.why_immobile()
        if not self.why_stuck:
            self.destinations = [
                np.append(point, height) if point is not None and self._may_go(position, point, target) else None
                for point in _orbit(target).destinations(position)
            ]
            self.why_stuck = "" if any(point is not None for point in self.destinations) else "no move is free"
        sight = target.centre - camera[:3, 3]
        off_centre = camera[:3, 2] @ sight < math.cos(OFF_CENTRE) * np.linalg.norm(sight)
        can_turn = not self._why_no_base() or self._robot.head() is not None
        if self.why_stuck and off_centre and can_turn and not self._centred:
            self.names, self.destinations = [CENTRE] * count, [camera[:3, 3]] * count

    def move(self, index: int, target: Target, camera: np.ndarray) -> float:
        self._centred = True
        if self.names[index] != CENTRE and (destination := self.destinations[index]) is not None:
            arrived = self._driver.go(destination[:2])
            self._refused = [] if arrived else [*self._refused, destination[:2]]
            if len(self._refused) == MOST_BLOCKS:
                raise Stopped(Outcome.BLOCKED, f"three moves in a row were blocked: {self._driver.refusal}")
        if self._why_no_base():
            self._driver.look_at(target.centre, camera)
        else:
            self._driver.face(target.centre)
        return self._driver.settle()

    def _why_no_base(self) -> str:
        if self._limits.motion == "head":
            found = self._robot.head() is not None
            return "a head has no other view" if found else "joint_states or head_trajectory has no head"
        return "" if self._robot.can_drive() else "nothing subscribes to cmd_vel"

    def _may_go(self, start: np.ndarray, end: np.ndarray, target: Target) -> bool:
        limits = self._limits
        if math.dist(start, end) < 0.05 or math.dist(self.path[0].xy, end) > limits.max_range:
            return False
        if any(math.dist(end, place) < SAME_PLACE for place in self._refused):
            return False
        stand_off = target.radius + self._body.radius + limits.stand_off
        too_close = passes_within(target.centre[None, :2], start, end, stand_off)
        return not too_close and self._driver.way.may_try(start, end)


def _orbit(target: Target) -> orbit.Orbit:
    return orbit.Orbit(target.centre[:2], orbit.nearest_distance(target.radius, target.height))
