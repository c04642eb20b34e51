from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import yaml

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.sim.robots import ROBOTS, ROOM_WORKSPACE
from owod_ros.errors import InputError
from owod_ros.settings import coerce

CONFIG = Path(__file__).parents[2] / "config"


@pytest.mark.parametrize("name", ROBOTS)
def test_each_parameter_file_is_valid_and_fits_its_simulated_robot(name):
    text = (CONFIG / f"{'sim_wrist' if name == 'wrist' else name}.yaml").read_text()
    values = yaml.safe_load(text)["/**/recognizer"]["ros__parameters"]
    body, limits = (
        group(**{spec.name: coerce(spec, values.pop(spec.name)) for spec in fields(group) if spec.name in values})
        for group in (Body, Limits)
    )
    assert values in ({}, {"base_frame": "base_link"})
    model = ROBOTS[name]
    assert limits.motion == ("base" if model.base else "wrist" if model.arm else "head")
    if model.arm:
        assert all(np.allclose(getattr(limits, key), value) for key, value in ROOM_WORKSPACE.items())
    else:
        for field in ("radius", "height", "camera_mount", "scan_mount", "nearest_depth"):
            assert getattr(body, field) == pytest.approx(getattr(model.body, field), abs=1e-4)


def test_the_turtlebots_topics_are_the_simulated_ones():
    topics = yaml.safe_load((CONFIG / "topics" / "turtlebot4.yaml").read_text())
    assert topics.keys() == {"image", "depth"} and topics.items() <= ROBOTS["turtlebot4"].topics.items()


def test_a_workspace_must_be_a_box():
    with pytest.raises(InputError, match="workspace_min"):
        Limits(motion="wrist", workspace_min=(0, 0, 1), workspace_max=(1, 1, 0.5))
