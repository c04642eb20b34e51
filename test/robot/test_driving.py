"""The base's safety, with no model."""

from dataclasses import replace

import numpy as np
import pytest

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.driver import Driver
from active_recognition_ros.robot.interface import Stopped
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.sim.interface import SCAN_ANGLES
from second_look_training.bench.safety import Episode, measure_safety

SENSORS = pytest.mark.parametrize("sensors", [{}, {"scan": False}, {"depth": False}], ids=["both", "depth", "scan"])


def drive_north(robot, y):
    arrived = Driver(robot, robot.model.body, Limits(), lambda: None).go(np.array([0.0, y]))
    assert robot.simulator.collisions == 0 and robot.commands[-1:] in ([], [(0, 0)])
    return arrived


def spoil_scan(robot, spoil):
    scan = robot.rig.scan
    robot.rig.scan = lambda: spoil(scan())


def spoil_depth(robot, spoil):
    render = robot.rig.render
    robot.rig.render = lambda: replace(picture := render(), depth=spoil(picture.depth))


@SENSORS
def test_a_free_path_is_driven_to_its_end(make_robot, sensors):
    robot = make_robot(**sensors)
    assert drive_north(robot, -1.0) and robot.pose().y == pytest.approx(-1, abs=0.06)


def test_it_turns_round_and_never_backs(make_robot):
    robot = make_robot()
    assert drive_north(robot, -3.0) and min(linear for linear, _ in robot.commands) >= 0


@pytest.mark.parametrize("z", [0.4, 0.75, 1.05])
def test_it_does_not_drive_under_a_top_that_the_laser_misses(make_robot, studio, z):
    robot = make_robot(replace(studio.item("stool", size=(1.8, 0.5, 0.02)), z=z))
    assert robot.scan().ranges[len(SCAN_ANGLES) // 2] > 5
    assert not drive_north(robot, 1.5)


def test_with_only_a_laser_it_does_not_drive_between_legs(make_robot, studio):
    assert not drive_north(make_robot(studio.item("stool", size=(1.9, 0.5, 0.02), z=0.75), depth=False), 1.5)


@pytest.mark.parametrize("episode", [244, 324], ids=["a desk's panel above the laser", "a chair's runners below it"])
def test_a_laser_alone_keeps_clear_of_what_juts_out_of_its_plane(episode):
    assert Episode(episode).run()["counts"]["collisions"] == 0


@SENSORS
def test_it_stops_for_an_obstacle_put_in_its_way(make_robot, studio, sensors):
    robot, chair = make_robot(**sensors), studio.item("chair", y=-0.7)
    robot.on_tick = lambda: robot.pose().y > -1.5 and not robot.room.items and robot.refurnish(chair)
    assert not drive_north(robot, 1.0)


@pytest.mark.parametrize(
    ("sensors", "spoil", "value"),
    [({"depth": False}, spoil_scan, np.nan), ({"depth": False}, spoil_scan, np.inf), ({"scan": False}, spoil_depth, 0)],
)
def test_missing_data_is_not_free_space(make_robot, sensors, spoil, value):
    robot = make_robot(**sensors)
    spoil(robot, lambda values: np.full_like(values, value))
    assert not drive_north(robot, 0.0) and robot.pose().y == pytest.approx(-2.2)


@pytest.mark.parametrize(
    ("mount", "drives"),
    [((0.15, 0, 0.2, 0, 0, 0), True), ((0, 0, 0.2, np.pi, 0, 1), True), ((0, 0, 0.2, 0, 0, np.pi), False)],
    ids=["at the front", "upside down and askew", "facing back"],
)
def test_a_half_circle_laser_counts_only_where_it_looks(make_robot, mount, drives):
    robot = make_robot(depth=False, body=Body(scan_mount=mount))
    spoil_scan(robot, lambda ranges: np.where(np.abs(SCAN_ANGLES) < 2.0, ranges, np.nan))
    assert drive_north(robot, -1.5) == drives


def test_it_does_not_turn_with_something_inside_its_radius(make_robot):
    robot = make_robot()
    spoil_scan(robot, lambda ranges: np.where(np.abs(SCAN_ANGLES - 1.5) < 0.1, 0.15, ranges))
    with pytest.raises(Stopped, match="cannot turn"):
        drive_north(robot, -3.0)
    assert not robot.commands


def test_it_does_not_go_on_pushing_against_what_it_cannot_see(make_robot, studio):
    robot = make_robot(studio.item("sofa", y=-1.5, size=(1.5, 0.3, 0.1)), depth=False)
    with pytest.raises(Stopped, match="stuck"):
        drive_north(robot, 3.0)
    assert 0 < robot.simulator.collisions < 100 and robot.time < 106


def test_it_does_not_drive_over_a_drop(make_robot):
    robot = make_robot()
    spoil_depth(robot, lambda metres: np.where((metres < 1.5) & (robot.head()[1] > 0.5), metres * 1.15, metres))
    assert not drive_north(robot, 0.0)


def test_the_benchmark_counts_an_episode_and_resumes(tmp_path):
    total = measure_safety(tmp_path, episodes=1)[-1]
    assert (total["episodes"], total["collisions"]) == (1, 0) and total["views"] > 0
    written = (tmp_path / "0000.json").stat().st_mtime_ns
    assert measure_safety(tmp_path, episodes=1)[-1] == total and (tmp_path / "0000.json").stat().st_mtime_ns == written
