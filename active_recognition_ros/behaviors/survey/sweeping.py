"""Carries the camera across a range of bearings, by the head as far as that reaches, and by the base for the rest."""

import math

import numpy as np

from active_recognition_ros.behaviors.survey.coverage import BEARINGS, PICTURES_NEEDED
from active_recognition_ros.geometry import Body, wrap
from active_recognition_ros.robot.interface import Robot
from active_recognition_ros.robot.navigator import Navigator, Ticks
from active_recognition_ros.robot.readings import Depth
from active_recognition_ros.robot.sharpness import SHARP_PACE

HASTE = math.inf  # as a pace: as fast as the limits allow
SLOWEST_PACE = 0.1  # rad/s
USUAL_WIDTH = 1.0  # radians of view, until a picture tells
GAP_MEMORY = 0.8  # of the mean time between two pictures, at each new one
LONGEST_GAP = 5.0  # seconds; a longer one was a pause, and says nothing of the computer
SLIGHT = 0.05  # radians that are not worth a turn
STEP = math.tau / len(BEARINGS)


class Sweeper:
    def __init__(self, robot: Robot, body: Body, navigator: Navigator) -> None:
        self._sensors = robot.sensors
        self._body = body
        self._navigator = navigator
        self._stamp = -math.inf  # of the newest picture
        self._gap = 0.0  # the mean seconds between two
        self.width = USUAL_WIDTH

    def note_picture(self, depth: Depth) -> None:
        lens = depth.intrinsics
        self.width = 2 * math.atan(lens.width / lens.fx / 2)
        gap = depth.stamp - self._stamp
        if gap < LONGEST_GAP:
            self._gap = GAP_MEMORY * self._gap + (1 - GAP_MEMORY) * gap
        self._stamp = depth.stamp

    @property
    def pace(self) -> float:
        """On a slow computer, slow enough for each thing to be in enough pictures."""
        seconds_in_view = (PICTURES_NEEDED + 1) * self._gap
        return max(min(SHARP_PACE, self.width / max(seconds_in_view, SLIGHT)), SLOWEST_PACE)

    @property
    def pan_limits(self) -> tuple[float, float]:
        right, left = self._body.pan_limits
        return (0.0, 0.0) if self._sensors.head() is None else (right, left)

    def sweep(self, middle: float, arc: float, pitch: float) -> Ticks:
        """Over `arc` radians about the bearing `middle`, from the nearer end, at that pitch below the horizon."""
        navigator = self._navigator
        heading = navigator.sense_at_rest().yaw + self._body.camera_yaw
        head = self._sensors.head()
        looking = heading + (0.0 if head is None else head[0])
        if arc >= math.tau - self.width / 2:  # all round, so any end will do
            middle = looking + arc / 2
        way = min((1, -1), key=lambda way: abs(wrap(middle - way * arc / 2 - looking)))
        to_first = wrap(middle - way * arc / 2 - heading)
        first_pan = float(np.clip(to_first, *self.pan_limits))
        last_pan = float(np.clip(first_pan + way * arc, *self.pan_limits))
        tilt = self._body.tilt_for(pitch)

        yield from self._turn(to_first - first_pan, HASTE)
        yield from navigator.sweep(first_pan, tilt, HASTE)
        yield from navigator.sweep(last_pan, tilt, self.pace)
        yield from self._turn(first_pan + way * arc - last_pan, self.pace)

    def _turn(self, angle: float, pace: float) -> Ticks:
        if abs(angle) > SLIGHT and not self._navigator.why_no_base():
            yield from self._navigator.turn(angle, pace)


def narrowest_arc(gains: np.ndarray, share: float) -> tuple[float, float]:
    """The middle and the width of the least run of BEARINGS that holds that share of their gains."""
    count = len(BEARINGS)
    runs = (np.arange(count)[:, None] + np.arange(count)) % count
    lengths = (gains[runs].cumsum(axis=1) < share * gains.sum()).sum(axis=1) + 1
    first = int(lengths.argmin())
    arc = lengths[first] * STEP
    return BEARINGS[first] + (arc - STEP) / 2, arc
