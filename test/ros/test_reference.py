"""Each node's page lists the parameters that the node really declares."""

import re
from pathlib import Path

import pytest
import rclpy

from active_recognition_ros.ros.recognizer_node import RecognizerNode
from active_recognition_ros.ros.sim_bridge import SimBridge
from owod_ros.ros.detector_node import DetectorNode

ROOT = Path(__file__).parents[2]
BUILT_IN = {"use_sim_time", "start_type_description_service"}


def text(value):
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else ", ".join(map(text, value))


@pytest.mark.parametrize("kind", [DetectorNode, RecognizerNode, SimBridge])
def test_the_reference_lists_every_parameter_with_its_default(kind):
    with rclpy.Context() as context:
        node = kind(context=context, namespace="reference")
        declared = {name: p.value for name, p in node.get_parameters_by_prefix("").items() if name not in BUILT_IN}
        page = (ROOT / f"docs/reference/{node.get_name()}.md").read_text()
        assert all(node.describe_parameter(name).description for name in declared)
        node.destroy_node()
    table = page.partition("## Parameters")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", table, re.MULTILINE)
    assert dict(rows) == {name: text(value) for name, value in declared.items()}
