"""What carrying out a goal needs from a robot. Positions are in the odometry frame, whose floor is z = 0."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np

from active_recognition_ros.geometry import Pose
from owod_ros.camera import Intrinsics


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
    depth: Depth | None


@dataclass(frozen=True)
class Scan:
    stamp: float
    angles: np.ndarray
    ranges: np.ndarray  # infinite where nothing is in range, NaN where the reading is invalid
    laser: np.ndarray  # [4, 4]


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

    def seconds(self) -> float:
        """A steady clock, for time limits."""

    def sleep(self, seconds: float) -> None: ...

    def stamp(self) -> float:
        """The present, on the clock that the sensors stamp with."""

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
