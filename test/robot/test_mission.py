"""Goals on a MuJoCo robot in simulated time, with the real models and no ROS."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from active_recognition_ros.robot.driver import PERIOD, Driver, Limits
from active_recognition_ros.robot.goal import Goal
from active_recognition_ros.robot.interface import Depth, Frame, Outcome, Scan, Sighting, Stopped
from active_recognition_ros.robot.mission import Mission
from active_recognition_ros.robot.target import Target
from active_recognition_ros.sim.interface import SCAN_ANGLES
from active_recognition_ros.sim.mujoco_backend import MujocoSimulator


class SimulatedRobot:
    def __init__(self, room):
        self.simulator = MujocoSimulator(room)
        self.simulator.reset(0)
        self.time, self.commands, self.head_goal = 100.0, [], np.zeros(2)
        self.on_tick, self.spoil_scan, self.spoil_depth = lambda: None, lambda x: x, lambda x: x
        self._frame = None

    def refurnish(self, *items):
        old = self.simulator
        old.close()
        self.simulator = MujocoSimulator(replace(old.room, items=items, start=old.pose))
        self.simulator.reset(0)
        self.simulator.head, self.simulator.collisions = old.head, old.collisions

    def box(self, index=0):
        rows, columns = np.nonzero(self.simulator.instances() == index)
        return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], float)

    def seconds(self):
        return self.time

    stamp = seconds

    def sleep(self, seconds):
        self.time += seconds
        self.simulator.step(*(self.commands or [(0, 0)])[-1], self.head_goal, seconds)
        self.on_tick()

    def pose(self):
        return self.simulator.pose

    def is_still(self):
        return not self.commands or not any(self.commands[-1])

    def head(self):
        return self.simulator.head

    def scan(self):
        ranges, laser = self.spoil_scan(self.simulator.scan()), self.pose().matrix @ self.simulator.body.scan_in_base
        return None if ranges is None else Scan(self.time, SCAN_ANGLES, ranges, laser)

    def depth(self):
        if self._frame is None or self.time > self._frame.depth.stamp + 0.3:
            self.frame(self.time)
        return self._frame.depth

    def frame(self, stamp):
        simulator, picture = self.simulator, self.simulator.render()
        depth = Depth(self.time, self.spoil_depth(picture.depth), simulator.intrinsics, simulator.camera_pose)
        self._frame = Frame(picture.rgb, depth)
        return self._frame

    def sighting(self):
        return None

    def can_drive(self):
        return True

    def drive(self, linear, angular):
        self.commands.append((linear, angular))

    def aim_head(self, pan, tilt, seconds):
        self.head_goal = np.array([pan, tilt])


@pytest.fixture
def make_robot(studio):
    with ExitStack() as stack:

        def make(*items):
            robot = SimulatedRobot(studio.room(*items))
            stack.callback(lambda: robot.simulator.close())
            return robot

        yield make


@pytest.fixture
def robot(make_robot, studio):
    return make_robot(studio.item("chair"))


@pytest.fixture
def run(recognizer):
    def run_goal(robot, on_step=lambda mission, step: None, limits=Limits(), **fields):  # noqa: B008
        defaults = {"labels": ["chair", "bed"], "target_box": robot.box(), "min_confidence": 1.0, "max_steps": 2}
        robot.mission = mission = Mission(Goal(**defaults | fields), robot, recognizer, robot.simulator.body, limits)
        report = mission.run(lambda step, move, answer: on_step(mission, step))
        assert robot.is_still() and robot.simulator.collisions == 0
        return report

    return run_goal


def drive_north(robot, y):
    return Driver(robot, robot.simulator.body, Limits(), lambda: None).go(np.array([0.0, y]))


def test_it_moves_within_its_limits_and_keeps_its_target(robot, run):
    steps = []
    report = run(robot, lambda _, step: steps.append(step))
    assert (report.outcome, report.answer.top[0][0], steps) == (Outcome.UNSURE, "chair", [0, 1, 2])
    assert report.distance > 0.8 and np.linalg.norm(report.position[:2]) < 0.25
    commands, limits = np.array(robot.commands), Limits()
    assert commands[:, 0].min() >= 0
    assert (np.abs(commands) <= (limits.max_speed, limits.max_turn_speed)).all()
    accelerations = np.abs(np.diff(commands, axis=0)) / PERIOD - 1e-6
    assert (accelerations <= (limits.max_acceleration, limits.max_turn_acceleration)).all()


def test_an_easy_object_needs_no_move(robot, run):
    assert (run(robot, min_confidence=0.9).outcome, robot.commands) == (Outcome.CONFIDENT, [])


def test_none_of_these(robot, run):
    assert run(robot, labels=["banana"], min_confidence=0.9).outcome == Outcome.NONE_OF_THESE


def test_hold_still_sends_no_command(robot, run):
    assert (run(robot, hold_still=True).outcome, robot.commands) == (Outcome.UNSURE, [])


def test_it_stays_within_range_of_its_start(robot, run):
    report = run(robot, limits=Limits(max_range=0.3))
    assert (report.outcome, robot.commands) == (Outcome.UNSURE, []) and "no move is free" in report.message


def test_without_a_scan_it_does_not_drive(robot, run):
    robot.spoil_scan = lambda _: None
    assert "no scan" in run(robot).message and not robot.commands


def test_time_running_out_stops_it(robot, run):
    report = run(robot, time_allowance=2.0)
    assert report.outcome == Outcome.UNSURE and "time ran out" in report.message and robot.time < 102.2


@pytest.mark.parametrize(
    ("failure", "outcome"),
    [(Stopped(Outcome.SENSOR_STALE, "gone"), Outcome.SENSOR_STALE), (ZeroDivisionError(), Outcome.ERROR)],
)
def test_a_failure_while_driving_stops_it(robot, run, failure, outcome):
    def spoil(ranges):
        if robot.commands and robot.commands[-1][0] > 0.2:
            raise failure
        return ranges

    robot.spoil_scan = spoil
    assert run(robot).outcome == outcome


def test_a_target_that_vanishes_is_lost(robot, run):
    assert run(robot, lambda _, step: robot.refurnish() if step == 0 else None).outcome == Outcome.TARGET_LOST


def test_a_base_that_does_not_respond_is_blocked(robot, run):
    start = robot.pose()
    robot.on_tick = lambda: setattr(robot.simulator, "pose", start)
    assert run(robot).outcome == Outcome.BLOCKED


def test_an_empty_scene_has_no_target(robot, run):
    robot.sighting = lambda: Sighting(robot.time, np.empty(0), np.empty((0, 4)), np.empty(0, bool), np.empty(0))
    assert run(robot, target_box=None).outcome == Outcome.NO_TARGET


@pytest.mark.parametrize(
    "fields",
    [
        {"target_box": np.array([np.nan, 0, 9, 9])},
        {"target_box": np.array([700.0, 0, 800, 90])},
        {"target_id": 4},
        {"min_confidence": float("nan")},
        {"max_steps": 10**6},
        {"labels": [" "]},
        {"labels": list(map(str, range(5000)))},
    ],
)
def test_a_malformed_goal_is_invalid_and_names_the_field(robot, run, fields):
    report = run(robot, **fields)
    assert report.outcome == Outcome.INVALID_GOAL and next(iter(fields)) in report.message


def test_of_two_look_alikes_it_keeps_to_its_own(make_robot, studio):
    robot = make_robot(studio.item("chair", x=-0.4), studio.item("chair", x=0.4))
    target = Target.in_box(robot.box(1), robot.depth())
    robot.simulator.pose = replace(robot.pose(), x=-1.2, y=-1.9, yaw=1.0)
    found = target.find(np.array([robot.box(0), robot.box(1)]), robot.frame(0).depth)
    np.testing.assert_array_equal(found, robot.box(1))


def test_a_free_path_is_driven_to_its_end(make_robot):
    robot = make_robot()
    assert drive_north(robot, 0.0) and np.linalg.norm(robot.pose().xy) < 0.08


def test_it_does_not_drive_under_a_tabletop_that_the_laser_misses(make_robot, studio):
    robot = make_robot(studio.item("stool", size=(1.8, 0.5, 0.02), z=0.75))
    assert robot.scan().ranges[len(SCAN_ANGLES) // 2] > 5
    assert not drive_north(robot, 1.5) and robot.simulator.collisions == 0


def test_it_stops_for_an_obstacle_put_in_its_way(make_robot, studio):
    robot = make_robot()
    robot.on_tick = lambda: robot.pose().y > -1.5 and not robot.simulator.room.items and robot.refurnish(chair)
    chair = studio.item("chair", y=-0.7)
    assert not drive_north(robot, 1.0) and robot.is_still() and robot.simulator.collisions == 0


@pytest.mark.parametrize("sensor", ["spoil_scan", "spoil_depth"])
def test_missing_data_is_not_free_space(make_robot, sensor):
    robot = make_robot()
    setattr(robot, sensor, lambda values: values * np.nan)
    assert not drive_north(robot, 0.0) and robot.pose().y == pytest.approx(-2.2)


def test_it_does_not_drive_over_a_drop(make_robot):
    robot = make_robot()
    robot.spoil_depth = lambda metres: np.where((metres < 1.5) & (robot.head()[1] > 0.5), metres * 1.4, metres)
    assert not drive_north(robot, 0.0)
