"""The sensors' poses from tf2."""

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from active_recognition_ros.geometry import Body
from active_recognition_ros.robot.interface import Stopped
from active_recognition_ros.ros.ros_robot import RosRobot, SensorSettings
from active_recognition_ros.ros.sim_messages import transform_message
from active_recognition_ros.ros.stage import Stage

tf2_ros = pytest.importorskip("tf2_ros", reason="tf2 comes only with a system ROS")


def test_tf_places_the_target_whatever_the_mounts_say(sandbox, studio, tmp_path):
    parameters = {"camera_mount": [0.0, 0.0, 2.0, 0.0, 0.0, 1.0], "use_sim_time": True}
    stage = Stage(sandbox, studio.room(studio.item("chair")), tmp_path, {"clock_speed": 1.0}, parameters)
    stage.start_recognizer()
    result = stage.run(hold_still=True).result
    assert result.has_position and np.hypot(result.position.point.x, result.position.point.y) < 0.25


def test_tf_that_falls_silent_is_stale(sandbox):
    node, broadcasting = sandbox.node, [True]
    robot, tf = RosRobot(node, Body(), "base", SensorSettings(camera_timeout=10)), tf2_ros.TransformBroadcaster(node)
    odometry, images = node.create_publisher(Odometry, "odom", 1), node.create_publisher(Image, "image", 1)

    def publish():
        header = Header(stamp=node.get_clock().now().to_msg(), frame_id="odom")
        odometry.publish(Odometry(header=header))
        images.publish(Image(header=Header(stamp=header.stamp, frame_id="camera")))
        if broadcasting:
            tf.sendTransform(transform_message(header, "camera", np.eye(4)))

    def trouble():
        try:
            robot.require_fresh()
        except Stopped as stop:
            return str(stop)
        return ""

    node.create_timer(0.05, publish)
    assert sandbox.wait(lambda: not trouble(), 60)
    broadcasting.clear()
    assert sandbox.wait(lambda: "TF's pose of the camera is" in trouble(), 60)
