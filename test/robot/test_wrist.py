import math

import numpy as np
import pytest

from active_recognition_ros.recognition.recognizer import Recognizer
from active_recognition_ros.robot.interface import Outcome
from active_recognition_ros.robot.limits import Limits

CENTRE = np.array([2.2, 0, 0.45])  # of the chair, in the base frame


def limits(low=(-1, -3, 0.3), high=(5, 3, 3), **changes):
    return Limits(motion="wrist", workspace_min=low, workspace_max=high, object_distance=2.25, **changes)


@pytest.fixture(scope="module")
def grid_recognizer():
    return Recognizer("grid", device="cpu")


@pytest.fixture
def wrist(make_robot, studio, run, grid_recognizer):
    def run_goal(limits, depth=True, prepare=lambda robot: None):
        robot, asked = make_robot(studio.item("chair"), kind="wrist", depth=depth), []
        prepare(robot)
        reach = robot.reach
        robot.reach = lambda camera: asked.append(camera) or reach(camera)
        return robot, asked, run(robot, limits=limits, recognizer=grid_recognizer, max_steps=3)

    return run_goal


@pytest.mark.parametrize("depth", [True, False])
def test_it_circles_the_target_upright_and_waits_for_each_view(wrist, depth):
    robot, asked, report = wrist(limits(), depth)
    assert (report.steps, report.answer.top[0][0]) == (3, "chair")
    for camera, glimpse in zip(asked, robot.mission.world.glimpses[1:], strict=True):
        np.testing.assert_allclose(glimpse.frame.camera, camera, atol=1e-6)
        sight = CENTRE - camera[:3, 3]
        assert camera[:3, 2] @ sight > math.cos(0.2) * np.linalg.norm(sight) and camera[2, 1] < 0
        assert glimpse.box is not None


def test_a_flat_workspace_makes_a_turntable(wrist):
    _, asked, report = wrist(limits((-1, -3, 0.98), (5, 3, 1.02)))
    assert report.steps == 3 and [camera[2, 3] for camera in asked] == pytest.approx([1, 1, 1])


def test_nothing_outside_the_workspace_is_asked_for(wrist):
    _, asked, report = wrist(limits((-0.2, -0.2, 0.8), (0.2, 0.2, 1.2)))
    assert not asked and "workspace" in report.message


def test_a_camera_that_never_arrives_is_blocked(wrist):
    _, _, report = wrist(limits(), prepare=lambda robot: setattr(robot, "reach", lambda camera: None))
    assert report.outcome == Outcome.BLOCKED and report.steps == 0


def test_cancel_holds_the_camera_where_it_is(wrist):
    def cancel_on_the_way(robot):
        robot.on_tick = lambda: robot.time > 100.5 and robot.mission.interrupt(Outcome.CANCELED, "")

    robot, asked, report = wrist(limits(), prepare=cancel_on_the_way)
    assert report.outcome == Outcome.CANCELED and len(asked) == 2
    np.testing.assert_allclose(asked[1], robot.camera())
