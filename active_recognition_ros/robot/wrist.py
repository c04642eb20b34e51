"""The view grid's moves on a wrist camera or a turntable, whose own controller takes the camera to each viewpoint."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from active_recognition_ros.geometry import OPTICAL, Pose, bearing, passes_within, pitch_to, transform
from active_recognition_ros.recognition import grid
from active_recognition_ros.robot.interface import SETTLING, Outcome, Robot, Stopped, ticks
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.target import Target

AIMED = 0.15  # radians between the optical axis and the one asked for
STILL = 0.003  # metres, and radians, that a camera at rest moves by in five looks
ELEVATIONS = ((min(grid.UPRIGHT) - 0.5) * grid.STEP, (max(grid.UPRIGHT) + 0.5) * grid.STEP)


class GridMover:
    """The grid is the sphere about the target that the first view lies on, so a turntable keeps its one ring."""

    def __init__(self, robot: Robot, limits: Limits, check: Callable[[], None]) -> None:
        self._robot, self._limits, self._check = robot, limits, check
        self._lock = threading.Lock()  # so that no viewpoint can follow another thread's `halt`
        self._start: np.ndarray | None = None
        self._centre = np.zeros(3)
        self._radius = 0.0
        self._cell = np.zeros(2)  # azimuth and elevation
        self._travelling = False
        self.names: Sequence[str] = list(grid.MOVES)
        self.destinations: Sequence[np.ndarray | None] = [None] * len(self.names)
        self.why_stuck = ""
        self.path: list[Pose] = []
        self.distance, self.obstacles = 0.0, np.empty((0, 2))

    def proprioception(self, target: Target, cameras: Sequence[np.ndarray], fill: float) -> np.ndarray:
        angles = np.array([_angles(camera[:3, 3], target.centre) for camera in cameras])
        return grid.proprioception(angles[:1], angles[-2:][:1], angles[-1:])[0]

    def plan(self, target: Target, camera: np.ndarray) -> None:
        if self._start is None:
            self._start = camera[:3, 3]
            self._centre = target.centre
            self._radius = math.dist(self._start, self._centre)
            self._cell = _angles(self._start, self._centre)
            self.path.append(Pose.under(camera))
        self.destinations = [None] * len(self.names)
        self.why_stuck = self._robot.why_unmovable()
        if not self.why_stuck and not self._robot.can_reach():
            self.why_stuck = "nothing subscribes to viewpoint"
        if not self.why_stuck:
            self.destinations = [self._destination(index, target) for index in range(len(self.names))]
            if all(point is None for point in self.destinations):
                self.why_stuck = "no viewpoint is in the workspace"

    def move(self, index: int, target: Target, camera: np.ndarray) -> float:
        cells = self._route(index)
        self._cell = cells[-1]
        for number, (azimuth, elevation) in enumerate(cells, 1):
            position = self._position(azimuth, elevation)
            goal = transform(position.tolist(), (0, elevation, azimuth + math.pi)) @ OPTICAL
            camera = self._travel(camera, goal, to_rest=number == len(cells))
        self._travelling = False
        return self._robot.stamp() + SETTLING

    def _route(self, index: int) -> np.ndarray:
        """The azimuths and elevations [N, 2] of a move's viewpoints, along the sphere and within `max_step`."""
        turn = np.multiply(grid.MOVES[self.names[index]], grid.STEP)
        # The next one is sent when the camera is within its tolerance of the last.
        step = max(self._limits.max_step - self._limits.arrival_tolerance, self._limits.max_step / 2)
        count = math.ceil(self._radius * np.linalg.norm(turn) / step)
        return np.linspace(self._cell, self._cell + turn, count + 1)[1:]

    def _position(self, azimuth: float, elevation: float) -> np.ndarray:
        return self._centre + self._radius * grid.direction(azimuth, elevation)

    def _destination(self, index: int, target: Target) -> np.ndarray | None:
        assert self._start is not None
        limits = self._limits
        cells = self._route(index)
        points = np.array([self._position(*cell) for cell in cells])
        inside = ((points >= limits.workspace_min) & (points <= limits.workspace_max)).all()
        upright = ELEVATIONS[0] <= cells[-1, 1] <= ELEVATIONS[1]
        if not (inside and upright) or math.dist(self._start, points[-1]) > limits.max_range:
            return None
        stand_off = max(target.radius, target.height / 2) + limits.stand_off
        legs = pairwise([self._position(*self._cell), *points])
        return None if any(passes_within(target.centre[None], *leg, stand_off) for leg in legs) else points[-1]

    def _travel(self, camera: np.ndarray, goal: np.ndarray, to_rest: bool) -> np.ndarray:
        """Send one viewpoint, and return the camera's pose once it is there."""
        limits = self._limits
        self._robot.require_fresh()
        if math.dist(self._robot.camera()[:3, 3], goal[:3, 3]) > limits.max_step + limits.arrival_tolerance:
            raise Stopped(Outcome.BLOCKED, "something else has moved the camera, over max_step from its next viewpoint")
        with self._lock:
            self._check()
            self._travelling = True
            self._robot.reach(goal)
        recent = deque([camera], maxlen=5)
        failure = f"the camera did not reach its viewpoint in {limits.arrival_timeout:g} s"
        for _ in ticks(self._robot, self._check, limits.arrival_timeout, Outcome.BLOCKED, failure):
            self._robot.require_fresh()
            now = self._robot.camera()
            self.distance += math.dist(recent[-1][:3, 3], now[:3, 3])
            self.path.append(Pose.under(now))
            recent.append(now)
            aimed = now[:3, 2] @ goal[:3, 2] > math.cos(AIMED)
            there = math.dist(now[:3, 3], goal[:3, 3]) < limits.arrival_tolerance
            still = np.abs(now - recent[0]).max() < STILL
            if aimed and there and (still or not to_rest):
                break
        return now

    def halt(self) -> None:
        """Asks for the pose that the camera has. If that is unknown, the last viewpoint stands."""
        with self._lock, suppress(Stopped):
            if self._travelling:
                self._travelling = False
                self._robot.reach(self._robot.camera())

    finish = halt


def _angles(position: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Azimuth and elevation."""
    return np.array([bearing(centre, position), pitch_to(position, centre)])
