"""The view grid's moves on a wrist camera or a turntable, whose own controller takes the camera to each viewpoint."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from active_recognition_ros.geometry import OPTICAL, Pose, bearing, pitch_to, transform
from active_recognition_ros.recognition import grid
from active_recognition_ros.robot.free_space import passes_within
from active_recognition_ros.robot.interface import SETTLING, Outcome, Robot, Stopped, ticks
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.target import Target

AIMED = 0.15  # radians between the optical axis and the one asked for
ELEVATIONS = ((min(grid.UPRIGHT) - 0.5) * grid.STEP, (max(grid.UPRIGHT) + 0.5) * grid.STEP)


class GridMover:
    """The grid is the sphere about the target that the first view lies on, so a turntable keeps its one ring."""

    def __init__(self, robot: Robot, limits: Limits, check: Callable[[], None]) -> None:
        self._robot, self._limits, self._check = robot, limits, check
        self._lock = threading.Lock()  # so that no viewpoint can follow another thread's `halt`
        self._start: np.ndarray | None = None
        self._centre, self._cell = np.zeros(3), np.zeros(2)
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
        limits, position = self._limits, camera[:3, 3]
        if self._start is None:
            self._start, self._centre, self._cell = position, target.centre, _angles(position, target.centre)
            self.path.append(Pose.under(camera))
        start, radius = self._start, math.dist(self._start, self._centre)
        stand_off = max(target.radius, target.height / 2) + limits.stand_off

        def destination(azimuth: float, elevation: float) -> np.ndarray | None:
            point = self._centre + radius * grid.direction(azimuth, elevation)
            inside = ((point >= limits.workspace_min) & (point <= limits.workspace_max)).all()
            if inside and ELEVATIONS[0] <= elevation <= ELEVATIONS[1] and math.dist(start, point) <= limits.max_range:
                return None if passes_within(target.centre[None], position, point, stand_off) else point
            return None

        self.destinations = [destination(*self._cell + np.multiply(step, grid.STEP)) for step in grid.MOVES.values()]
        self.why_stuck = "" if any(p is not None for p in self.destinations) else "no viewpoint is in the workspace"
        if not self._robot.can_reach():
            self.destinations, self.why_stuck = [None] * len(self.names), "nothing subscribes to viewpoint"

    def move(self, index: int, target: Target, camera: np.ndarray) -> float:
        position, limits = self.destinations[index], self._limits
        assert position is not None
        self._cell = azimuth, elevation = _angles(position, self._centre)
        goal = transform(position.tolist(), (0, elevation, azimuth + math.pi)) @ OPTICAL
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
            still = np.abs(now - recent[0]).max() < 0.003
            if aimed and still and math.dist(now[:3, 3], position) < limits.arrival_tolerance:
                break
        self._travelling = False
        return self._robot.stamp() + SETTLING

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
