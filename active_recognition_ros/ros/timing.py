"""Times the real nodes from outside, for the benchmark."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rclpy.action import ActionClient
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from active_recognition_ros.ros.processes import Sandbox
from owod_ros.ros.decoding import encode
from second_look.action import Recognize
from second_look.msg import DetectionArray


def time_nodes(
    frame: Callable[[int], np.ndarray], frames: int, device: str, memory: Callable[[int], int]
) -> dict[str, float]:
    """Both nodes start at once, as a launch file starts them. `memory` gives a process's peak, in MB."""
    with tempfile.TemporaryDirectory() as scratch, Sandbox(Path(scratch)) as sandbox:
        node, received = sandbox.node, []  # type: ignore[var-annotated]
        camera, client = node.create_publisher(Image, "image", 1), ActionClient(node, Recognize, "recognize")
        node.create_subscription(DetectionArray, "detections", received.append, 10)

        def send(rgb: np.ndarray) -> Header:
            header = Header(stamp=node.get_clock().now().to_msg())
            camera.publish(encode(rgb, header))
            return header

        def seconds_until(done: Callable[[], object], started: float) -> float:
            if not sandbox.wait(done, 120):
                raise TimeoutError("the nodes did not answer")
            return time.perf_counter() - started

        first, started = frame(0), time.perf_counter()
        timer = node.create_timer(0.1, lambda: send(first))
        for name in ("detector", "recognizer"):
            sandbox.start(name, {"device": device})
        results = {"detector start to first detection, s": seconds_until(lambda: received, started)}
        results["recognizer start to ready, s"] = seconds_until(client.server_is_ready, started)

        # A label that no cache holds loads the text tower, which is the recognizer's largest state.
        goal = Recognize.Goal(labels=[f"object {time.time_ns()}"], target_box=[0.0, 0.0, 200.0, 200.0], hold_still=True)
        for name in ("a still goal with a new label, s", "the same goal again, s"):
            started, sent = time.perf_counter(), client.send_goal_async(goal)
            seconds_until(sent.done, started)
            results[name] = seconds_until(sent.result().get_result_async().done, started)

        timer.cancel()
        sandbox.wait(lambda: False, 2)
        latencies = []
        for number in range(1, frames + 1):
            rgb, started = frame(number), time.perf_counter()
            header = send(rgb)
            latencies.append(seconds_until(lambda: received[-1].header == header, started))  # noqa: B023
        results["image topic to detections topic, median ms"] = 1000 * float(np.median(latencies))
        results["both nodes' peak memory, MB"] = sum(memory(process.pid) for process in sandbox.processes.values())
        client.destroy()
    return results
