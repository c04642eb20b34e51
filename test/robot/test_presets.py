from dataclasses import fields
from pathlib import Path

import pytest
import yaml

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.limits import Limits
from active_recognition_ros.sim.robots import ROBOTS
from owod_ros.errors import InputError
from owod_ros.settings import coerce


@pytest.mark.parametrize("name", ROBOTS)
def test_each_parameter_file_is_valid_and_fits_its_simulated_robot(name):
    text = (Path(__file__).parents[2] / "config" / f"{name}.yaml").read_text()
    values = yaml.safe_load(text)["/**/recognizer"]["ros__parameters"]
    body, limits = (
        group(**{spec.name: coerce(spec, values.pop(spec.name)) for spec in fields(group) if spec.name in values})
        for group in (Body, Limits)
    )
    assert values in ({}, {"base_frame": "base_link"})
    model = ROBOTS[name]
    assert limits.motion == ("base" if model.base else "wrist" if model.arm else "head")
    if not model.arm:
        for field in ("radius", "height", "camera_mount", "scan_mount"):
            assert getattr(body, field) == pytest.approx(getattr(model.body, field), abs=1e-4)


def test_a_wrist_needs_a_workspace():
    with pytest.raises(InputError, match="workspace_min"):
        Limits(motion="wrist")
