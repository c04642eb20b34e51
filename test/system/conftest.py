import importlib.util
import os

import pytest

from active_recognition_ros.ros.processes import Sandbox
from active_recognition_ros.sim.habitat_process import PYTHON


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def habitat():
    if not (os.environ.get(PYTHON) or importlib.util.find_spec("habitat_sim")):
        pytest.skip(f"habitat-sim comes only from conda or source; set {PYTHON} to a Python that has it")
