"""The `Robot` interface over ROS topics. The executor fills the histories, and the goal's thread reads them."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from active_recognition_ros.geometry import Body, Pose
from active_recognition_ros.robot.interface import Depth, Frame, Outcome, Scan, Sighting, Stopped
from active_recognition_ros.ros.mounts import HeadTopic, Mounts, to_pose
from owod_ros.errors import InputError
from owod_ros.ros.decoding import decode_colour
from owod_ros.ros.inputs import STEADY, Camera, Topic
from owod_ros.ros.node import to_seconds, to_stamp
from owod_ros.settings import setting
from second_look.msg import DetectionArray

SAME_IMAGE = 0.05  # seconds


@dataclass(frozen=True)
class SensorSettings:
    sensor_timeout: float = setting(0.5, "Seconds after which odometry, a scan or the head is stale.", 0.05, 5.0)
    camera_timeout: float = setting(1.5, "Seconds after which the image or the depth is stale.", 0.1, 10.0)
    use_tf: bool = setting(True, "Take the sensors' poses from TF where tf2 is installed, and not from the mounts.")


class RosRobot:
    def __init__(self, node: Node, body: Body, settings: SensorSettings) -> None:
        self._node, self._body, self._settings = node, body, settings
        self._camera = Camera(node, keep_images=32)
        self._odometry = Topic(node, Odometry, "odom", keep=1000)
        self._head = HeadTopic(node, body)
        self._scan = Topic(node, LaserScan, "scan")
        self._detections = Topic(node, DetectionArray, "detections")
        self._mounts = Mounts(node, body, self._odometry, self._head, settings.use_tf)
        self._trajectory = node.create_publisher(JointTrajectory, "head_trajectory", 1)
        self._velocity: Publisher | None = None
        node.create_timer(0.25, self._match_velocity_type, clock=STEADY)

    seconds = staticmethod(time.monotonic)
    sleep = staticmethod(time.sleep)

    @property
    def odometry_header(self) -> Header:
        return self._odometry.latest.header

    def stamp(self) -> float:
        # Wait a little for a first image: a goal may come before discovery has connected the camera.
        deadline = time.monotonic() + 3
        while self._camera.image.latest is None and time.monotonic() < deadline:
            time.sleep(0.02)
        return to_seconds(self._fresh(self._camera.image, self._settings.camera_timeout).header.stamp)

    def pose(self) -> Pose:
        return to_pose(self._fresh(self._odometry, self._settings.sensor_timeout))

    def is_still(self) -> bool:
        twist = self._fresh(self._odometry, self._settings.sensor_timeout).twist.twist
        return bool(np.hypot(twist.linear.x, twist.linear.y) < 0.02 and abs(twist.angular.z) < 0.05)

    def head(self) -> np.ndarray | None:
        if self._head.latest is None or not self._trajectory.get_subscription_count():
            return None
        return self._head.angles(self._fresh(self._head, self._settings.sensor_timeout))

    def scan(self) -> Scan | None:
        if self._scan.latest is None:
            return None
        scan = self._current(self._scan, self._settings.sensor_timeout)
        ranges = np.array(scan.ranges, float)
        ranges[ranges > scan.range_max] = np.inf
        ranges[ranges == -np.inf] = scan.range_min  # REP 117: too close to measure
        ranges[(ranges < scan.range_min) | (ranges == 0)] = np.nan
        angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
        return Scan(to_seconds(scan.header.stamp), angles, ranges, self._mounts.laser(scan.header))

    def depth(self) -> Depth | None:
        if self._camera.depth.latest is None:
            return None
        timeout = self._settings.camera_timeout
        return self._register(self._fresh(self._camera.image, timeout), self._current(self._camera.depth, timeout))

    def sighting(self) -> Sighting | None:
        self._fresh(self._camera.image, self._settings.camera_timeout)
        if (message := self._detections.latest) is None:
            return None
        ids, boxes, known, scores = (
            np.array([getattr(detection, name) for detection in message.detections])
            for name in ("id", "box", "known", "score")
        )
        return Sighting(to_seconds(message.header.stamp), ids, boxes.reshape(-1, 4), known.astype(bool), scores)

    def frame(self, stamp: float) -> Frame | None:
        image = self._camera.image.nearest(stamp)
        if image is None or not self._same_viewpoint(stamp, to_seconds(image.header.stamp)):
            return None
        if (depth := self._camera.depth_of(image)) is None:
            time.sleep(0.1)  # it may be just behind its image
            depth = self._camera.depth_of(image)
        try:
            registered = self._register(image, depth) if depth else None
        except Stopped:  # a camera with no pose can still answer from where it is
            registered = None
        return Frame(decode_colour(image), registered)

    def can_drive(self) -> bool:
        return self._velocity is not None and self._velocity.get_subscription_count() > 0

    def drive(self, linear: float, angular: float) -> None:
        assert self._velocity is not None
        command = TwistStamped()
        command.header.stamp = self._node.get_clock().now().to_msg()
        command.header.frame_id = self._odometry.latest.child_frame_id
        command.twist.linear.x, command.twist.angular.z = linear, angular
        self._velocity.publish(command if self._velocity.msg_type is TwistStamped else command.twist)

    def aim_head(self, pan: float, tilt: float, seconds: float) -> None:
        duration = Duration(seconds=seconds).to_msg()
        point = JointTrajectoryPoint(positions=[float(pan), float(tilt)], time_from_start=duration)
        self._trajectory.publish(JointTrajectory(joint_names=self._body.head_joints, points=[point]))

    def _match_velocity_type(self) -> None:
        """Bases take Twist or TwistStamped, so the publisher is made once a subscriber shows which."""
        if self._velocity is None:
            subscribers = self._node.get_subscriptions_info_by_topic(self._node.resolve_topic_name("cmd_vel"))
            if subscribers:
                stamped = subscribers[0].topic_type.endswith("TwistStamped")
                self._velocity = self._node.create_publisher(TwistStamped if stamped else Twist, "cmd_vel", 10)

    def _register(self, image: Image, depth: Image) -> Depth | None:
        try:
            metres, intrinsics = self._camera.register(image, depth)
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=30)
            return None
        return Depth(to_seconds(depth.header.stamp), metres, intrinsics, self._mounts.camera(depth.header))

    def _same_viewpoint(self, stamp: float, held: float) -> bool:
        if abs(held - stamp) <= SAME_IMAGE:
            return True
        if held < stamp:
            return False
        if self._odometry.latest is None:  # a camera with no base
            return True
        try:
            then, now = (self._mounts.camera(self._header_at(time_)) for time_ in (stamp, held))
        except Stopped:
            return False
        return bool(np.allclose(then, now, atol=0.01))

    def _header_at(self, stamp: float) -> Header:
        return Header(stamp=to_stamp(stamp), frame_id=self._camera.image.latest.header.frame_id)

    def _current(self, topic: Topic, timeout: float) -> Any:
        """A message that is fresh, and that was not already old when it came."""
        message, odometry = self._fresh(topic, timeout), self._fresh(self._odometry, self._settings.sensor_timeout)
        lag = to_seconds(odometry.header.stamp) - to_seconds(message.header.stamp)
        if abs(lag) > timeout:
            text = f"{topic.name} is stamped {lag:.1f} s behind {self._odometry.name}; check the link and the clocks"
            raise Stopped(Outcome.SENSOR_STALE, text)
        return message

    def _fresh(self, topic: Topic, timeout: float) -> Any:
        if topic.latest is None:
            raise Stopped(Outcome.SENSOR_STALE, f"nothing has come on {topic.name}")
        if topic.silence > timeout:
            raise Stopped(Outcome.SENSOR_STALE, f"nothing new has come on {topic.name} for {topic.silence:.1f} s")
        return topic.latest
