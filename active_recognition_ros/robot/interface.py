"""What carrying out a goal needs from a robot.

Positions are in the fixed frame: the odometry's, whose floor is z = 0, or the base's if there are no wheels.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from active_recognition_ros.geometry import Pose, apply
from owod_ros.camera import Intrinsics

PERIOD, POLL = 0.05, 0.01  # seconds between commands, and between looks at a reading that a standing robot awaits
SETTLING = 0.1  # seconds from coming to rest until images are sharp


class Outcome(IntEnum):
    """As in Recognize.action."""

    CONFIDENT = 1
    NONE_OF_THESE = 2
    UNSURE = 3
    CANCELED = 4
    PREEMPTED = 5
    NO_TARGET = 6
    TARGET_LOST = 7
    BLOCKED = 8
    SENSOR_STALE = 9
    INVALID_GOAL = 10
    ERROR = 11


class Stopped(Exception):
    """Ends a goal early."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


@dataclass(frozen=True)
class Depth:
    stamp: float
    metres: np.ndarray  # [H, W], registered to the colour image
    intrinsics: Intrinsics
    camera: np.ndarray  # [4, 4], the optical frame


@dataclass(frozen=True)
class Frame:
    rgb: np.ndarray
    camera: np.ndarray | None = None  # [4, 4], the optical frame
    intrinsics: Intrinsics | None = None  # given together with `camera`
    depth: Depth | None = None
    why_unplaced: str = ""  # if there is no `camera`


@dataclass(frozen=True)
class Scan:
    stamp: float
    angles: np.ndarray
    ranges: np.ndarray  # not finite where a beam has no return
    laser: np.ndarray  # [4, 4]

    def hits(self) -> np.ndarray:
        """Points [N, 3], in the order of the beams."""
        hit = np.isfinite(self.ranges)
        beams = np.stack([np.cos(self.angles), np.sin(self.angles), 0 * self.angles], axis=1)
        return apply(self.laser, beams[hit] * self.ranges[hit, None])


def to_returns(ranges: ArrayLike, nearest: float, farthest: float) -> np.ndarray:
    """A driver's ranges, with NaN for each way of saying that there was no return. Some leave `farthest` at zero."""
    returns = np.array(ranges, float)
    returns[returns == -np.inf] = nearest  # REP 117: too close to measure
    too_far = returns >= (farthest if farthest > nearest else np.inf)
    returns[too_far | (returns < nearest) | (returns == 0)] = np.nan
    return returns


@dataclass(frozen=True)
class Sighting:
    """The detector's boxes in one image."""

    stamp: float
    ids: np.ndarray
    boxes: np.ndarray
    known: np.ndarray
    scores: np.ndarray


class Robot(Protocol):
    """Readings are the newest ones. One that has gone stale raises `Stopped`; one that never came is None."""

    def begin(self) -> None:
        """Called as a goal starts."""

    def seconds(self) -> float:
        """A clock that never goes back, for time limits."""

    def sleep(self, seconds: float) -> None: ...

    def stamp(self) -> float:
        """The present, on the clock that the sensors stamp with."""

    def require_fresh(self) -> None:
        """Raise `Stopped` if a reading that motion depends on has gone stale, or the base must be left alone."""

    def why_unmovable(self) -> str:
        """Empty if nothing forbids moving this robot."""

    def pose(self) -> Pose: ...

    def is_still(self) -> bool: ...

    def head(self) -> np.ndarray | None:
        """Pan and tilt."""

    def scan(self) -> Scan | None: ...

    def depth(self) -> Depth | None: ...

    def sighting(self) -> Sighting | None: ...

    def frame(self, stamp: float) -> Frame | None:
        """The image of that time, or a later one from the same pose. None if there is neither."""

    def can_drive(self) -> bool:
        """Whether anything listens to `drive`."""

    def drive(self, linear: float, angular: float) -> None: ...

    def aim_head(self, pan: float, tilt: float, seconds: float) -> None: ...

    def camera(self) -> np.ndarray:
        """A wrist camera's optical frame [4, 4]."""

    def can_reach(self) -> bool:
        """Whether anything listens to `reach`."""

    def reach(self, camera: np.ndarray) -> None: ...

    def teach(
        self, label: str, views: Sequence[tuple[np.ndarray, np.ndarray]]
    ) -> Callable[[], tuple[bool, str] | None]:
        """Send the detector images with boxes. What is returned gives None, and then its success and message."""


def ticks(
    robot: Robot, check: Callable[[], None], seconds: float, outcome: Outcome, failure: str, period: float = PERIOD
) -> Iterator[None]:
    """A control loop that the caller must leave within `seconds`, or the goal ends."""
    deadline = robot.seconds() + seconds
    while (now := robot.seconds()) < deadline:
        check()
        yield
        robot.sleep(max(now + period - robot.seconds(), 0.005))
    raise Stopped(outcome, failure)
