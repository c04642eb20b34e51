"""Turns, drives and aims the head, closed on odometry and within limits."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from active_recognition_ros.geometry import Body, Pose, bearing, wrap
from active_recognition_ros.robot.free_space import FreeSpace
from active_recognition_ros.robot.interface import Outcome, Robot, Stopped
from owod_ros.settings import setting

PERIOD = 0.05  # seconds
HEAD_SPEED = 1.0  # rad/s
DRIVING_PITCH = 0.55  # shows the floor ahead and any tabletop over it
SETTLING = 0.1  # seconds after odometry reads still


@dataclass(frozen=True)
class Limits:
    max_speed: float = setting(0.3, "Top speed in m/s.", 0.05, 1.0)
    max_turn_speed: float = setting(0.8, "Top turning speed in rad/s.", 0.1, 2.0)
    max_acceleration: float = setting(0.5, "In m/s². An emergency stop is sent at once.", 0.1, 3.0)
    max_turn_acceleration: float = setting(1.5, "In rad/s².", 0.2, 6.0)
    clearance: float = setting(0.1, "Metres kept between the body and any obstacle.", 0.05, 2.0)
    max_range: float = setting(5.0, "Metres that the robot may be from where the goal began.", 0.0, 50.0)


class Driver:
    """The base only turns on the spot and drives forwards, so that it always goes where its sensors look.

    `check` is called before every command, and raises `Stopped` to end the goal.
    """

    def __init__(self, robot: Robot, body: Body, limits: Limits, check: Callable[[], None]) -> None:
        self._robot, self._body, self._limits, self._check = robot, body, limits, check
        self._space = FreeSpace(body, limits.clearance)
        self._velocity = np.zeros(2)
        self._head_goal: np.ndarray | None = None
        self._origin: np.ndarray | None = None
        self._has_moved = False
        self.distance = 0.0  # metres driven

    def why_immobile(self) -> str:
        """Empty if the base may drive. A laser misses tabletops and a depth camera has a blind zone: it takes both."""
        if not self._robot.can_drive():
            return "nothing subscribes to cmd_vel"
        if self._robot.scan() is None:
            return "there is no scan to show that the way is free"
        if self._robot.depth() is None:
            return "there is no registered depth image to show that the way is free"
        return ""

    def may_go(self, destination: np.ndarray) -> bool:
        position = self._sense().xy
        self._origin = position if self._origin is None else self._origin
        in_range = math.dist(self._origin, destination) <= self._limits.max_range
        return in_range and math.dist(position, destination) > 0.05 and self._space.is_clear(position, destination)

    def go(self, destination: np.ndarray) -> bool:
        """Drive straight to a point. Returns false, standing still, if the way is or becomes blocked."""
        self._aim(self._body.tilt_for(DRIVING_PITCH))
        self._turn_to(destination)
        settled = self.settle()
        for _ in self._ticks(3, "no new depth image came", Outcome.SENSOR_STALE):
            if (depth := self._robot.depth()) and depth.stamp >= settled:
                break
        limits, previous = self._limits, self._robot.pose().xy
        for _ in self._ticks(5 + 3 * math.dist(previous, destination) / limits.max_speed, "the base is stuck"):
            pose = self._sense()
            self.distance, previous = self.distance + math.dist(previous, pose.xy), pose.xy
            remaining, error = math.dist(pose.xy, destination), wrap(bearing(pose.xy, destination) - pose.yaw)
            if remaining < 0.05 or abs(error) > 1:
                break
            if not self._may_advance(pose, destination):
                self.halt()
                return False
            self._steer(min(math.sqrt(limits.max_acceleration * remaining), 1.5 * remaining), 1.5 * error)
        self._brake()
        return remaining < 0.2

    def face(self, point: np.ndarray) -> None:
        """Centre a point [3] in the image."""
        self._aim(self._body.tilt_towards(self._robot.pose().xy, point))
        self._turn_to(point, self._body.camera_mount[5])

    def settle(self) -> float:
        """Wait until the base and the head are still. Returns the stamp from which images are sharp."""
        for _ in self._ticks(5, "the base or the head did not come to rest at its goal"):
            head = self._robot.head()
            arrived = head is None or self._head_goal is None or np.abs(head - self._head_goal).max() < 0.04
            if arrived and self._robot.is_still():
                break
        self._head_goal = None
        return self._robot.stamp() + SETTLING

    def halt(self) -> None:
        """Command a stop at once. If this goal never moved the robot, say nothing: someone else may be driving."""
        self._velocity = np.zeros(2)
        if self._has_moved:
            self._robot.drive(0.0, 0.0)

    def finish(self) -> None:
        """Leave the base and the head still. Unlike the other calls, this one cannot be interrupted."""
        self.halt()
        try:
            if self._head_goal is not None and (head := self._robot.head()) is not None:
                self._robot.aim_head(head[0], head[1], PERIOD)
            deadline = self._robot.seconds() + 2
            while self._has_moved and self._robot.seconds() < deadline and not self._robot.is_still():
                self._robot.sleep(PERIOD)
                self.halt()
        except Stopped:  # with odometry gone, stillness cannot be confirmed
            self.halt()

    def _may_advance(self, pose: Pose, destination: np.ndarray) -> bool:
        """The rest of the path must be clear, and what lies straight ahead must be both clear and in view."""
        lookahead = 0.5 + self._velocity[0] ** 2 / self._limits.max_acceleration
        ahead = pose.xy + min(lookahead, math.dist(pose.xy, destination)) * pose.matrix[:2, 0]
        clear = self._space.is_clear(pose.xy, destination) and self._space.is_clear(pose.xy, ahead)
        return clear and self._space.is_watched(pose.xy, ahead)

    def _turn_to(self, point: np.ndarray, offset: float = 0.0) -> None:
        limits = self._limits
        for _ in self._ticks(5 + 3 * math.pi / limits.max_turn_speed, "the base does not turn"):
            pose = self._sense()
            error = wrap(bearing(pose.xy, point) - pose.yaw - offset)
            if abs(error) < 0.03:
                break
            speed = min(math.sqrt(limits.max_turn_acceleration * abs(error)), 0.08 + 2.5 * abs(error))
            self._steer(0, math.copysign(speed, error))
        self._brake()

    def _aim(self, tilt: float) -> None:
        if (head := self._robot.head()) is not None:
            self._check()
            self._head_goal = goal = np.array([0, tilt])
            self._robot.aim_head(goal[0], goal[1], max(0.2, np.abs(goal - head).max() / HEAD_SPEED))

    def _brake(self) -> None:
        while self._velocity.any():
            self._check()
            self._steer(0, 0)
            self._robot.sleep(PERIOD)

    def _steer(self, linear: float, angular: float) -> None:
        limits = self._limits
        top = np.array([limits.max_speed, limits.max_turn_speed])
        change = PERIOD * np.array([limits.max_acceleration, limits.max_turn_acceleration])
        self._velocity = np.clip(
            np.clip((linear, angular), -top, top), self._velocity - change, self._velocity + change
        )
        self._has_moved = True
        self._robot.drive(*self._velocity.tolist())

    def _sense(self) -> Pose:
        pose, scan, depth = self._robot.pose(), self._robot.scan(), self._robot.depth()
        if scan is None or depth is None:
            raise Stopped(Outcome.SENSOR_STALE, "the scan or the registered depth image went missing")
        self._space.update(scan, depth)
        return pose

    def _ticks(self, seconds: float, failure: str, outcome: Outcome = Outcome.BLOCKED) -> Iterator[None]:
        return ticks(self._robot, self._check, seconds, outcome, failure)


def ticks(robot: Robot, check: Callable[[], None], seconds: float, outcome: Outcome, failure: str) -> Iterator[None]:
    """A control loop that the caller must leave within `seconds`, or the goal ends."""
    deadline = robot.seconds() + seconds
    while robot.seconds() < deadline:
        check()
        yield
        robot.sleep(PERIOD)
    raise Stopped(outcome, failure)
