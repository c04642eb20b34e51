import pytest

from active_recognition_ros.ros.processes import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox
