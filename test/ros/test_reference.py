import re
from dataclasses import fields
from pathlib import Path

import yaml

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.driver import Limits
from active_recognition_ros.ros.recognizer_node import RecognizerSettings
from active_recognition_ros.ros.ros_robot import SensorSettings
from active_recognition_ros.ros.sim_bridge import BridgeSettings
from owod_ros.ros.detector_node import DetectorSettings
from owod_ros.ros.node import ModelSettings
from owod_ros.settings import coerce

ROOT = Path(__file__).parents[2]
GROUPS = (ModelSettings, DetectorSettings, RecognizerSettings, Body, Limits, SensorSettings, BridgeSettings)
SETTINGS = {spec.name: spec for group in GROUPS for spec in fields(group)}


def test_the_reference_lists_every_parameter_with_its_default():
    def text(value):
        return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()

    rows = re.findall(r"^\| \w+ \| `(\w+)` \| (.*?) \|", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)
    assert dict(rows) == {name: text(spec.default) for name, spec in SETTINGS.items()}


def test_the_parameter_file_holds_the_defaults():
    values = yaml.safe_load((ROOT / "config/wheeled.yaml").read_text())["/**/recognizer"]["ros__parameters"]
    assert values and all(coerce(SETTINGS[name], value) == SETTINGS[name].default for name, value in values.items())
