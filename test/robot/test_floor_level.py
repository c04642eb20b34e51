from dataclasses import replace

import pytest

from active_recognition_ros.geometry import transform
from active_recognition_ros.robot.depth_view import DepthView
from active_recognition_ros.robot.floor_level import measure_floor


def measure(robot, lowered):
    depth = robot.depth()
    return measure_floor(DepthView(replace(depth, camera=transform((0, 0, -lowered)) @ depth.camera)))


@pytest.mark.parametrize("axle", [0.0, 0.07, 0.13])
@pytest.mark.parametrize("kind", ["fixed_camera", "turtlebot4"])
def test_the_floor_is_found_below_an_origin_at_the_axle(make_robot, studio, kind, axle):
    assert measure(make_robot(studio.item("chair"), kind=kind), axle)[0] == pytest.approx(-axle, abs=0.01)


def test_neither_a_stairs_next_tread_nor_a_wall_is_the_floor(make_robot):
    assert measure(make_robot(kind="fixed_camera"), 0.18) is None
    assert measure(make_robot(kind="fixed_camera", start=(0, -3.25, -1.57)), 0.13) is None
