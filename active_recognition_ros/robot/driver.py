"""Turns, drives and aims the head, closed on odometry and within limits."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from active_recognition_ros.geometry import Body, Pose, bearing, pitch_to, wrap
from active_recognition_ros.robot.free_space import BLIND, LOW, FreeSpace
from active_recognition_ros.robot.interface import PERIOD, POLL, SETTLING, Depth, Outcome, Robot, Stopped, ticks
from active_recognition_ros.robot.limits import Limits

STALL = 2.0  # seconds of driving with no progress


class Driver:
    """The base only turns on the spot and drives forwards, so that it always goes where its sensors look.

    `check` is called before every command, and raises `Stopped` to end the goal.
    """

    def __init__(self, robot: Robot, body: Body, limits: Limits, check: Callable[[], None]) -> None:
        self._robot, self._body, self._limits, self._check = robot, body, limits, check
        self._lock = threading.Lock()  # so that no command can follow another thread's `halt`
        self._velocity, self._commanded = np.zeros(2), -math.inf
        self._head_goal: np.ndarray | None = None
        self._overhang = limits.overhang
        self._has_moved = False
        self._yaw, self._turned = 0.0, 0.0  # the last heading, and the net turn in this move
        self.space = FreeSpace(body, limits.clearance)
        self.path: list[Pose] = []
        self.distance = 0.0  # metres driven

    def why_immobile(self) -> str:
        """Empty if the base may drive, and not only turn."""
        if self._robot.scan() is not None:
            return ""
        if (depth := self._robot.depth()) is None:
            return "there is neither a scan nor registered depth to show that the way is free"
        mount = self._body.camera_mount
        steepest = mount[4] + (self._body.tilt_limits[1] if self._robot.head() is not None else 0)
        if steepest < self._driving_pitch(depth):
            return "there is no scan, and the depth camera cannot see just in front of the base"
        return ""

    def survey(self) -> Pose:
        """Take in the newest readings, with the robot at rest."""
        # A head sweeps depth over the whole path, and a fixed camera sees all but its nearest part.
        unseen = 1.0 if self._robot.depth() is None else 0.5 if self._robot.head() is None else 0.0
        self._overhang = unseen * self._limits.overhang
        return self._sense(with_depth=True)

    def is_clear(self, start: np.ndarray, end: np.ndarray) -> bool:
        return self.space.is_clear(start, end, self._overhang)

    def go(self, destination: np.ndarray) -> bool:
        """Drive straight to a point. Returns false, standing still, if the way is or becomes blocked."""
        self.survey()
        first, *others = self._sweep()
        self._aim_ahead(first)
        self._turned = 0.0
        self._turn_to(destination)
        self._look_down_the_path()
        for pitch in others:
            self._aim_ahead(pitch)
            self._look_down_the_path()
        limits, previous = self._limits, self._robot.pose().xy
        progress = previous, self._robot.seconds()
        for _ in self._ticks(5 + 3 * math.dist(previous, destination) / limits.max_speed, "the base is stuck"):
            pose = self._sense(with_depth=True)
            self.distance, previous = self.distance + math.dist(previous, pose.xy), pose.xy
            remaining, error = math.dist(pose.xy, destination), wrap(bearing(pose.xy, destination) - pose.yaw)
            if remaining < 0.05 or abs(error) > 1:
                break
            if math.dist(progress[0], pose.xy) > 0.02:
                progress = pose.xy, self._robot.seconds()
            elif self._robot.seconds() > progress[1] + STALL:  # it may be pushing against something that no sensor sees
                raise Stopped(Outcome.BLOCKED, "the base is stuck")
            if not self._may_advance(pose, destination):
                self.halt()
                return False
            self._steer(min(math.sqrt(limits.max_acceleration * remaining), 1.5 * remaining), 1.5 * error)
        self._brake()
        return remaining < 0.2

    def face(self, point: np.ndarray) -> None:
        """Centre a point [3] in the image, by turning the base."""
        self._aim(np.array([0, self._body.tilt_towards(self._robot.pose().xy, point)]))
        self._turn_to(point, self._body.camera_mount[5], unwind=True)

    def look_at(self, point: np.ndarray, camera: np.ndarray) -> None:
        """Centre a point [3] by the head alone, as far as its limits allow. `camera` is the optical frame now."""
        if (head := self._robot.head()) is not None:
            origin, ahead = camera[:3, 3], camera[:3, 3] + camera[:3, 2]
            pan = wrap(bearing(origin, point) - bearing(origin, ahead))
            self._aim(head + np.array([pan, pitch_to(origin, point) - pitch_to(origin, ahead)]))

    def settle(self) -> float:
        """Wait until the base and the head are still. Returns the stamp from which images are sharp."""
        failure = "the base or the head did not come to rest at its goal"
        for _ in self._ticks(3 + math.tau / self._limits.max_head_speed, failure, period=POLL):
            head = self._robot.head()
            arrived = head is None or self._head_goal is None or np.abs(head - self._head_goal).max() < 0.04
            if arrived and (self._limits.motion == "head" or self._robot.is_still()):
                break
        self._head_goal = None
        return self._robot.stamp() + SETTLING

    def halt(self) -> None:
        """Command a stop at once, from any thread. If this goal never moved the base, someone else may be driving."""
        with self._lock:
            self._velocity = np.zeros(2)
            if self._has_moved:
                self._robot.drive(0.0, 0.0)
            goal, self._head_goal = self._head_goal, None
            with suppress(Stopped):  # where the head is is unknown, and its last trajectory ends by itself
                if goal is not None and (head := self._robot.head()) is not None:
                    self._robot.aim_head(head[0], head[1], PERIOD)

    def finish(self) -> None:
        """Leave the base and the head still. Unlike the other calls, this one cannot be interrupted."""
        self.halt()
        with suppress(Stopped):  # with odometry gone, stillness cannot be confirmed
            deadline = self._robot.seconds() + 2
            while self._has_moved and self._robot.seconds() < deadline and not self._robot.is_still():
                self._robot.sleep(PERIOD)
                self.halt()
        self._has_moved = False

    def _sweep(self) -> list[float]:
        """The pitches to look along a path with: at the robot's top, at its foot if no laser does, and for driving."""
        if (depth := self._robot.depth()) is None or self._robot.head() is None:
            return [0.0]
        top = _half_view(depth) - math.atan2(self._body.height + 0.05 - self._body.camera_mount[2], 0.6)
        return [top, *([math.pi / 2] if self._robot.scan() is None else []), self._driving_pitch(depth) + 0.06]

    def _driving_pitch(self, depth: Depth) -> float:
        """The pitch at which the image's lower edge just reaches the place before the base."""
        x, _, z = self._body.camera_mount[:3]
        return math.atan2(z - LOW, self._body.radius + BLIND - x) - _half_view(depth)

    def _look_down_the_path(self) -> None:
        settled = self.settle()
        for _ in self._ticks(5, "no new depth image came", Outcome.SENSOR_STALE):
            if (depth := self._robot.depth()) is None or depth.stamp >= settled:
                break
        self._sense(with_depth=True)

    def _may_advance(self, pose: Pose, destination: np.ndarray) -> bool:
        """The rest of the path must be clear, and what lies straight ahead must also be shown free."""
        lookahead = 0.4 + self._velocity[0] ** 2 / self._limits.max_acceleration
        ahead = pose.xy + min(lookahead, math.dist(pose.xy, destination)) * pose.matrix[:2, 0]
        clear = self.is_clear(pose.xy, destination) and self.is_clear(pose.xy, ahead)
        return clear and self.space.is_shown_free(pose.xy, ahead)

    def _turn_to(self, point: np.ndarray, offset: float = 0.0, unwind: bool = False) -> None:
        """To `unwind` is to turn back the way that it came, so that odometry's error in the two turns cancels."""
        limits = self._limits
        for _ in self._ticks(5 + 3 * math.pi / limits.max_turn_speed, "the base does not turn"):
            pose = self._sense(with_depth=False)  # a turning camera's pose is too rough to place the floor
            error = wrap(bearing(pose.xy, point) - pose.yaw - offset)
            if unwind and abs(error) > math.pi / 2:
                error = wrap(error + self._turned) - self._turned
            if abs(error) < 0.03:
                break
            if self.space.is_touched(pose.xy):
                raise Stopped(Outcome.BLOCKED, "the scan shows something within `radius`, so the base cannot turn")
            speed = min(math.sqrt(limits.max_turn_acceleration * abs(error)), 0.08 + 2.5 * abs(error))
            self._steer(0, math.copysign(speed, error))
        self._brake()

    def _aim_ahead(self, pitch: float) -> None:
        if self._robot.depth() is not None:
            self._aim(np.array([-self._body.camera_mount[5], self._body.tilt_for(pitch)]))

    def _aim(self, angles: np.ndarray) -> None:
        if (head := self._robot.head()) is not None:
            goal = angles.clip(*np.transpose([self._body.pan_limits, self._body.tilt_limits]))
            with self._lock:
                self._check()
                self._head_goal = goal
                self._robot.aim_head(
                    goal[0], goal[1], max(0.2, np.abs(goal - head).max() / self._limits.max_head_speed)
                )

    def _brake(self) -> None:
        for _ in self._ticks(30, "the base did not brake"):
            if not self._velocity.any():
                break
            self._steer(0, 0)

    def _steer(self, linear: float, angular: float) -> None:
        limits, now = self._limits, self._robot.seconds()
        top = np.array([limits.max_speed, limits.max_turn_speed])
        change = min(now - self._commanded, PERIOD) * np.array([limits.max_acceleration, limits.max_turn_acceleration])
        with self._lock:
            self._check()
            wanted = np.clip((linear, angular), -top, top)
            self._velocity = np.clip(wanted, self._velocity - change, self._velocity + change)
            self._has_moved, self._commanded = True, now
            self._robot.drive(*self._velocity.tolist())

    def _sense(self, with_depth: bool) -> Pose:
        if (scan := self._robot.scan()) is not None:
            self.space.add_scan(scan)
        if with_depth:
            self.space.add_depth(self._robot.depth())
        pose = self._robot.pose()
        self._turned += wrap(pose.yaw - self._yaw) if self.path else 0.0
        self._yaw = pose.yaw
        if not self.path or math.dist(pose.xy, self.path[-1].xy) > 0.02:
            self.path.append(pose)
        return pose

    def _ticks(
        self, seconds: float, failure: str, outcome: Outcome = Outcome.BLOCKED, period: float = PERIOD
    ) -> Iterator[None]:
        for _ in ticks(self._robot, self._check, seconds, outcome, failure, period):
            self._robot.require_fresh()
            yield


def _half_view(depth: Depth) -> float:
    """The lesser of the two half angles of view, since the camera may be on its side."""
    lens = depth.intrinsics
    return math.atan(min(lens.width / lens.fx, lens.height / lens.fy) / 2)
