"""Where a sensor was at a given time: from TF, or from odometry, joint states and the configured mounts."""

import importlib.util
import math
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from transforms3d.affines import compose
from transforms3d.quaternions import quat2mat

from active_recognition_ros.geometry import Body, Pose
from active_recognition_ros.robot.interface import Outcome, Stopped
from owod_ros.ros.inputs import Topic
from owod_ros.ros.node import to_seconds

SKEW = 0.3  # seconds between a reading and the pose that is used for it
HAS_TF = importlib.util.find_spec("tf2_ros") is not None


def to_matrix(position: Any, rotation: Any) -> np.ndarray:
    quaternion = (rotation.w, rotation.x, rotation.y, rotation.z)
    return compose((position.x, position.y, position.z), quat2mat(quaternion), np.ones(3))


def to_pose(odometry: Odometry) -> Pose:
    matrix = to_matrix(odometry.pose.pose.position, odometry.pose.pose.orientation)
    if not np.isfinite(matrix).all():
        raise Stopped(Outcome.SENSOR_STALE, "the odometry's pose is not a number")
    return Pose(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))


class HeadTopic(Topic):
    """Keeps only the joint states that hold the head, since wheels and arms share the topic."""

    def __init__(self, node: Node, body: Body) -> None:
        self._joints = body.head_joints
        super().__init__(node, JointState, "joint_states", keep=1000)

    def receive(self, message: JointState) -> None:
        if set(self._joints) <= set(message.name[: len(message.position)]):
            super().receive(message)

    def angles(self, message: JointState) -> np.ndarray:
        return np.array([message.position[message.name.index(joint)] for joint in self._joints])


class Mounts:
    def __init__(self, node: Node, body: Body, odometry: Topic, head: HeadTopic, use_tf: bool) -> None:
        self._body, self._odometry, self._head = body, odometry, head
        self._tf = None
        if use_tf and HAS_TF:
            import tf2_ros

            self._tf = tf2_ros.Buffer()
            self._listener = tf2_ros.TransformListener(self._tf, node)

    def camera(self, header: Header) -> np.ndarray:
        """The optical frame in the odometry frame."""
        if self._tf is not None:
            return self._from_tf(header)
        angles = self._head.angles(self._at(self._head, header)) if self._head.latest else (0, 0)
        return to_pose(self._at(self._odometry, header)).matrix @ self._body.camera_in_base(*angles)

    def laser(self, header: Header) -> np.ndarray:
        if self._tf is not None:
            return self._from_tf(header)
        return to_pose(self._at(self._odometry, header)).matrix @ self._body.scan_in_base

    def _at(self, topic: Topic, header: Header) -> Any:
        message = topic.nearest(to_seconds(header.stamp), SKEW)
        if message is None:
            raise Stopped(
                Outcome.SENSOR_STALE, f"{topic.name} has nothing within {SKEW} s of {header.frame_id}'s stamp"
            )
        return message

    def _from_tf(self, header: Header) -> np.ndarray:
        import tf2_ros

        assert self._tf is not None
        frames, stamp = (self._at(self._odometry, header).header.frame_id, header.frame_id), Time.from_msg(header.stamp)
        try:
            # A reading often comes just before the transform of its time, and then the newest one serves.
            found = self._tf.lookup_transform(*frames, stamp if self._tf.can_transform(*frames, stamp) else Time())
        except tf2_ros.TransformException as error:
            raise Stopped(Outcome.SENSOR_STALE, f"TF has no pose of {header.frame_id}: {error}") from None
        if abs(to_seconds(found.header.stamp) - to_seconds(header.stamp)) > SKEW:
            raise Stopped(Outcome.SENSOR_STALE, f"TF has no pose of {header.frame_id} within {SKEW} s of its stamp")
        return to_matrix(found.transform.translation, found.transform.rotation)
