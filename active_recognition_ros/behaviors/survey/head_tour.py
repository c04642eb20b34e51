"""A survey by a pan-tilt head, which sweeps over all that it can turn to."""

from collections.abc import Sequence

import numpy as np

from active_recognition_ros.behaviors.survey.listing import Listed
from active_recognition_ros.behaviors.survey.sweeping import HASTE, Sweeper
from active_recognition_ros.behaviors.survey.tour import Errand
from active_recognition_ros.geometry import Body, Pose, bearing, pitch_to, wrap
from active_recognition_ros.robot.interface import Robot
from active_recognition_ros.robot.navigator import Navigator, Ticks
from active_recognition_ros.robot.projection import half_view
from active_recognition_ros.robot.readings import Depth

ROW_OVERLAP = 0.35  # of a row's height, so that most things are whole in one row or the next


class HeadTour:
    has_arrived = True
    distance = 0.0
    path: Sequence[Pose] = ()

    def __init__(self, robot: Robot, body: Body, navigator: Navigator) -> None:
        self._sensors = robot.sensors
        self._body = body
        self.navigator = navigator
        self._sweeper = Sweeper(robot, body, navigator)
        self._home = robot.sensors.head()
        self._eye = np.zeros(3)
        self._heading = 0.0  # of the camera, at a pan of zero
        self._half_view = 0.0
        self.why_limited = "joint_states or head_trajectory has no head" if self._home is None else ""

    def note_picture(self, depth: Depth) -> None:
        self._sweeper.note_picture(depth)
        if not self._half_view and self._home is not None:  # the first, which is taken before any move
            self._eye = depth.camera[:3, 3]
            self._heading = Pose.under(depth.camera).yaw - self._home[0]
            self._half_view = half_view(depth.intrinsics)

    def begin(self) -> Ticks:
        if self._home is None:
            return
        right, left = self._body.pan_limits
        first, last = (right, left) if self._home[0] < (right + left) / 2 else (left, right)
        for tilt in self._rows():
            yield from self.navigator.sweep(first, tilt, HASTE)
            yield from self.navigator.sweep(last, tilt, self._sweeper.pace)
            first, last = last, first

    def errands(self, targets: Sequence[Listed]) -> list[Errand]:
        """Their places are a pan and a tilt."""
        head = self._sensors.head()
        if head is None:
            return []
        right, left = self._body.pan_limits
        looks = [(self._look_at(target.centre), target) for target in targets if target.is_fresh]
        reach = self._sweeper.width / 2
        return [
            Errand(look, float(np.abs(look - head).max()), target)
            for look, target in looks
            if right - reach < look[0] < left + reach
        ]

    def travel(self, errand: Errand) -> Ticks:
        pan, tilt = errand.place
        yield from self.navigator.sweep(float(np.clip(pan, *self._body.pan_limits)), tilt, HASTE)

    def rest(self) -> None:
        self.navigator.settle()

    def seconds_home(self) -> float:
        return 0.0

    def go_home(self) -> Ticks:
        if self._home is not None:
            yield from self.navigator.sweep(self._home[0], self._home[1], HASTE)

    def _rows(self) -> np.ndarray:
        """Tilts, from the lowest."""
        up, down = self._body.tilt_limits
        inset = min(self._half_view, (down - up) / 2)  # the picture itself reaches that far beyond its row
        spacing = 2 * self._half_view * (1 - ROW_OVERLAP)
        count = int(np.ceil((down - up - inset) / spacing))
        return np.linspace(down - inset / 2, up + inset / 2, max(count, 1))

    def _look_at(self, point: np.ndarray) -> np.ndarray:
        pan = wrap(bearing(self._eye, point) - self._heading)
        return np.array([pan, self._body.tilt_for(pitch_to(self._eye, point))])
