import importlib.util
import signal
import subprocess
import uuid

import pytest

from second_look.msg import DetectionArray


# launch_ros is the probe, because the checkout's own launch/ folder imports as `launch`.
@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="ros2 launch comes only with a system ROS")
def test_the_simulation_launches_and_detects(sandbox, tmp_path):
    namespace, received = f"launch_{uuid.uuid4().hex}", []
    sandbox.node.create_subscription(DetectionArray, f"/{namespace}/detections", received.append, 1)
    command = ["ros2", "launch", "second_look", "sim.launch.py", f"namespace:={namespace}", "classes:=table,chair"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            assert sandbox.wait(lambda: received and received[-1].detections, 120)
        finally:
            process.send_signal(signal.SIGINT)
