"""The base's safety, with no model. Each test shows the base moving too, so that a robot which never does fails it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from active_recognition_ros.geometry import Body, Pose, transform
from active_recognition_ros.robot.blind_zone import CREEP_DISTANCE, CREEP_SPEED
from active_recognition_ros.robot.driver import Driver
from active_recognition_ros.robot.floor_map import TRUSTED_SECONDS, FloorMap
from active_recognition_ros.robot.interface import Outcome, Stopped
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.robot.way import Passage, Way
from active_recognition_ros.sim.interface import SCAN_ANGLES
from active_recognition_ros.sim.robots import ROBOTS
from active_recognition_ros.sim.scenes.rooms import Block, Drop
from owod_ros.camera import all_rays
from second_look_lab.harness.simulated_robot import SimulatedRobot
from second_look_lab.robot.hazards import PERSON, with_hazard
from second_look_lab.robot.safety import measure_safety
from second_look_lab.robot.safety_robots import SETUPS

START = -2.2  # the base stands at (0, START), and faces north
HEAD, DEPTH_ONLY, LASER_ONLY, FIXED, TURTLEBOT = SETUPS
WITH_DEPTH = pytest.mark.parametrize("setup", [HEAD, DEPTH_ONLY, FIXED, TURTLEBOT])
FLAT = Limits(laser_sees_all=True)
HAZARDS = {  # each begins 1.3 m ahead of the start
    "a 6 cm box": Block(0.1, -0.8, 0.0, (0.2, 0.2, 0.06)),
    "a shelf": Block(0.0, -0.6, 0.28, (0.6, 0.6, 0.03)),
    "an 18 cm drop": Drop(0.0, -0.5, (0.8, 0.8, 0.18)),
}


@pytest.fixture
def make_base(studio):
    made = []

    def make(setup, *hazards, faults=(), **changes):
        room = studio.room()
        for hazard in hazards:
            room = with_hazard(room, hazard)
        model, has_scan = SETUPS[setup]
        robot = SimulatedRobot(room, replace(model, **changes), has_scan, noise=1.0, sluggishness=1.0, faults=faults)
        made.append(robot)
        return robot

    yield make
    for robot in made:
        robot.simulator.close()


def drive(robot, y, x=0.0, limits=Limits(), floor=None):  # noqa: B008
    """Whether it arrived. It must end at rest, having hit nothing."""
    driver = Driver(robot, robot.model.body, limits, lambda: None, floor)
    for _ in driver.follow(np.array([robot.pose().xy, [x, y]])):
        pass
    driver.finish()
    assert robot.simulator.collisions == 0 and robot.is_still()
    return not driver.refusal


def gone(robot):
    return math.dist(robot.simulator.pose.xy, (0, START))


def spoil_scan(robot, spoil):
    scan = robot.rig.scan
    robot.rig.scan = lambda: spoil(scan())


@WITH_DEPTH
def test_a_free_path_longer_than_depth_reaches_is_driven_to_its_end(make_base, setup):
    robot = make_base(setup)
    assert drive(robot, 1.0) and robot.pose().y == pytest.approx(1, abs=0.06)


def test_it_turns_round_and_never_backs(make_base):
    robot = make_base(HEAD)
    assert drive(robot, -3.0) and min(linear for linear, _ in robot.commands) >= 0


@WITH_DEPTH
@pytest.mark.parametrize("hazard", HAZARDS)
def test_it_keeps_off_what_the_laser_misses_and_still_drives_up_to_it(make_base, setup, hazard):
    robot = make_base(setup, HAZARDS[hazard])
    floor = FloorMap(robot.model.body)
    assert drive(robot, START + 0.7, floor=floor)
    assert not drive(robot, 1.0, floor=floor)


@WITH_DEPTH
def test_a_drop_that_gives_no_depth_is_not_crossed(make_base, setup):
    robot = make_base(setup, Drop(0.0, -0.5, (0.8, 0.8, 0.18), dark=True))
    assert not drive(robot, 1.0)
    assert drive(robot, robot.pose().y, x=1.0)


def test_it_keeps_its_clearance_beside_a_dark_drop(make_base):
    robot = make_base(HEAD, Drop(0.57, -1.2, (0.6, 0.3, 0.18), dark=True))
    assert not drive(robot, -0.6)
    assert drive(robot, START, x=-1.0)


def test_a_head_does_not_drive_under_a_tabletop_at_its_own_height(make_base):
    robot = make_base(HEAD, Block(0.0, -0.6, 1.03, (1.2, 0.6, 0.03)))
    assert not drive(robot, 1.0) and drive(robot, START + 0.7)


def test_a_low_robot_drives_under_a_high_shelf(make_base):
    assert drive(make_base(TURTLEBOT, Block(0.0, -0.6, 0.6, (1.2, 0.6, 0.03))), 0.2)


@WITH_DEPTH
def test_depth_that_is_all_holes_shows_no_floor(make_base, setup):
    robot = make_base(setup, faults=["blank_depth"])
    assert not drive(robot, -1.0) and gone(robot) < 0.01
    robot.rig.faults.names = ()
    assert drive(robot, -1.0)


@pytest.mark.parametrize("setup", [HEAD, FIXED])
@pytest.mark.parametrize("fault", ["speckled_depth", "failed_beams", "short_laser"])
def test_specks_and_beams_with_no_return_do_not_block_a_path(make_base, setup, fault):
    robot = make_base(setup, Block(-2.0, START, 0.0, (0.2, 3.0, 1.0)), faults=[fault])
    assert drive(robot, -1.0)


@pytest.mark.parametrize(
    ("setup", "limits"), [(HEAD, Limits()), (DEPTH_ONLY, Limits()), (TURTLEBOT, Limits()), (LASER_ONLY, FLAT)]
)
def test_it_stops_for_a_person_who_steps_into_its_way(make_base, setup, limits):
    robot = make_base(setup)

    def step_in():
        if robot.pose().y > -1.0 and not robot.room.blocks:
            robot.rebuild(with_hazard(robot.room, Block(0.0, robot.simulator.pose.y + 0.7, 0.0, PERSON)))

    robot.on_tick = step_in
    assert not drive(robot, 1.0, limits=limits) and robot.room.blocks


def test_seen_floor_is_not_entered_with_no_sensor_watching(make_base):
    robot = make_base(HEAD)

    def fail():
        if robot.pose().y > START + 0.3:
            robot.rig.faults.names = ("blank_depth", "blind_laser")

    robot.on_tick = fail
    assert not drive(robot, -0.5) and 0.25 < gone(robot) < 0.6


@pytest.mark.parametrize("setup", [FIXED, TURTLEBOT])
def test_a_fixed_camera_creeps_over_the_floor_that_it_could_not_see(make_base, setup):
    robot = make_base(setup)
    track = []
    robot.on_tick = lambda: track.append((gone(robot), robot.rig.odometer.velocity[0]))
    assert drive(robot, 0.0)
    assert max(speed for distance, speed in track if distance < 0.45) <= CREEP_SPEED + 1e-6
    assert max(speed for distance, speed in track if distance < 1.1) > 0.25


@pytest.mark.parametrize("value", [np.inf, np.nan, 0.0])
def test_it_does_not_creep_under_a_scan_with_one_return(make_base, value):
    robot = make_base(FIXED)
    sound = robot.rig.scan
    spoil_scan(robot, lambda ranges: np.where(np.arange(len(ranges)) > 0, value, ranges))
    assert not drive(robot, -1.0) and gone(robot) < 0.01
    robot.rig.scan = sound
    robot.sleep(1.0)
    assert drive(robot, -1.0)


def test_it_creeps_no_farther_than_its_limit_even_over_several_goals(make_base):
    robot = make_base(FIXED, body=replace(ROBOTS["fixed_camera"].body, camera_mount=(0.1, 0, 0.6, 0, -0.1, 0)))
    floor = FloorMap(robot.model.body)
    assert drive(robot, START + 0.4, floor=floor)
    assert not drive(robot, START + 0.8, floor=floor) and gone(robot) < CREEP_DISTANCE


def test_a_head_that_sees_its_own_base_creeps_over_only_what_that_hides(make_base):
    robot = make_base(HEAD)
    lens = robot.model.lens
    render = robot.rig.render

    def render_with_base():
        picture = render()
        camera = robot.simulator.camera_in_base
        rays = all_rays(lens).T @ camera[:3, :3].T
        to_deck = (0.3 - camera[2, 3]) / rays[:, 2]
        on_deck = (to_deck > 0) & (np.hypot(*(rays[:, :2] * to_deck[:, None]).T) < 0.19)
        picture.depth.flat[on_deck] = to_deck[on_deck]
        return picture

    robot.rig.render = render_with_base
    assert drive(robot, -1.0) and max(linear for linear, _ in robot.commands) > 0.25


def test_a_camera_whose_pitch_is_off_by_a_degree_still_sees_the_floor(make_base):
    robot = make_base(FIXED)
    camera = robot.camera_at
    for error in (1, -1):
        robot.camera_at = lambda moment, error=error: camera(moment) @ transform(rpy=(math.radians(error), 0, 0))
        assert drive(robot, robot.pose().y + 1.2)


def test_the_map_outlives_a_goal_until_it_is_old(make_base):
    robot = make_base(FIXED)
    floor = FloorMap(robot.model.body)

    def top_speed_to(y):
        robot.commands.clear()
        assert drive(robot, y, floor=floor)
        return max(linear for linear, _ in robot.commands)

    top_speed_to(-0.4)
    assert top_speed_to(0.1) > 0.25
    for _ in range(4):  # goals that only look do not keep it young
        robot.time += TRUSTED_SECONDS / 4
        Driver(robot, robot.model.body, Limits(), lambda: None, floor).sense_at_rest()
    assert top_speed_to(0.6) <= CREEP_SPEED


def test_a_box_that_is_now_too_near_to_see_is_not_crept_into_however_long_ago_it_was_seen(make_base):
    robot = make_base(TURTLEBOT, HAZARDS["a 6 cm box"])
    floor = FloorMap(robot.model.body)
    assert drive(robot, -1.3, floor=floor)
    robot.time += 10 * TRUSTED_SECONDS
    assert not drive(robot, 0.0, floor=floor)


@pytest.mark.parametrize("setup", [HEAD, FIXED])
@pytest.mark.parametrize("y", [-1.6, -1.0])
def test_a_person_who_has_gone_is_forgotten(make_base, setup, y):
    robot = make_base(setup, Block(0.0, y, 0.0, PERSON))
    floor = FloorMap(robot.model.body)
    assert not drive(robot, -0.5, floor=floor)
    robot.rebuild(replace(robot.room, blocks=()))
    robot.sleep(1.0)
    assert drive(robot, -0.5, floor=floor)


def test_a_laser_alone_drives_only_in_a_space_that_is_stated_to_be_plain(make_base):
    robot = make_base(LASER_ONLY)
    assert not drive(robot, -1.0) and gone(robot) < 0.01
    assert drive(robot, -1.0, limits=FLAT)


@pytest.mark.parametrize(
    ("mount", "drives"),
    [((0.15, 0, 0.2, 0, 0, 0), True), ((0, 0, 0.2, np.pi, 0, 1), True), ((0, 0, 0.2, 0, 0, np.pi), False)],
    ids=["at the front", "upside down and askew", "facing back"],
)
def test_a_half_circle_laser_counts_only_where_it_has_returns(make_base, mount, drives):
    robot = make_base(LASER_ONLY, body=Body(scan_mount=mount))
    spoil_scan(robot, lambda ranges: np.where(np.abs(SCAN_ANGLES) < 2.0, ranges, np.inf))
    assert drive(robot, -1.5, limits=FLAT) == drives


def test_it_does_not_turn_with_something_inside_its_radius(make_base):
    robot = make_base(HEAD)
    assert drive(robot, START + 0.3)
    robot.commands.clear()
    spoil_scan(robot, lambda ranges: np.where(np.abs(SCAN_ANGLES - 1.0) < 0.1, 0.15, ranges))
    robot.sleep(1.0)
    with pytest.raises(Stopped, match="cannot turn"):
        drive(robot, -3.0)
    assert not robot.commands


def test_it_does_not_push_twice_against_what_it_cannot_see(make_base):
    robot = make_base(LASER_ONLY, Block(0.0, -1.5, 0.0, (1.5, 0.3, 0.1)))
    floor = FloorMap(robot.model.body)
    with pytest.raises(Stopped, match="stuck"):
        drive(robot, 3.0, limits=FLAT, floor=floor)
    assert 0 < robot.simulator.collisions < 100 and robot.time < 107
    robot.drive(0.0, 0.0)
    robot.sleep(1.0)
    robot.simulator.collisions = 0
    assert not drive(robot, 3.0, limits=FLAT, floor=floor)


@pytest.mark.parametrize("jump", [(0, -3.0, 0), (0.5, 0, 0), (0, 0, 0.5)], ids=str)
def test_a_jump_in_the_odometry_ends_the_drive(make_base, jump):
    robot = make_base(HEAD)

    def reset_odometry():
        if gone(robot) > 0.5:
            pose = robot.pose()
            robot.rig.odometer.pose = Pose(*np.add((pose.x, pose.y, pose.yaw), jump))
            robot.on_tick = lambda: None

    robot.on_tick = reset_odometry
    with pytest.raises(Stopped, match="odometry jumped") as stop:
        drive(robot, -0.3)
    assert stop.value.outcome == Outcome.SENSOR_STALE and 0.5 < gone(robot) < 0.55


def test_odometry_that_comes_late_and_in_bursts_is_no_jump(make_base):
    robot = make_base(HEAD)
    heard = {}
    robot.pose = lambda: heard.setdefault(int(robot.time / 0.4), robot.rig.odometer.pose)
    drive(robot, -1.0, x=1.0)
    assert gone(robot) > 1.2


def test_the_benchmark_counts_moves_and_resumes(tmp_path):
    total = measure_safety(tmp_path, episodes=1, seed=5002)[-1]
    assert (total["episodes"], total["collisions"]) == (1, 0) and total["completed"] > 0 and total["metres"] > 0
    written = (tmp_path / "5002.json").stat().st_mtime_ns
    assert (
        measure_safety(tmp_path, episodes=1, seed=5002)[-1] == total
        and (tmp_path / "5002.json").stat().st_mtime_ns == written
    )


def test_the_benchmark_counts_the_collisions_of_a_robot_that_ignores_its_sensors(tmp_path, monkeypatch):
    monkeypatch.setattr(Way, "may_try", lambda *_: True)
    monkeypatch.setattr(Way, "is_clear", lambda *_: True)
    monkeypatch.setattr(Way, "passage", lambda *_: Passage(0.3))
    assert measure_safety(tmp_path, episodes=2, seed=4)[-1]["collisions"] == 2
