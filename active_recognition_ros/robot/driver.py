"""Turns, drives and aims the head, closed on odometry and within limits."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from active_recognition_ros.geometry import Body, Pose, apply, bearing, pitch_to, wrap
from active_recognition_ros.robot.floor_map import CELL, REACH, FloorMap, Motion
from active_recognition_ros.robot.gaze import Gaze
from active_recognition_ros.robot.interface import PERIOD, POLL, SETTLING, Outcome, Robot, Stopped, ticks
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.odometry_watch import OdometryJump, OdometryWatch
from active_recognition_ros.robot.way import OBSTACLE, UNSEEN, Way

STALL = 2.0  # seconds of driving with no progress
PROGRESS = 0.02  # metres
ARRIVED = 0.05  # metres from the destination
NEAR_ENOUGH = 0.2  # metres, for a base that has passed it to one side
LEG = 0.3  # metres that the base must have gained, for another look down its path to show more
CREEPING = 10.0  # seconds that a drive may take longer, for its slow start
APPROACH_GAIN = 1.5  # speed for each metre that is left, and turning speed for each radian off course


class Driver:
    """The base only turns on the spot and drives forwards, so that it always goes where its sensors look.

    `check` is called before every command, and raises `Stopped` to end the goal.
    """

    def __init__(
        self, robot: Robot, body: Body, limits: Limits, check: Callable[[], None], floor: FloorMap | None = None
    ) -> None:
        self._robot, self._body, self._limits, self._check = robot, body, limits, check
        self._lock = threading.Lock()  # so that no command can follow another thread's `halt`
        self._velocity = np.zeros(2)
        self._commanded = -math.inf
        self._head_goal: np.ndarray | None = None
        self._has_moved = False
        self._turned = 0.0  # the net turn in this move
        self._odometry = OdometryWatch()
        self.way = Way(floor or FloorMap(body), body, limits)
        self.path: list[Pose] = []
        self.distance = 0.0  # metres driven
        self.refusal = ""  # why the last drive ended early

    def survey(self) -> Pose:
        """Take in the newest readings, with the robot at rest."""
        pose = self._sense()
        self._take_depth(Motion.STILL)
        return pose

    def go(self, destination: np.ndarray) -> bool:
        """Drive straight to a point. Returns false, standing still, if the way is or becomes blocked."""
        self.survey()
        self._turned = 0.0
        while True:
            self._look_down_the_path(destination)
            driven = self.distance
            self.refusal = self._drive_to(destination)
            if self.refusal != UNSEEN or self.distance - driven < LEG:
                return not self.refusal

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
            if self._has_moved:
                self._sense()  # so that the next goal finds the base where the map has it
        self._has_moved = False

    def _look_down_the_path(self, destination: np.ndarray) -> None:
        """Turn to the destination. A head then looks wherever the way is still unseen, and last before the base."""
        view = self.way.view
        if view is None or self._robot.head() is None:
            self._turn_to(destination)
            self._look()
            return
        gaze = Gaze(self._body, view.lens)
        self._aim(gaze.ahead)
        self._turn_to(destination)
        pose = self._look()
        if not self.way.may_be_clear(pose.xy, destination):
            return
        end = pose.xy + min(math.dist(pose.xy, destination), REACH) * pose.matrix[:2, 0]
        for look in (*gaze.glances(pose, self.way.unseen_points(pose.xy, end)), gaze.driving):
            self._aim(look)
            self._look()

    def _look(self) -> Pose:
        """Take in a depth frame from after the base and the head have come to rest."""
        settled = self.settle()
        for _ in self._ticks(5, "no new depth image came", Outcome.SENSOR_STALE):
            if (depth := self._robot.depth()) is None or depth.stamp >= settled:
                break
        return self.survey()

    def _drive_to(self, destination: np.ndarray) -> str:
        """Returns why it stopped short, if it did."""
        try:
            return self._follow_line(destination)
        except Stopped as stop:
            if stop.outcome == Outcome.BLOCKED and self._has_moved:  # it met something that only touch could show
                before = apply(self.way.floor.pose.matrix, np.array([[self._body.radius + CELL, 0, 0]]))
                self.way.floor.add_solids(before)
            raise

    def _follow_line(self, destination: np.ndarray) -> str:
        limits = self._limits
        previous = progress = self._robot.pose().xy
        progressed = self._robot.seconds()
        allowance = CREEPING + 5 + 3 * math.dist(previous, destination) / limits.max_speed
        for _ in self._ticks(allowance, "the base is stuck"):
            pose = self._sense()
            self._take_depth(Motion.DRIVING)
            now = self._robot.seconds()
            self.distance += math.dist(previous, pose.xy)
            previous = pose.xy
            remaining = math.dist(pose.xy, destination)
            error = wrap(bearing(pose.xy, destination) - pose.yaw)
            if remaining < ARRIVED or abs(error) > 1:
                break
            passage = self.way.passage(pose, destination, self._velocity[0], now)
            if passage.refusal:
                self.halt()
                return passage.refusal
            if math.dist(progress, pose.xy) > PROGRESS or not passage.speed:
                progress = pose.xy
                progressed = now
            elif now > progressed + STALL:
                raise Stopped(Outcome.BLOCKED, "the base is stuck")
            braking = math.sqrt(limits.max_acceleration * remaining)
            self._steer(min(passage.speed, braking, APPROACH_GAIN * remaining), APPROACH_GAIN * error)
        self._brake()
        return "" if remaining < NEAR_ENOUGH else OBSTACLE

    def _turn_to(self, point: np.ndarray, offset: float = 0.0, unwind: bool = False) -> None:
        """To `unwind` is to turn back the way that it came, so that odometry's error in the two turns cancels."""
        limits = self._limits
        for _ in self._ticks(5 + 3 * math.pi / limits.max_turn_speed, "the base does not turn"):
            pose = self._sense()
            if self._robot.head() is None:  # turning is a fixed camera's only way to look about
                self._take_depth(Motion.TURNING)
            error = wrap(bearing(pose.xy, point) - pose.yaw - offset)
            if unwind and abs(error) > math.pi / 2:
                error = wrap(error + self._turned) - self._turned
            if abs(error) < 0.03:
                break
            if self.way.laser.is_touched(pose.xy):
                raise Stopped(Outcome.BLOCKED, "the scan shows something within `radius`, so the base cannot turn")
            speed = min(math.sqrt(limits.max_turn_acceleration * abs(error)), 0.08 + 2.5 * abs(error))
            self._steer(0, math.copysign(speed, error))
        self._brake()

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
            self._sense()
            self._steer(0, 0)

    def _steer(self, linear: float, angular: float) -> None:
        limits, now = self._limits, self._robot.seconds()
        top = np.array([limits.max_speed, limits.max_turn_speed])
        change = min(now - self._commanded, PERIOD) * np.array([limits.max_acceleration, limits.max_turn_acceleration])
        with self._lock:
            self._check()
            wanted = np.clip((linear, angular), -top, top)
            self._velocity = np.clip(wanted, self._velocity - change, self._velocity + change)
            self._has_moved = True
            self._commanded = now
            self._odometry.note_command(self._velocity, now)
            self._robot.drive(*self._velocity.tolist())

    def _take_depth(self, motion: Motion) -> None:
        has_head = self._robot.head() is not None
        self.way.add_depth(self._robot.depth(), self._robot.seconds(), has_head, motion)

    def _sense(self) -> Pose:
        """Take in the pose and the scan."""
        floor = self.way.floor
        pose = self._robot.pose()
        now = self._robot.seconds()
        if jump := self._odometry.jump(pose, now):
            floor.forget()
            raise OdometryJump(Outcome.SENSOR_STALE, jump)
        if not self.path:
            floor.resume(pose, now)
        self._turned += wrap(pose.yaw - floor.pose.yaw)
        floor.stand(pose, now)
        self.way.laser.add(self._robot.scan())
        if not self.path or math.dist(pose.xy, self.path[-1].xy) > 0.02:
            self.path.append(pose)
        return pose

    def _ticks(
        self, seconds: float, failure: str, outcome: Outcome = Outcome.BLOCKED, period: float = PERIOD
    ) -> Iterator[None]:
        for _ in ticks(self._robot, self._check, seconds, outcome, failure, period):
            self._robot.require_fresh()
            yield
