"""How a survey gets about: the errands that it runs, their order, and what each kind of robot must offer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from active_recognition_ros.behaviors.survey.listing import Listed
from active_recognition_ros.geometry import Pose
from active_recognition_ros.robot.navigator import Navigator, Ticks
from active_recognition_ros.robot.readings import Depth

MOST_FIRSTS = 20  # the nearest errands, which are tried as the first; this bounds the time that choosing takes


@dataclass(frozen=True, eq=False)
class Errand:
    place: np.ndarray  # [2], to which it goes
    metres: float  # to there
    target: Listed | None = None  # with none, it goes to look about


class Tour(Protocol):
    """To end one of its motions early, drop the `Ticks` and call `rest`."""

    why_limited: str  # why the robot cannot get about as its kind does; empty if it can

    @property
    def navigator(self) -> Navigator | None:
        """For the looks at single objects to share."""

    @property
    def path(self) -> Sequence[Pose]: ...

    @property
    def distance(self) -> float: ...

    def note_picture(self, depth: Depth) -> None:
        """The detector has looked at that one."""

    def begin(self) -> Ticks:
        """The first look about."""

    def errands(self, targets: Sequence[Listed]) -> list[Errand]:
        """One for each target that can be got at, and one for each place from which a look about is worth the trip.

        Only a base that drives goes to a target which this survey has not seen.
        """

    def travel(self, errand: Errand) -> Ticks:
        """It ends with the target in view, or having looked about, unless `has_arrived` is then false."""

    @property
    def has_arrived(self) -> bool: ...

    def rest(self) -> None:
        """End a motion, and wait until the camera is still."""

    def seconds_home(self) -> float:
        """A generous estimate."""

    def go_home(self) -> Ticks:
        """To the pose in which the survey began, unless `has_arrived` is then false."""


def first_of_shortest_round(errands: Sequence[Errand]) -> Errand:
    """The nearest errand often leaves a far one behind. So each is tried as the first, then always the nearest."""
    places = np.array([errand.place for errand in errands])
    gaps = np.linalg.norm(places[:, None] - places, axis=-1)
    nearest = np.argsort([errand.metres for errand in errands])[:MOST_FIRSTS]
    first = min(nearest, key=lambda index: errands[index].metres + _rest_of_round(gaps, index))
    return errands[first]


def _rest_of_round(gaps: np.ndarray, here: int) -> float:
    left = gaps.copy()
    length = 0.0
    for _ in range(len(gaps) - 1):
        left[:, here] = math.inf
        nearest = int(left[here].argmin())
        length += left[here, nearest]
        here = nearest
    return length
